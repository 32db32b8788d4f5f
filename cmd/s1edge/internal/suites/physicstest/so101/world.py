"""Joins the servos to MuJoCo's joints, and says how things truly stand."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import mujoco
import scene
from servo import TICKS_PER_RADIAN, TORQUE, Calibration, Servo

STALL_TORQUE = 3.35  # N·m, as in the makers' model
JAWS_SHUT = math.radians(-10)  # the gripper's angle at its range_min


class Setup(TypedDict):
    model: str  # the path of the makers' MJCF file
    calibration: str  # the path of LeRobot's file
    start: dict[str, float]  # degrees, by joint
    boxes: dict[str, scene.Box]
    sagging: bool
    acceleration_cap: int


class Place(TypedDict):
    """In mm. z is the height above the table."""

    x: float
    y: float
    z: float


class State(TypedDict):
    seconds: float
    angles: dict[str, float]  # degrees
    speed: float  # of the fastest joint, in degrees a second
    tool: Place
    boxes: dict[str, Place]


@dataclass
class Joint:
    name: str
    servo: Servo
    zero: float  # the ticks at which the model's angle is 0


class World:
    def __init__(self, setup: Setup) -> None:
        self.model = scene.build(setup["model"], setup["boxes"], sagging=setup["sagging"])
        self.data = mujoco.MjData(self.model)
        self.timestep = float(self.model.opt.timestep)
        self.box_names = list(setup["boxes"])
        self.servos: dict[int, Servo] = {}
        self.joints: list[Joint] = []
        calibrations: dict[str, Calibration] = json.loads(Path(setup["calibration"]).read_text(encoding="utf-8"))
        for name, calibration in calibrations.items():
            gripper, low, high = name == "gripper", calibration["range_min"], calibration["range_max"]
            servo = self.servos[calibration["id"]] = Servo(calibration, setup["acceleration_cap"], gripper=gripper)
            self.joints.append(Joint(name, servo, low - JAWS_SHUT * TICKS_PER_RADIAN if gripper else (low + high) / 2))
            self.data.joint(name).qpos = self.data.actuator(name).ctrl = math.radians(setup["start"].get(name, 0))
        mujoco.mj_forward(self.model, self.data)
        self.sense()

    def step(self) -> None:
        for joint in self.joints:
            joint.servo.steer(self.timestep)
            torque = STALL_TORQUE * joint.servo.drive()
            self.model.actuator(joint.name).forcerange = (-torque, torque)
            self.data.actuator(joint.name).ctrl = (joint.servo.setpoint - joint.zero) / TICKS_PER_RADIAN
        # Until a servo is live the arm stays as it was put, as if someone held it.
        if self.data.time > 0 or any(joint.servo[TORQUE] for joint in self.joints):
            mujoco.mj_step(self.model, self.data)
            self.sense()

    def sense(self) -> None:
        for joint in self.joints:
            hinge, load = self.data.joint(joint.name), self.data.actuator(joint.name).force[0] / STALL_TORQUE
            position, speed = joint.zero + hinge.qpos[0] * TICKS_PER_RADIAN, hinge.qvel[0] * TICKS_PER_RADIAN
            joint.servo.sense(position, speed, load, self.timestep)

    def state(self) -> State:
        hinges = {joint.name: self.data.joint(joint.name) for joint in self.joints}
        return {
            "seconds": self.data.time,
            "angles": {name: math.degrees(hinge.qpos[0]) for name, hinge in hinges.items()},
            "speed": max(math.degrees(abs(hinge.qvel[0])) for hinge in hinges.values()),
            "tool": place(*self.data.site("gripperframe").xpos),
            "boxes": {name: place(*self.data.body(name).xpos) for name in self.box_names},
        }


def place(x: float, y: float, z: float) -> Place:
    return {"x": 1000 * x, "y": 1000 * y, "z": 1000 * z - scene.TABLE}
