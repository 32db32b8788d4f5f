"""A device for s1edge, which sends it a command per line. Put your own library's calls in Winch."""

import signal
import sys
import time


class Winch:
    """Stands in for hardware: it rises 1 cm a second for each unit of speed."""

    speed, height, since = 0, 0.0, time.monotonic()

    def height_cm(self) -> float:
        return self.height + self.speed * (time.monotonic() - self.since)

    def run(self, speed: int) -> None:
        self.height, self.speed, self.since = self.height_cm(), speed, time.monotonic()


def answer(winch: Winch, line: str) -> str:
    match line.split():  # no case may wait, or a stop would wait behind it
        case ["STOP"]:
            winch.run(0)
            return "STOPPED"
        case ["RAISE", speed] if speed.isdecimal():
            winch.run(int(speed))
            return "OK"
        case ["HEIGHT?"]:
            return f"HEIGHT {winch.height_cm():.0f}"
    return "ERR unknown command"


signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to all at once, and the stop is yet to come
winch = Winch()
try:
    for line in sys.stdin:
        print(answer(winch, line), flush=True)
finally:  # its input has ended, or it has failed
    winch.run(0)
    print(f"the motor is off, at {winch.height_cm():.0f} cm", file=sys.stderr)
