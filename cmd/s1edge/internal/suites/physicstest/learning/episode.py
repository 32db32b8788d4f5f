"""Writes a dataset whose one episode moves a block from arm.yaml's left pad to its middle one.

Its arguments are the dataset's folder, its units, and the arm's calibration.
"""

import json
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from lerobot.datasets import LeRobotDataset

FPS = 30
SPEED = 30  # degrees a second
OPEN, SHUT = 40, 0
POSES = [
    [0, -45, 20, 70, 0, OPEN],
    [-35, 8.7, -5.7, 87, 0, OPEN],
    [-35, 13, 9, 68, 0, OPEN],
    [-35, 13, 9, 68, 0, SHUT],
    [-35, 8.7, -5.7, 87, 0, SHUT],
    [0, 8.7, -5.7, 87, 0, SHUT],
    [0, 14.9, 6.3, 68.8, 0, SHUT],
    [0, 14.9, 6.3, 68.8, 0, OPEN],
    [0, 13, 9, 68, 0, OPEN],
    [0, 8.7, -5.7, 87, 0, OPEN],
]


def main(root: str, units: str, calibration: str) -> None:
    joints = json.loads(Path(calibration).read_text(encoding="utf-8"))
    feature = {"dtype": "float32", "shape": (6,), "names": [f"{name}.pos" for name in joints]}
    dataset = LeRobotDataset.create("local/episode", FPS, root=root, features={"action": feature}, use_videos=False)
    low, high = (np.array([joint[end] for joint in joints.values()])[:5] for end in ("range_min", "range_max"))
    for start, end in pairwise(np.array(POSES)):
        way = np.linspace(start, end, round(np.abs(end - start).max() / SPEED * FPS))
        for action in np.array([*way, *[end] * (FPS // 2)], dtype=np.float32):
            if units == "normalized":
                ticks = (low + high) / 2 + action[:5] * 4095 / 360
                action[:5] = (ticks - low) / (high - low) * 200 - 100
            dataset.add_frame({"action": action, "task": "move the block"})
    dataset.save_episode()
    dataset.finalize()


main(*sys.argv[1:])
