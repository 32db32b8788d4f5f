"""The plug-in's protocol against a scripted s1edge, and its units."""

import json
import socket
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

# As modules of their own, since the package imports LeRobot.
sys.path.insert(0, str(Path(__file__).parent / "lerobot_robot_s1edge"))
from client import Client, RobotStopped, StepEnded
from units import degrees_per_unit


class Scripted(unittest.TestCase):
    def setUp(self):
        self.path = self.enterContext(tempfile.TemporaryDirectory()) + "/arm.sock"
        self.background = self.enterContext(ThreadPoolExecutor()).submit
        self.seq = 0

    def accept(self):
        connecting = self.background(Client, self.path, 30)  # before there is a socket
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self.path)
            listener.listen()
            self.robot = self.enterContext(listener.accept()[0])
        return connecting

    def connect(self, **first):
        connecting = self.accept()
        self.write(**first)
        self.client = connecting.result()
        self.addCleanup(self.client.close)

    def write(self, following=False, task="pick", **more):
        self.seq += 1
        line = {"seq": self.seq, "following": following, "task": task, "joints": {"pan": self.seq}, **more}
        self.robot.sendall(json.dumps(line).encode() + b"\n")

    def say(self, **line):
        """Returns once the client has taken the line in."""
        self.write(**line)
        with self.client._changed:
            self.assertTrue(self.client._changed.wait_for(lambda: self.client._line["seq"] == self.seq, 30))

    def in_step(self):
        self.connect(following=True)
        self.client.observe()

    def received(self):
        self.client.close()
        with self.robot.makefile() as lines:
            return [json.loads(line) for line in lines]

    def assert_refuses(self, error):
        self.assertRaises(error, self.client.observe)
        self.assertRaises(error, self.client.send, {"pan": 1})
        self.client.finish()

    def test_the_first_observation_is_of_the_step(self):
        self.connect(stopped=True)
        observed = self.background(self.client.observe)
        self.say()
        self.say(following=True)
        self.assertEqual(observed.result(), {"pan": 3})

    def test_an_action_needs_an_observation(self):
        self.connect(following=True)
        self.assertRaisesRegex(RuntimeError, "get_observation", self.client.send, {"pan": 1})
        self.assertEqual(self.received(), [])

    def test_slow_inference_echoes_the_newest_line(self):
        self.in_step()
        for _ in range(1000):  # more than the socket holds
            self.say(following=True)
        self.client.send({"pan": 7})
        self.assertEqual(self.received(), [{"seq": 1001, "joints": {"pan": 7}}])

    def test_a_chunk_does_not_run_on_into_the_next_step(self):
        self.in_step()
        self.say()
        self.say(following=True)
        self.assert_refuses(StepEnded)
        self.assertEqual(self.received(), [])

    def test_another_task_is_another_step(self):
        self.in_step()
        self.say(following=True, task="place")
        self.assert_refuses(StepEnded)
        self.assertEqual(self.client.begin(), "place")
        self.client.send({"pan": 2})
        self.assertEqual(self.received(), [{"seq": 2, "joints": {"pan": 2}}])

    def test_a_stop_outlasts_the_next_enabling(self):
        self.in_step()
        self.say(stopped=True)
        self.say(following=True)
        self.assert_refuses(RobotStopped)
        self.assertEqual(self.received(), [])

    def test_done_ends_the_step_and_the_next_may_follow_a_stop(self):
        self.in_step()
        finishing = self.background(self.client.finish)
        self.assertEqual(json.loads(self.robot.recv(100)), {"seq": 1, "done": True})
        self.write()
        finishing.result()
        self.say(stopped=True)
        self.assertIsNone(self.client.begin(cancelled=lambda: True))
        self.say(following=True)
        self.assertEqual(self.client.begin(), "pick")

    def test_old_joints_are_not_observed(self):
        self.in_step()
        with patch("time.monotonic", return_value=time.monotonic() + 3):
            self.assert_refuses(ConnectionError)
        self.assertEqual(self.received(), [])

    def test_nan_is_not_sent(self):
        self.in_step()
        self.assertRaisesRegex(ValueError, "not finite", self.client.send, {"pan": float("nan")})
        self.assertEqual(self.received(), [])

    def test_a_closed_socket_ends_the_wait(self):
        self.connect()
        self.robot.close()
        self.assertRaisesRegex(ConnectionError, "closed", self.client.observe)

    def test_a_refusal_gives_its_reason(self):
        connecting = self.accept()
        self.robot.sendall(b'{"error": "another policy is connected"}\n')
        self.assertRaisesRegex(ConnectionError, "another policy", connecting.result)

    def test_no_s1edge(self):
        self.assertRaisesRegex(ConnectionError, "follow.socket", Client, self.path, 0)


class Units(unittest.TestCase):
    calibration = Path(__file__).parent.parent / "examples/so101.json"

    def test_they_must_be_stated(self):
        for units in None, "radians":
            self.assertRaisesRegex(ValueError, "--robot.units=degrees", degrees_per_unit, units, ["gripper"], None)
        self.assertRaisesRegex(ValueError, "--robot.calibration", degrees_per_unit, "normalized", ["gripper"], None)
        self.assertRaisesRegex(ValueError, "no joint knee", degrees_per_unit, "normalized", ["knee"], self.calibration)

    def test_100_is_the_end_of_the_range(self):
        scales = degrees_per_unit("normalized", ["shoulder_pan", "wrist_roll", "gripper"], self.calibration)
        self.assertEqual([round(100 * scale) for scale in scales.values()], [110, 180, 100])


if __name__ == "__main__":
    unittest.main()
