# A belt feeder that has halted, with the cause deep in its controller's log. Try it: s1edge run feeder.yaml --sim
# Then try --filter=false: the model gets both ends of the log, and the cause is in neither.
version: 1
name: feeder

instructions: You look after a belt feeder. When it halts, its log says why.

devices:
  belt:
    driver: serial
    port: /dev/ttyUSB0
    baud: 921600
    timeout: 3s # the log takes a while, and replies wait behind it
    log_kb: 100 # keep this much of what the board prints besides replies, as the reading belt.log
    stop: {send: STOP, expect: ^STOPPED}
    operations:
      dump: {effect: observes, send: "LOG?", expect: ^END}
      reverse: {send: REVERSE, expect: ^REVERSED, timeout: 5s}
      shake: {send: SHAKE, expect: ^SHAKEN, timeout: 5s}
    readings:
      state: {send: "STATE?", match: '^STATE (\w+)', type: text, every: 200ms, max_age: 3s}

memory: {log_fetched: false}

facts:
  feeder: belt.state
  log_fetched: memory.log_fetched

# Long text for the model. Only this goes through the filter.
texts:
  controller_log: belt.log
filter: true

actions:
  fetch_log:
    description: Ask the controller for its log.
    when: not log_fetched
    do: [belt.dump]
    remember: {log_fetched: true}
  reverse_belt:
    description: Run the belt backward for a moment, which frees a jam.
    do: [belt.reverse]
    expect: feeder == "ready"
    remember: {log_fetched: false}
  shake_hopper:
    description: Shake the hopper, which frees parts that have bridged in it.
    do: [belt.shake]
    expect: feeder == "ready"
    remember: {log_fetched: false}

tasks:
  recover:
    goal: Find out why the feeder has halted, and put that right.
    done: feeder == "ready"
    rules: # they read what a model would be shown
      - {do: fetch_log}
      - {when: controller_log contains "belt jammed", do: reverse_belt}
      - {when: controller_log contains "hopper bridged", do: shake_hopper}

sim:
  belt:
    readings: {state: halted}
    operations:
      dump:
        prints:
          - &routine {line: "t=${n} I ctl: loop ok, bus 24.1 V, encoder nominal", times: 500}
          - "t=${n} W drive: current limit, belt jammed at roller 3"
          - *routine
      reverse: {sets: {state: ready}}

# Other worlds, for `s1edge bench feeder.yaml --vs-filter=false`.
variations:
  - sim:
      belt:
        operations:
          dump: {prints: [*routine, "t=${n} W feed: no part for 20 s, hopper bridged", *routine]}
          reverse: {sets: {state: halted}}
          shake: {sets: {state: ready}}
