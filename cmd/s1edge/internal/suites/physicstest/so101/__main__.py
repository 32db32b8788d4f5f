"""An SO-101 with mass, behind a pseudo-terminal that speaks Feetech's protocol.

It takes a world.Setup as JSON in its one argument. It prints the terminal's path, then a
world.State as a line of JSON every 10 ms, until its standard input closes. There it takes a
world.Command as a line of JSON, one at a time.
"""

import json
import os
import select
import sys
import time
import tty

from bus import Bus
from world import World

STEPS_PER_STATE = 5


def main() -> None:
    world = World(json.loads(sys.argv[1]))
    bus = Bus(world.servos)
    # Holding the host's end open keeps the line up between one program and the next.
    line, host = os.openpty()
    tty.setraw(host)
    print(os.ttyname(host), flush=True)
    began, steps = time.monotonic(), 0
    while True:
        ready, _, _ = select.select([line, sys.stdin], [], [], world.timestep)
        if sys.stdin in ready:
            if not (command := sys.stdin.readline()):
                return
            world.obey(json.loads(command))
        # Catching up first means that a packet acts when it came, however busy the machine is.
        while steps * world.timestep < time.monotonic() - began:
            world.step()
            steps += 1
            if steps % STEPS_PER_STATE == 0:
                print(json.dumps(world.state()), flush=True)
        if line in ready:
            os.write(line, bus.receive(os.read(line, 4096)))


main()
