# A bed that is watered and lit with nobody there. Try it: s1edge serve greenhouse.yaml --sim --auto --listen 8470
version: 1
name: greenhouse

instructions: You look after a bed of seedlings. Keep the soil moist, and the lamp on by day and off by night.

devices:
  pump: {driver: output, pin: 11, max_on: 5s}
  # A completed task leaves the lamp on, for this long at most. Any other stop switches it off.
  lamp: {driver: output, pin: 13, moves: false, keeps: 15h}
  bed: {driver: ads1115, readings: {moisture: {channel: 0, scale: 30, unit: "%"}}}

# The sentinel watches for as long as the robot is served, and nothing here needs stopping within 150 ms.
sentinel: {heartbeat: 2s}

facts:
  soil: 'bed.moisture < 35 ? "dry" : bed.moisture < 45 ? "getting dry" : "moist"'
  daytime: clock.hour >= 7 and clock.hour < 21
  lamp_is_on: lamp.on

interlocks:
  not_flooded: bed.moisture < 80

actions:
  water:
    description: Run the pump for a few seconds.
    when: soil != "moist"
    do:
      - pump.pulse:
        until: bed.moisture > 50
    repeats: 3 # more would mean an empty tank or a loose hose
  lamp_on:
    description: Switch the lamp on.
    when: daytime and not lamp_is_on
    do: [lamp.on]
  lamp_off:
    description: Switch the lamp off.
    when: lamp_is_on and not daytime
    do: [lamp.off]

tasks:
  tend:
    goal: Make the soil moist, and have the lamp on by day and off by night.
    done: soil == "moist" and lamp_is_on == daytime
    rules:
      - {when: soil != "moist", do: water}
      - {when: daytime, do: lamp_on}
      - {do: lamp_off}

# One task does all that is due, so nothing is lost when a trigger finds the robot busy.
triggers:
  boot: {on_start: true, task: tend, retry: &retry {after: 1m, times: 60, midway: true}}
  dawn_and_dusk: {cron: "1 7,21 * * *", task: tend, retry: *retry}
  hourly: {every: 1h, task: tend, retry: *retry}
  thirsty: {when: soil == "dry", for: 5s, task: tend, retry: *retry}

# The emulated soil, for --sim. It dries in minutes, where real soil takes a day.
sim:
  bed: {moisture: {start: 40, per_second: -0.1, follows: pump.seconds_on, times: 10}}
