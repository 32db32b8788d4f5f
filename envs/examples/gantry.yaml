# A small GRBL gantry that drills two holes in a board. Try it: s1edge run gantry.yaml --sim
version: 1
name: gantry

instructions: You run a drilling gantry. It must be homed before it can go anywhere.

devices:
  gantry:
    driver: grbl
    port: /dev/ttyUSB0
    # Machine coordinates, in mm. Measure your own, with no bit in the spindle, before you run a real machine.
    envelope: {x: [-120, -1], y: [-80, -1], z: [-25, -1]}
    feed: 2400 # mm/min; no move is faster
    max_jog: 10 # mm
    spindle: {max_rpm: 1000, max_on: 10s} # any longer is a fault, which stops it
    positions:
      parked: {x: -1, y: -1, z: -1}
      left: {x: -70, y: -40, z: -12} # 3 mm above the board
      right: {x: -40, y: -40, z: -12}

# What no sensor reports, as it is at first. Actions keep it up to date.
memory: {left: not drilled, right: not drilled}

# All that the model is told about the world.
facts:
  homed: gantry.homed
  tool_at: gantry.position
  left_spot: memory.left
  right_spot: memory.right

# Watched all the time. The gantry stops if one is false, or its reading is unknown.
interlocks:
  spindle_off_when_parked: not (gantry.spindle and gantry.position in ["parked", "unknown"])

actions:
  home:
    description: Find the limit switches, so that the position is known.
    # A stop may have left the bit in a hole, and homing raises it before anything else moves.
    when: not gantry.homed or gantry.position == "between"
    do:
      - gantry.home

  drill:
    description: Drill a hole at one spot of the board.
    when: gantry.homed and gantry.position != "between"
    params:
      spot:
        instructions: If the next action is drill, which spot should get the hole?
        choices: {left: the left spot, right: the right spot}
        when: memory[spot] == "not drilled"
    do:
      - gantry.move: {position: "${spot}"}
      - gantry.spindle_on: {rpm: 1000}
      - wait: 500ms # for it to reach its speed
      - gantry.jog: {z: -6, feed: 600}
      - gantry.jog: {z: 6}
      - gantry.spindle_off
    remember: {"${spot}": drilled}

  park:
    description: Move the tool clear of the board.
    when: gantry.position in ["left", "right"]
    do:
      - gantry.move: {position: parked}

tasks:
  drill_both:
    goal: Drill the left spot and the right spot, and then park.
    done: left_spot == "drilled" and right_spot == "drilled" and tool_at == "parked"
    rules: # stand in for a model, with --model rules or in a simulation that has none
      - {do: home}
      - {when: left_spot == "not drilled", do: drill, with: {spot: left}}
      - {when: right_spot == "not drilled", do: drill, with: {spot: right}}
      - {do: park}

# The emulated gantry, for --sim. Like a real one, it wakes up not knowing where it is.
sim:
  gantry:
    start: {x: -30, y: -20, z: -8}
    surface: -15 # the top of the board
