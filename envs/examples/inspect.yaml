# A sorter that shows each part to the model, and sends it left or right. Try it: s1edge run inspect.yaml --sim
# The rules cannot see, so without a model the parts just go left and right in turn, and some go the wrong way.
version: 1
name: inspect

instructions: You run a sorter. The image shows the part that is next. Green parts go left, and red parts go right.

model: {dialect: ollama} # how your server takes images

devices:
  sorter:
    driver: serial
    port: /dev/ttyUSB0
    baud: 115200
    stop: {send: STOP, expect: ^STOPPED}
    operations: # each replies once the part has gone and the next lies still
      left: {send: LEFT, expect: ^DONE, timeout: 3s}
      right: {send: RIGHT, expect: ^DONE, timeout: 3s}
    readings:
      waiting: {send: "COUNT?", match: '^COUNT (\d+)', type: number, every: 100ms, max_age: 1s}
  eye:
    driver: camera
    device: /dev/video0 # a USB webcam; or one of these:
    # url: http://127.0.0.1:8080/snapshot
    # command: [rpicam-vid, -n, -t, 0, --codec, mjpeg, --flush, -o, "-"]
    max_size: 640

# Each request to the model carries a new frame.
images: {part: eye.image}

# A new frame is no change of the facts, so it takes a count to show that the work goes on.
facts:
  parts_waiting: sorter.waiting

# The model is asked this once a step, about the same frame. It is no protective device.
guards:
  hand: {instructions: "Is a hand in the picture?", stop_above: 0.2}

actions:
  send_left:
    description: Send the part to the left, where green parts go.
    when: parts_waiting > 0
    do: [sorter.left]
  send_right:
    description: Send the part to the right, where red parts go.
    when: parts_waiting > 0
    do: [sorter.right]

tasks:
  sort:
    goal: Sort every part by its colour.
    done: parts_waiting == 0
    rules: # blind, so they alternate
      - {when: int(parts_waiting) % 2 == 0, do: send_left}
      - {do: send_right}

# The emulated sorter, for --sim. The camera draws the next part in the colour that its name contains.
sim:
  sorter:
    parts: [green_1, red_1, red_2, green_2]
    count: waiting
    operations:
      left: {passes: left, takes: 200ms}
      right: {passes: right, takes: 200ms}
  eye: {looks_at: sorter}
