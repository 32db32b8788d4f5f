model: {name: rules}
sentinel: {heartbeat: 5s}
devices:
  lamp: {driver: output, pin: 11}
memory: {blinked: false}
actions:
  blink:
    description: Light the lamp for a moment.
    do: [{lamp.pulse: {}, lasts: 100ms}]
    remember: {blinked: true}
tasks:
  blink: {goal: Blink once., done: memory.blinked, rules: [do: blink]}
