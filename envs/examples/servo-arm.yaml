# An arm of four hobby servos on a PCA9685, behind a door. Try it: s1edge run servo-arm.yaml --sim
# The servos give no feedback. On a real arm that is limp, put it at a pose by hand
# with the gripper open and empty, and say which: --remember arm.pose=rest
version: 1
name: servo-arm
board: auto

instructions: You move parts from a feeder to a tray. Each holds one part, and so does the gripper.

devices:
  arm:
    driver: servos
    address: 0x40 # of the PCA9685, on pins 3 and 5
    speed: 90 # degrees per second
    joints: # `degrees` are the angles at the two ends of `pulse_us`; measure your own
      base: {channel: 0, pulse_us: [500, 2500], degrees: [-90, 90], limits: [-70, 70]}
      shoulder: {channel: 1, pulse_us: [500, 2500], degrees: [-90, 90], limits: [-45, 50]}
      elbow: {channel: 2, pulse_us: [500, 2500], degrees: [90, -90], limits: [-30, 65]}
      gripper: {channel: 3, pulse_us: [1000, 2000], degrees: [0, 90], open: 50, closed: 15}
    poses: # degrees; find your own before you run a real arm
      rest: {base: 0, shoulder: -40, elbow: 60}
      above_feeder: {base: -40, shoulder: 5, elbow: 20}
      feeder: {base: -40, shoulder: 30, elbow: 35}
      above_tray: {base: 40, shoulder: 5, elbow: 20}
      tray: {base: 40, shoulder: 30, elbow: 35}
    retreat_to: [rest, above_feeder, above_tray] # arm.retreat goes to the nearest of these

  # Between GPIO17 and ground, and closed while the door is shut: a cut wire reads as an open door.
  door: {driver: switch, pin: GPIO17, normally_closed: true}

# What no sensor reports, as it is at first. Actions keep it up to date, but nothing
# here would notice a missed grip: for that, put a switch in the tray and `expect` it.
memory: {feeder: a bolt, tray: nothing, gripper: nothing}

# All that the model is told about the world.
facts:
  in_gripper: memory.gripper
  on_feeder: memory.feeder
  in_tray: memory.tray
  arm_sent_to: arm.commanded_pose

# Must hold all through a run, or the robot stops.
interlocks:
  door_shut: not door.tripped

actions:
  pick:
    description: Pick up the part on the feeder.
    when: memory.gripper == "nothing" and memory.feeder != "nothing"
    do:
      - arm.release
      - arm.retreat
      - arm.move: {pose: above_feeder}
      - arm.move: {pose: feeder}
      - arm.grip
      - arm.move: {pose: above_feeder}
    remember: {gripper: "${memory.feeder}", feeder: nothing}

  place:
    description: Put the part in the gripper down in the tray.
    when: memory.gripper != "nothing" and arm.commanded_grip == "closed" and memory.tray == "nothing"
    do:
      - arm.retreat
      - arm.move: {pose: above_tray}
      - arm.move: {pose: tray}
      - arm.release
      - arm.move: {pose: above_tray}
    remember: {tray: "${memory.gripper}", gripper: nothing}

  park:
    description: Fold the arm onto its rest, where it can be switched off.
    when: arm.commanded_pose != "rest"
    do:
      - arm.retreat
      - arm.move: {pose: rest}

tasks:
  load_tray:
    goal: Put the bolt in the tray, then park the arm.
    done: in_tray == "a bolt" and arm_sent_to == "rest"
    rules: # a fixed policy that stands in for the model: --model rules
      - {when: in_tray == "a bolt", do: park}
      - {when: in_gripper == "a bolt", do: place}
      - {do: pick}

sim:
  arm:
    start: rest
    objects: {bolt: feeder}
