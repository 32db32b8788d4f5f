# A winch that a program of your own drives. Try it: s1edge run winch.yaml --model rules
version: 1
name: winch

devices:
  winch:
    driver: serial
    command: [python3, winch.py]
    # For winch.ino on an Arduino, write these in place of `command`:
    # port: /dev/ttyACM0
    # boot: 2s
    # banner: ^READY
    error: ^ERR
    stop: {send: STOP, expect: ^STOPPED}
    operations:
      raise:
        args:
          speed: {min: 0, max: 100, whole: true, scales: true}
        send: RAISE ${speed}
        expect: ^OK
        lasts: 5s
    readings:
      height_cm: {send: "HEIGHT?", match: '^HEIGHT (\d+)', every: 50ms, max_age: 500ms}

facts:
  load: 'winch.height_cm < 50 ? "down" : "up"'

interlocks:
  below_the_pulley: winch.height_cm < 180

actions:
  lift:
    description: Lift the load.
    when: load == "down"
    do:
      - winch.raise: {speed: 60}
        until: winch.height_cm >= 50

tasks:
  lift:
    goal: Lift the load.
    done: load == "up"
    rules:
      - {do: lift}

# With --sim no program is started, and an emulator speaks these lines.
sim:
  winch:
    readings:
      height_cm: {start: 10, min: 0}
    operations:
      raise:
        rates:
          height_cm: {per_second: 1, times: speed}
