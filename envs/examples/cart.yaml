# A cart whose microcontroller takes one text command per line. Try it: s1edge run cart.yaml --sim
version: 1
name: cart

devices:
  base:
    driver: serial
    port: /dev/ttyUSB0
    baud: 115200
    # For a real board, set these too:
    # boot: 2s # opening the port resets an Arduino, which hears nothing until it has started
    # banner: ^READY # what it prints when it starts, so that a restart is a fault
    # error: ^ERR # what it prints when something is wrong
    stop: {send: STOP, expect: ^STOPPED} # tried before anything moves, and sent on every way out
    operations:
      drive:
        effect: moves
        args:
          speed: {min: -100, max: 100}
        send: DRIVE ${speed}
        expect: ^OK
        lasts: 3s # it keeps going by itself, so it is ended with the stop command, after this long at most
      beep:
        effect: switches
        send: BEEP
        expect: ^OK
    readings: # the value is the part in parentheses; older than max_age, it is unknown
      range_cm: {send: "RANGE?", match: '^RANGE (\d+)', type: number, every: 50ms, max_age: 300ms}
      bumper: {send: "BUMPER?", match: '^BUMPER (\d)', type: number, every: 20ms, max_age: 200ms}

# All that the model is told about the world.
facts:
  dock: 'base.range_cm < 20 ? "reached" : base.range_cm < 100 ? "near" : "far"'

# Watched all the time. The cart stops if one is false, or its reading is unknown.
interlocks:
  bumper_clear: base.bumper == 0

actions:
  approach:
    description: Drive toward the dock.
    when: dock != "reached"
    repeats: 20 # the dock stays "far" for several steps, and that is no sign of being stuck
    params:
      speed:
        instructions: If the next action is approach, how fast?
        choices: {20: slowly, 60: fast}
        when: speed == 20 or dock == "far" # near the dock, fast is not on offer
    do:
      - base.drive: {speed: "${speed}"}
        until: 'base.range_cm < (speed == 60 ? 100 : 20)' # code ends the drive, without asking the model
  warn:
    description: Sound the beeper.
    do:
      - base.beep

tasks:
  dock:
    goal: Drive to the dock.
    done: dock == "reached"
    rules: # stand in for a model, with --model rules or in a simulation that has none
      - {when: dock == "near", do: approach, with: {speed: 20}}
      - {do: approach, with: {speed: 60}}

# The emulated cart, for --sim. It starts 2 m from the dock, and covers 1.5 cm a second for each unit of speed.
sim:
  base:
    readings:
      range_cm: {start: 200, min: 0}
      bumper: 0
    operations:
      drive:
        rates:
          range_cm: {per_second: -1.5, times: speed}
