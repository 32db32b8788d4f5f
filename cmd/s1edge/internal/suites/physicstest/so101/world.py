"""Joins the servos to MuJoCo's joints, and says how things truly stand."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

import mujoco
import numpy as np
import scene
from numpy.typing import NDArray
from servo import TICKS_PER_RADIAN, TORQUE, Calibration, Goal, Servo

STALL_TORQUE = 3.35  # N·m, as in the makers' model
JAWS_SHUT = math.radians(-10)  # the gripper's angle at its range_min


class Setup(TypedDict):
    model: str  # the path of the makers' MJCF file
    calibration: str  # the path of LeRobot's file
    start: dict[str, float]  # degrees, by joint
    boxes: dict[str, scene.Box]
    sagging: bool
    acceleration_cap: int
    zero_errors: NotRequired[dict[str, float]]  # each joint's true angle when its servo reads 0, in degrees


class Command(TypedDict):
    """A person's hand puts a box somewhere at a yaw or, with no box, the fixed jaw's tip at a pitch."""

    box: str
    at: list[float]  # mm, with z above the table
    angle: float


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
    yaws: dict[str, float]  # of the boxes, in degrees
    positions: list[float]  # MuJoCo's qpos
    commands: int  # how many have been carried out
    goals: dict[str, list[Goal]]  # received since the last state, by joint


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
        self.commands = 0
        self.servos: dict[int, Servo] = {}
        self.joints: list[Joint] = []
        calibrations: dict[str, Calibration] = json.loads(Path(setup["calibration"]).read_text(encoding="utf-8"))
        for name, calibration in calibrations.items():
            gripper, low, high = name == "gripper", calibration["range_min"], calibration["range_max"]
            servo = self.servos[calibration["id"]] = Servo(calibration, setup["acceleration_cap"], gripper=gripper)
            ticks, angle = (low + high) / 2, math.radians(setup.get("zero_errors", {}).get(name, 0))
            if gripper:
                ticks, angle = low, JAWS_SHUT
            self.joints.append(Joint(name, servo, ticks - angle * TICKS_PER_RADIAN))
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

    def obey(self, command: Command) -> None:
        target = (np.array(command["at"]) + np.array([0, 0, scene.TABLE])) / 1000
        angle = math.radians(command["angle"])
        if command["box"]:
            start = self.model.jnt_qposadr[self.model.body(command["box"]).jntadr[0]]
            self.data.qpos[start : start + 7] = [*target, math.cos(angle / 2), 0, 0, math.sin(angle / 2)]
        else:  # Newton's method on MuJoCo's own kinematics, so that it shares nothing with the driver's
            angles = np.array([0, -0.3, 0.5])
            for _ in range(30):
                here = self.tip_at(angles, angle)
                slopes = np.array([self.tip_at(angles + nudge, angle) - here for nudge in 1e-5 * np.eye(3)]).T / 1e-5
                angles += np.clip(np.linalg.solve(slopes, target - here), -0.3, 0.3)
            self.tip_at(angles, angle)
        mujoco.mj_forward(self.model, self.data)
        self.sense()
        self.commands += 1

    def tip_at(self, angles: NDArray[np.float64], pitch: float) -> NDArray[np.float64]:
        """Sets the first three joints, and the wrist for a pitch. Returns the inner edge of the fixed jaw's tip."""
        self.data.qpos[:4] = [*angles, pitch - angles[1] - angles[2]]
        mujoco.mj_kinematics(self.model, self.data)
        gripper = self.data.body("gripper")
        return np.array(gripper.xpos + gripper.xmat.reshape(3, 3) @ [-0.0079, 0, -0.1044])

    def state(self) -> State:
        hinges = {joint.name: self.data.joint(joint.name) for joint in self.joints}
        return {
            "seconds": self.data.time,
            "angles": {name: math.degrees(hinge.qpos[0]) for name, hinge in hinges.items()},
            "speed": max(math.degrees(abs(hinge.qvel[0])) for hinge in hinges.values()),
            "tool": place(*self.data.site("gripperframe").xpos),
            "boxes": {name: place(*self.data.body(name).xpos) for name in self.box_names},
            "yaws": {name: yaw(self.data.body(name).xmat) for name in self.box_names},
            "positions": self.data.qpos.tolist(),
            "commands": self.commands,
            "goals": {joint.name: joint.servo.take_goals() for joint in self.joints},
        }


def yaw(rotation: NDArray[np.float64]) -> float:
    return math.degrees(math.atan2(rotation[3], rotation[0]))


def place(x: float, y: float, z: float) -> Place:
    return {"x": 1000 * x, "y": 1000 * y, "z": 1000 * z - scene.TABLE}
