# A two-wheeled rover on a Raspberry Pi's own pins. Try it: s1edge run rover.yaml --sim
# docs/gpio.md shows the wiring. On a real one, start with the wheels off the ground.
version: 1
name: rover
board: auto

devices:
  wheels: # a TB6612; for an L298N, leave out standby
    driver: drive
    left: {pwm: 12, in1: 16, in2: 18} # places on the header; names such as GPIO18 work too
    right: {pwm: 35, in1: 29, in2: 31, reversed: true} # it is mounted as the left one's mirror image
    standby: 22
    max_speed: 60 # percent of full power; no action can ask for more
    ramp: 300ms
    max_run: 3s # every move ends after this long at most
  bumper: {driver: switch, pin: 13, normally_closed: true} # so that a cut wire reads as a bump
  buzzer: {driver: output, kind: buzzer, pin: 15, max_on: 2s}
  lidar: {driver: lidarlite}
  imu: {driver: mpu6050}
  power:
    driver: ads1115
    readings:
      battery: {channel: 0, scale: 3, unit: V} # two lithium cells, through a divider of 20k over 10k

# All that the model is told about the world.
facts:
  wall: 'lidar.range_cm < 30 ? "reached" : lidar.range_cm < 80 ? "near" : "far"'
  battery: 'power.battery < 7 ? "low" : "good"'

# Watched all the time. The rover stops if one is false, or its reading is unknown.
interlocks:
  bumper_clear: not bumper.tripped
  upright: imu.tilt < 25
  battery_alive: power.battery > 6.2

actions:
  approach:
    description: Drive toward the wall.
    when: wall != "reached" and battery == "good"
    repeats: 5 # the wall stays "far" for several steps; the wheels give no feedback, so more means that it is stuck
    params:
      speed:
        instructions: If the next action is approach, how fast?
        choices: {30: slowly, 60: fast}
        when: speed == 30 or wall == "far" # near the wall, fast is not on offer
    do:
      - wheels.drive: {speed: "${speed}"}
        until: 'lidar.range_cm < (speed == 60 ? 80 : 30)' # code ends the drive, without asking the model
  warn:
    description: Sound the buzzer.
    do:
      - buzzer.pulse:
        lasts: 500ms

# After every stop. A pulse is over before the program exits; `buzzer.on` would sound on after it.
on_stop:
  - buzzer.pulse:
    lasts: 200ms

tasks:
  park:
    goal: Park in front of the wall.
    done: wall == "reached"
    rules: # stand in for a model, with --model rules or in a simulation that has none
      - {when: wall == "near", do: approach, with: {speed: 30}}
      - {do: approach, with: {speed: 60}}

# The emulated rover, for --sim. It starts 2 m from the wall.
sim:
  wheels: {cm_per_s: 100} # at full power
  lidar:
    range_cm: {start: 200, follows: wheels.forward_cm, times: -1}
  bumper:
    position: {follows: wheels.forward_cm}
    trips_at: 195 # it sticks out 5 cm
  power: {battery: 7.8}
