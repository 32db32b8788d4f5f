"""Adds --robot.type=s1edge to LeRobot's commands, and --strategy.type=s1edge to lerobot-rollout."""

from .client import RobotStopped, StepEnded
from .robot import S1edge, S1edgeConfig
from .strategy import EachStep, EachStepConfig

__all__ = ["EachStep", "EachStepConfig", "RobotStopped", "S1edge", "S1edgeConfig", "StepEnded"]
