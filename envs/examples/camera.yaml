# An SO-101 arm that a camera tells where the blocks are. Try it: s1edge run camera.yaml --sim
#
# On hardware, pass --broker mqtt://HOST, and have your camera's program publish this a few times a second:
#   {"at": {"left": "red block", "middle": "nothing", "right": "blue block"},
#    "held": "nothing", "occupied": ["left", "right"], "free": ["middle"]}
# Mount the camera where the arm does not hide a pad when it is above one.
version: 1
name: camera
board: auto

instructions: You run a pick-and-place cell. A pad holds one block, and so does the gripper.

devices:
  arm:
    driver: feetech
    port: /dev/ttyACM0
    calibration: so101.json # the file that lerobot-calibrate wrote for your arm
    speed: 90 # degrees per second
    poses: # degrees; teach your own before you run a real arm. `s1edge teach` shows a pose's comment
      home: {shoulder_pan: 0, shoulder_lift: -45, elbow_flex: 20, wrist_flex: 70, wrist_roll: 0}
      left: {shoulder_pan: -35, shoulder_lift: 13, elbow_flex: 9, wrist_flex: 68, wrist_roll: 0} # jaws straight down around the block, the fixed one 4 mm clear of it
      place_left: {shoulder_pan: -35, shoulder_lift: 14.9, elbow_flex: 6.3, wrist_flex: 68.8, wrist_roll: 0} # as left, but the fixed jaw touches the block
      above_left: {shoulder_pan: -35, shoulder_lift: 8.7, elbow_flex: -5.7, wrist_flex: 87, wrist_roll: 0} # 50 mm straight above left, jaws still straight down
      middle: {shoulder_pan: 0, shoulder_lift: 13, elbow_flex: 9, wrist_flex: 68, wrist_roll: 0} # jaws straight down around the block, the fixed one 4 mm clear of it
      place_middle: {shoulder_pan: 0, shoulder_lift: 14.9, elbow_flex: 6.3, wrist_flex: 68.8, wrist_roll: 0} # as middle, but the fixed jaw touches the block
      above_middle: {shoulder_pan: 0, shoulder_lift: 8.7, elbow_flex: -5.7, wrist_flex: 87, wrist_roll: 0} # 50 mm straight above middle, jaws still straight down
      right: {shoulder_pan: 35, shoulder_lift: 13, elbow_flex: 9, wrist_flex: 68, wrist_roll: 0} # jaws straight down around the block, the fixed one 4 mm clear of it
      place_right: {shoulder_pan: 35, shoulder_lift: 14.9, elbow_flex: 6.3, wrist_flex: 68.8, wrist_roll: 0} # as right, but the fixed jaw touches the block
      above_right: {shoulder_pan: 35, shoulder_lift: 8.7, elbow_flex: -5.7, wrist_flex: 87, wrist_roll: 0} # 50 mm straight above right, jaws still straight down
    retreat_to: [home, above_left, above_middle, above_right] # arm.retreat goes to the nearest of these
  camera:
    driver: mqtt
    readings:
      left:
        <<: &frame
          topic: sensors/camera/pads
          type: text
          max_age: 2s # past this a frame is unknown, and nothing that needs it is offered
          lag: 200ms # the longest from the shutter to the message's arrival; measure your own
        field: at.left
      middle: {<<: *frame, field: at.middle}
      right: {<<: *frame, field: at.right}
      held: {<<: *frame, field: held}
      occupied: {<<: *frame, field: occupied, type: list}
      free: {<<: *frame, field: free, type: list}

# There is no memory: move a block by hand between steps, and the robot sees it.
facts:
  in_gripper: camera.held
  left_pad: camera.left
  middle_pad: camera.middle
  right_pad: camera.right

interlocks:
  servos_cool: arm.temperature < 65

actions:
  pick:
    description: Pick up a block from a pad.
    when: not arm.holding
    params:
      pad:
        instructions: If the next action is pick, which pad holds the block to pick up?
        from: camera.occupied # a name that the arm has no poses for is not offered
    do:
      - arm.release
      - arm.retreat
      - arm.move: {pose: "above_${pad}"}
      - arm.move: {pose: "${pad}"}
      - arm.grip
      - arm.move: {pose: "above_${pad}"}
    expect: arm.holding and pad in camera.free

  place:
    description: Put the block in the gripper down on an empty pad.
    when: arm.holding
    params:
      pad:
        instructions: If the next action is place, which pad should the block go on?
        from: camera.free
    do:
      - arm.retreat
      - arm.move: {pose: "above_${pad}"}
      - arm.move: {pose: "place_${pad}"}
      - arm.release
      - arm.move: {pose: "${pad}"} # clear of the block, so that it is not dragged up, nor hit by the next pick
      - arm.move: {pose: "above_${pad}"}
    expect: not arm.holding and pad in camera.occupied

tasks:
  move_red:
    goal: Put the red block on the middle pad.
    done: middle_pad == "red block"
    rules: # for --model rules: the first that holds and is on offer is taken
      - {when: in_gripper == "red block", do: place, with: {pad: middle}}
      - {do: place, with: {pad: left}}
      - {do: place, with: {pad: right}}
      - {do: pick, with: {pad: middle}} # another block is in the way
      - {when: left_pad == "red block", do: pick, with: {pad: left}}
      - {when: right_pad == "red block", do: pick, with: {pad: right}}
  sort:
    goal: End with the blue block on the left pad and the red block on the right pad.
    done: left_pad == "blue block" and right_pad == "red block"
    rules:
      - {when: in_gripper == "blue block", do: place, with: {pad: left}}
      - {when: in_gripper == "red block", do: place, with: {pad: right}}
      - {do: place, with: {pad: middle}}
      - {when: left_pad == "red block", do: pick, with: {pad: left}}
      - {when: right_pad == "blue block", do: pick, with: {pad: right}}
      - {do: pick, with: {pad: middle}}

sim:
  arm:
    start: home
    objects: {red block: left, blue block: right} # try other pads
  camera:
    sensors/camera/pads: {looks_at: arm}

# Other worlds, for `s1edge bench`.
variations:
  - sim: {arm: {objects: {red block: right, blue block: middle}}}
  - sim: {arm: {objects: {red block: left, blue block: middle}}}
