"""Keeps lerobot-rollout up from one step to the next, so that its weights load once."""

import logging
from dataclasses import dataclass

from lerobot.rollout import BaseStrategy, RolloutContext, RolloutStrategyConfig

from .client import StepEnded
from .robot import S1edge

logger = logging.getLogger(__name__)


@RolloutStrategyConfig.register_subclass("s1edge")
@dataclass
class EachStepConfig(RolloutStrategyConfig):
    """Runs the policy afresh in each follow step, on that step's task, for --duration at most."""


class EachStep(BaseStrategy):
    def run(self, ctx: RolloutContext) -> None:
        robot, engine = ctx.hardware.robot_wrapper.inner, ctx.policy.inference
        if not isinstance(robot, S1edge):
            raise ValueError("--strategy.type=s1edge needs --robot.type=s1edge")
        while True:
            try:
                task = robot.client.begin(cancelled=ctx.runtime.shutdown_event.is_set)
            except ConnectionError as error:
                logger.info("No more steps: %s", error)
                return
            if task is None:
                return
            logger.info("Following: %r", task)
            self.reset_control_state()  # drops queued chunks, and any that is being computed
            engine.set_task(task or ctx.runtime.cfg.task)
            try:
                super().run(ctx)
            except (StepEnded, ConnectionError) as error:
                logger.info("The step is over (%s)", type(error).__name__)
            engine.pause()
            if engine.failed:
                raise RuntimeError(f"inference failed: {engine.failure_traceback}")
            robot.client.finish()

    def teardown(self, ctx: RolloutContext) -> None:
        # Going back to the first pose would open the jaws on whatever they hold.
        self._teardown_hardware(ctx.hardware, return_to_initial_position=False)
