"""An STS3215's control table and firmware, from Feetech's manual.

It shares no code with the Go emulator, so that a mistake in one shows against the other.
"""

import math
from dataclasses import dataclass
from typing import TypedDict

TICKS_PER_RADIAN = 4096 / math.tau
NO_LOAD_SPEED = 3400  # ticks/s
OVERLOAD_ALARM = 0x20


class Calibration(TypedDict):
    """One joint of LeRobot's file."""

    id: int
    homing_offset: int
    range_min: int
    range_max: int


class Goal(TypedDict):
    """A goal that a servo received, and where its joint then was, in ticks."""

    to: int
    at: int


@dataclass(frozen=True)
class Register:
    address: int
    size: int = 1
    sign: int = 0  # the sign bit's mask: values are sign and magnitude


MODEL = Register(3, 2)
MIN_POSITION = Register(9, 2)
MAX_POSITION = Register(11, 2)
MAX_TORQUE = Register(16, 2)
PHASE = Register(18)
HOMING_OFFSET = Register(31, 2, 1 << 11)
OVERLOAD_TORQUE = Register(34)
OVERLOAD_TIME = Register(35)
OVERLOAD_THRESHOLD = Register(36)
TORQUE = Register(40)
ACCELERATION = Register(41)
GOAL = Register(42, 2, 1 << 15)
GOAL_SPEED = Register(46, 2, 1 << 15)
TORQUE_LIMIT = Register(48, 2)
POSITION = Register(56, 2, 1 << 15)
SPEED = Register(58, 2, 1 << 15)
LOAD = Register(60, 2, 1 << 10)
VOLTAGE = Register(62)
TEMPERATURE = Register(63)
STATUS = Register(65)
MOVING = Register(66)
ACCELERATION_CAP = Register(85)


def clamp(value: float, low: float, high: float) -> float:
    return max(low, min(value, high))


class Servo:
    """Turns goals into a setpoint for the joint's motor, and the joint's state into registers."""

    def __init__(self, calibration: Calibration, acceleration_cap: int, *, gripper: bool) -> None:
        self.table = bytearray(96)
        self.setpoint = 0.0  # ticks
        self.speed = 0.0  # of the setpoint, in ticks/s
        self.goals: list[Goal] = []  # that nobody has taken yet
        self.strained = 0.0  # seconds past the overload threshold
        # LeRobot halves the gripper's torque, and lowers its overload threshold.
        max_torque, threshold = (500, 25) if gripper else (1000, 80)
        for register, value in {
            MODEL: 777,
            MIN_POSITION: calibration["range_min"],
            MAX_POSITION: calibration["range_max"],
            HOMING_OFFSET: calibration["homing_offset"],
            PHASE: 0b1100,
            MAX_TORQUE: max_torque,
            TORQUE_LIMIT: max_torque,
            OVERLOAD_TORQUE: 20,
            OVERLOAD_TIME: 200,
            OVERLOAD_THRESHOLD: threshold,
            VOLTAGE: 120,
            TEMPERATURE: 30,
            ACCELERATION_CAP: acceleration_cap,
        }.items():
            self[register] = value

    def __getitem__(self, register: Register) -> int:
        raw = int.from_bytes(self.read(register.address, register.size), "little")
        return -(raw ^ register.sign) if raw & register.sign else raw

    def __setitem__(self, register: Register, value: int) -> None:
        raw = -value | register.sign if value < 0 else value
        self.table[register.address : register.address + register.size] = raw.to_bytes(register.size, "little")

    def read(self, address: int, count: int) -> bytes:
        return bytes(self.table[address : address + count])

    def write(self, address: int, data: bytes) -> None:
        self.table[address : address + len(data)] = data
        if address <= GOAL.address < address + len(data):
            self[TORQUE] = 1
            self.goals.append({"to": self[GOAL], "at": self[POSITION]})
        if 0 < self[ACCELERATION_CAP] < self[ACCELERATION]:
            self[ACCELERATION] = self[ACCELERATION_CAP]

    def take_goals(self) -> list[Goal]:
        goals, self.goals = self.goals, []
        return goals

    def drive(self) -> float:
        """The share of the motor's full torque that it may use."""
        if self[TORQUE] != 1:
            return 0
        return self[OVERLOAD_TORQUE] / 100 if self[STATUS] else self[TORQUE_LIMIT] / 1000

    def steer(self, seconds: float) -> None:
        """Moves the setpoint along a trapezoid that ends at the goal."""
        if self[TORQUE] != 1:
            self.setpoint, self.speed = self[POSITION], 0
            return
        gap = clamp(self[GOAL], self[MIN_POSITION], self[MAX_POSITION]) - self.setpoint
        change = 100 * (self[ACCELERATION] or 255) * seconds
        can_still_stop = math.sqrt(change**2 / 4 + 2 * change * abs(gap) / seconds) - change / 2
        wanted = math.copysign(min(self[GOAL_SPEED] or NO_LOAD_SPEED, can_still_stop, abs(gap) / seconds), gap)
        self.speed = clamp(wanted, self.speed - change, self.speed + change)
        self.setpoint += self.speed * seconds

    def sense(self, position: float, speed: float, load: float, seconds: float) -> None:
        """Takes ticks, ticks/s and a share of full torque."""
        self[POSITION] = round(position)
        self[SPEED] = 50 * round(speed / 50)  # the encoder is differenced 50 times a second
        self[MOVING] = int(self[SPEED] != 0)
        self[LOAD] = round(1000 * load)
        self.strained = self.strained + seconds if 100 * abs(load) > self[OVERLOAD_THRESHOLD] else 0
        if self.strained > self[OVERLOAD_TIME] / 100:
            self[STATUS] = OVERLOAD_ALARM
