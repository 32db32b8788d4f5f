"""LeRobot's two scales for a joint, against s1edge's degrees. The gripper is 0 to 100 in all three."""

import json
from pathlib import Path

DEGREES_PER_TICK = 360 / 4095  # as LeRobot has it


def degrees_per_unit(units: str | None, joints: list[str], calibration: Path | None) -> dict[str, float]:
    scales = dict.fromkeys(joints, 1.0)
    if units == "degrees":
        return scales
    # Actions carry no unit and the two ranges overlap, so a guess would move the arm wrongly.
    if units != "normalized":
        raise ValueError(
            "say what your dataset or policy has its joints in: --robot.units=degrees if it was recorded with "
            "use_degrees=true, or --robot.units=normalized for -100 to 100"
        )
    if calibration is None:
        raise ValueError("--robot.units=normalized needs --robot.calibration, the file that the robot file names")
    ranges = json.loads(calibration.read_text(encoding="utf-8"))
    for joint in joints:
        if joint not in ranges:
            raise ValueError(f"{calibration} has no joint {joint}: give the file that lerobot-calibrate wrote")
        if joint != "gripper":
            scale = (ranges[joint]["range_max"] - ranges[joint]["range_min"]) * DEGREES_PER_TICK / 200
            scales[joint] = -scale if ranges[joint].get("drive_mode") else scale
    return scales
