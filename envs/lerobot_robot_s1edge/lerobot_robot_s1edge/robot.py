"""An arm that s1edge runs, as one of LeRobot's robots."""

import logging
import sys
from dataclasses import dataclass, field
from pathlib import Path

from lerobot.cameras import CameraConfig, make_cameras_from_configs
from lerobot.lerobot_types import RobotAction, RobotObservation
from lerobot.robots import Robot, RobotConfig
from lerobot.utils.errors import DeviceAlreadyConnectedError, DeviceNotConnectedError

from .client import Client
from .units import degrees_per_unit

logger = logging.getLogger(__name__)

SO101 = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]


@RobotConfig.register_subclass("s1edge")
@dataclass
class S1edgeConfig(RobotConfig):
    # The arm's follow.socket
    socket: str
    # Required. What the dataset or policy has its joints in: degrees, or normalized (-100 to 100)
    units: str | None = None
    # The arm's calibration file, for normalized units
    calibration: Path | None = None
    # In the order that the policy was trained with
    joints: list[str] = field(default_factory=SO101.copy)
    cameras: dict[str, CameraConfig] = field(default_factory=dict)
    # How long to wait for s1edge to start
    connect_timeout_s: float = 60


class S1edge(Robot):
    config_class = S1edgeConfig
    name = "s1edge"
    # LeRobot's own hold sends the last action again, which may be one of an earlier step.
    supports_command_hold = True

    def __init__(self, config: S1edgeConfig) -> None:
        super().__init__(config)
        self.config = config
        self.cameras = make_cameras_from_configs(config.cameras)
        self._scales = degrees_per_unit(config.units, config.joints, config.calibration)
        self._client: Client | None = None

    def __del__(self) -> None:
        """Unlike LeRobot's, it does not disconnect: a program that has crashed must not send done."""

    @property
    def action_features(self) -> dict[str, type]:
        return {f"{joint}.pos": float for joint in self._scales}

    @property
    def observation_features(self) -> dict[str, type | tuple[int, int, int]]:
        images = {name: (camera.height, camera.width, 3) for name, camera in self.cameras.items()}
        return {**self.action_features, **images}

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    @property
    def is_calibrated(self) -> bool:
        return True

    @property
    def client(self) -> Client:
        if self._client is None:
            raise DeviceNotConnectedError(f"{self} is not connected")
        return self._client

    def calibrate(self) -> None:
        """s1edge has the calibration."""

    def configure(self) -> None:
        """s1edge sets the servos up."""

    def hold(self) -> None:
        """s1edge holds an arm that gets no goals."""

    def connect(self, calibrate: bool = True) -> None:
        if self.is_connected:
            raise DeviceAlreadyConnectedError(f"{self} is already connected")
        # Cameras first: they take seconds, which a step that has started would count as silence.
        for camera in self.cameras.values():
            camera.connect()
        self._client = Client(self.config.socket, self.config.connect_timeout_s)
        logger.info("Connected to s1edge. Units: %s, and 0 to 100 for the gripper", self.config.units)

    def get_observation(self) -> RobotObservation:
        joints = self.client.observe()  # before the cameras, since it may wait for the step
        if missing := self._scales.keys() - joints.keys():
            raise ValueError(f"the arm has no {sorted(missing)}: set --robot.joints from {sorted(joints)}")
        positions = {f"{joint}.pos": joints[joint] / scale for joint, scale in self._scales.items()}
        return positions | {name: camera.read_latest() for name, camera in self.cameras.items()}

    def send_action(self, action: RobotAction) -> RobotAction:
        """Returns the goals as asked. s1edge may limit them, and says so in the step's result."""
        if action.keys() != self.action_features.keys():
            raise ValueError(f"the action has {list(action)}, but --robot.joints gives {list(self.action_features)}")
        self.client.send({joint: float(action[f"{joint}.pos"]) * scale for joint, scale in self._scales.items()})
        return action

    def disconnect(self) -> None:
        client, self._client = self.client, None
        try:
            # LeRobot also disconnects on its way out with an exception, and that is no success.
            if sys.exception() is None:
                client.finish()
        finally:
            client.close()
            for camera in self.cameras.values():
                camera.disconnect()
