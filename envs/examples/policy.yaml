# An SO-101 arm that picks a block up with a learned skill, and puts it away with a taught move.
# Try it: s1edge run policy.yaml --sim
version: 1
name: policy
board: auto

instructions: You clear a block from a table into a tray. Check the grip before you carry the block.

devices:
  arm:
    driver: feetech
    port: /dev/ttyACM0
    calibration: so101.json # the file that lerobot-calibrate wrote for your arm
    speed: 90 # degrees per second, for the policy too
    follow: {socket: policy.sock, lasts: 30s} # your policy connects here
    kinematics: so101
    workspace: {x: [0, 340], y: [-300, 300], z: [0, 350]} # millimetres; no policy takes the jaws out of it
    poses: # degrees; teach your own before you run a real arm. `s1edge teach` shows a pose's comment
      home: {shoulder_pan: 0, shoulder_lift: -45, elbow_flex: 20, wrist_flex: 70, wrist_roll: 0}
      table: {shoulder_pan: -35, shoulder_lift: 13, elbow_flex: 9, wrist_flex: 68, wrist_roll: 0} # where the block lies under --sim
      tray: {shoulder_pan: 35, shoulder_lift: 13, elbow_flex: 9, wrist_flex: 68, wrist_roll: 0} # jaws straight down, with the block resting in the tray
      above_tray: {shoulder_pan: 35, shoulder_lift: 8.7, elbow_flex: -5.7, wrist_flex: 87, wrist_roll: 0} # 50 mm straight above tray
    retreat_to: [home, above_tray]

memory: {block: on the table}

facts:
  block: memory.block
  holding: arm.holding

interlocks:
  servos_cool: arm.temperature < 65

actions:
  pick:
    description: Pick the block up from the table, with the learned skill.
    when: not arm.holding and memory.block != "in the tray"
    do:
      - arm.follow: {task: Pick up the block} # until the policy is done; add `until` for one that never is
    expect: arm.holding
    remember: {block: picked up}

  check_grip:
    description: Check that the block stays in the jaws.
    when: memory.block == "picked up"
    do:
      - wait: 500ms
        until: not arm.holding
    expect: arm.holding
    remember: {block: firmly held}

  put_away:
    description: Put the block in the tray, with a taught move.
    when: arm.holding and memory.block == "firmly held"
    do:
      - arm.move: {pose: above_tray}
      - arm.move: {pose: tray}
      - arm.release
      - arm.move: {pose: above_tray}
    expect: not arm.holding
    remember: {block: in the tray}

tasks:
  clear:
    goal: Put the block in the tray.
    done: block == "in the tray"
    rules: # these stand in for the model: --model rules
      - {when: not holding, do: pick}
      - {when: block == "picked up", do: check_grip}
      - {do: put_away}

gate: {read: 0.5, write: 0.7, destructive: 0.9, finish: 0.5}
limits: {steps: 20, time: 10m, refusals: 3}
model: {deadline: 2s}

sim:
  arm:
    start: home
    objects: {block: table}
    policy: # a scripted stand-in, with goals for each task. Remove it, and your own policy drives the emulated arm
      Pick up the block: [{gripper: 60}, table, {gripper: 0}, {shoulder_lift: 8.7, elbow_flex: -5.7, wrist_flex: 87}]
