"""The policy's end of an arm's follow socket. It needs nothing of LeRobot."""

import json
import logging
import math
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypedDict

logger = logging.getLogger(__name__)

PATIENCE = 2.0  # seconds, for an s1edge that writes 30 lines in each
POLL = 0.1  # seconds


class StepEnded(RuntimeError):
    """The step that the policy's actions were meant for is over."""


class RobotStopped(StepEnded):
    """The robot has stopped since that step began."""


class Line(TypedDict, total=False):
    seq: int
    following: bool
    stopped: bool
    task: str
    joints: dict[str, float]
    error: str


class Client:
    """Serves one step at a time, and goes on to the next only when `begin` is called again.

    Nothing here can tell a fresh action from the rest of a queued chunk. So the caller that
    begins another step must first have emptied the policy's queues.
    """

    def __init__(self, path: str, timeout: float) -> None:
        """Connects, waiting up to timeout seconds for s1edge to start."""
        self._socket = dial(path, timeout)
        self._changed = threading.Condition()
        self._line: Line = {}
        self._heard = 0.0  # when that line came
        self._failure: Exception | None = None
        self._steps = 0  # how many have started
        self._serving = 0  # which of them the policy acts in
        self._task = ""
        self._finished = True
        self._stopped = False  # since it began
        # A thread keeps up with the lines while the policy thinks.
        self._reader = threading.Thread(target=self._read, name="s1edge", daemon=True)
        self._reader.start()
        with self._changed:
            self._changed.wait_for(lambda: self._line or self._failure, PATIENCE)
            refusal = None if self._line else self._failure
        if refusal:
            self.close()
            raise refusal

    def begin(self, cancelled: Callable[[], bool] = lambda: False) -> str | None:
        """Waits for a step, unless one is unfinished. Returns its task, or None if cancelled."""
        with self._changed:
            if self._finished:
                logger.info("Waiting for s1edge to start a follow step")
            while self._finished and not cancelled():
                if self._failure:
                    raise self._failure
                if self._line.get("following") and self._steps > self._serving:
                    self._serving, self._task = self._steps, self._line.get("task", "")
                    self._finished = self._stopped = False
                else:
                    self._changed.wait(POLL)
            return None if cancelled() else self._task

    def observe(self) -> dict[str, float]:
        """Returns the joints. The first call waits for a step, so that nothing is computed before it."""
        with self._changed:
            if not self._serving:
                self.begin()
            return dict(self._current()["joints"])

    def send(self, goals: dict[str, float]) -> None:
        if not all(map(math.isfinite, goals.values())):
            raise ValueError(f"the action is not finite: {goals}")
        with self._changed:
            if not self._serving:
                raise RuntimeError("an action came before any observation of the step: call get_observation first")
            # The newest seq, not the observation's, which slow inference outlasts.
            seq = self._current()["seq"]
        self._socket.sendall(json.dumps({"seq": seq, "joints": goals}).encode() + b"\n")

    def finish(self) -> None:
        """Sends done, unless the step is over already."""
        with self._changed:
            if self._in_step():
                self._socket.sendall(json.dumps({"seq": self._line["seq"], "done": True}).encode() + b"\n")
                # To hang up before s1edge has read it would be a fault.
                self._changed.wait_for(lambda: not self._in_step(), PATIENCE)
            self._finished = True

    def close(self) -> None:
        """Hangs up, which stops the robot if a step is under way."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._reader.join()
        self._socket.close()

    def _in_step(self) -> bool:
        ours = self._steps == self._serving and not self._finished and not self._stopped
        return ours and not self._failure and not self._silent() and self._line.get("following", False)

    def _silent(self) -> bool:
        return time.monotonic() - self._heard > PATIENCE

    def _current(self) -> Line:
        if self._stopped:
            raise RobotStopped("the robot has stopped; s1edge's output says why")
        if self._failure:
            raise self._failure
        if self._silent():
            raise ConnectionError(f"s1edge has sent no joints for {PATIENCE} s; its output says why")
        if not self._in_step():
            raise StepEnded("s1edge has ended the step; lerobot-rollout --strategy.type=s1edge stays for the next")
        return self._line

    def _read(self) -> None:
        reason = "s1edge has closed its socket"
        try:
            with self._socket.makefile("rb") as lines:
                for text in lines:
                    line: Line = json.loads(text)
                    if "error" in line:
                        reason = f"s1edge refused the connection: {line['error']}"
                        break
                    self._take(line)
        except (OSError, ValueError) as error:
            reason = f"lost s1edge: {error}"
        finally:
            with self._changed:
                self._failure = self._failure or ConnectionError(reason)
                self._changed.notify_all()

    def _take(self, line: Line) -> None:
        with self._changed:
            same_step = self._line.get("following") and self._line.get("task") == line.get("task")
            if line.get("following") and not same_step:
                self._steps += 1
            self._stopped |= line.get("stopped", False)
            self._line, self._heard = line, time.monotonic()
            self._changed.notify_all()


def dial(path: str, timeout: float) -> socket.socket:
    logger.info("Waiting for s1edge at %s", path)
    deadline = time.monotonic() + timeout
    connection = socket.socket(socket.AF_UNIX)
    while True:
        try:
            connection.connect(path)
            return connection
        except OSError as error:
            absent = isinstance(error, FileNotFoundError | ConnectionRefusedError)
            if not absent or time.monotonic() >= deadline:
                connection.close()
                fix = "start s1edge as this user, with that path as the arm's follow.socket"
                raise ConnectionError(f"cannot reach s1edge at {path} ({error}): {fix}") from error
        time.sleep(POLL)
