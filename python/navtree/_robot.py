"""The interface through which a leaf reads and commands the robot."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

from ._pose import Pose

LogLevel = Literal["debug", "info", "warn", "error"]


class Failure(Exception):
    """Fails a leaf. `reason` is one of navtree's failure reasons, such as `blocked`."""

    def __init__(self, message: str = "", reason: str = "unmet") -> None:
        super().__init__(message)
        self.message = str(message)
        self.reason = reason


class FailureWithoutReason(Failure):
    """A leaf that `Robot.run` started returned FAILURE with no reason, as a condition does."""


class Robot(ABC):
    """A leaf gets one through a parameter of this type.

    `pose` and `time` are those at the leaf's start, or at the end of its latest awaited request.
    """

    time: float
    """The tree's time in seconds. It does not advance during a pause."""
    places: Mapping[str, Pose]
    """The named poses of the places file, by lowercase name."""
    routes: Mapping[str, Sequence[Pose]]
    """The routes of the places file, by lowercase name."""
    is_halted: bool
    """True once the tree has halted the leaf. A long plain function should poll it."""
    _pose: Pose | None

    @property
    def pose(self) -> Pose:
        """The robot's pose in the global frame. Raises a `no_transform` failure if TF has none."""
        if self._pose is None:
            raise Failure("TF has no current pose of the robot", "no_transform")
        return self._pose

    @abstractmethod
    def log(self, message: object, level: LogLevel = "info") -> None:
        """Writes `message` to navtree's log."""

    @abstractmethod
    async def sleep(self, duration: float | timedelta) -> None:
        """Waits for `duration` of the tree's time. A number is in seconds."""

    @abstractmethod
    async def run(self, leaf: str, /, **ports: object) -> dict[str, Any]:
        """Runs the node type `leaf` with the inputs `ports`, and returns its outputs by port.

        Raises `Failure` if it fails. Cancelling the await halts it.
        """

    async def check(self, leaf: str, /, **ports: object) -> bool:
        """Runs the condition `leaf`, and returns its result. A failure with a reason is raised."""
        try:
            await self.run(leaf, **ports)
        except FailureWithoutReason:
            return False
        return True

    async def navigate(self, goal: Pose | str, /, **ports: object) -> None:
        """Drives to `goal`, a pose or a place. It runs `NavigateToWaypoint` with `ports`."""
        if not isinstance(goal, Pose | str):
            raise TypeError(f"`goal` is {goal!r:.100}; expected a `navtree.Pose` or a place's name")
        await self.run("NavigateToWaypoint", goal=goal, **ports)


def convert_to_seconds(duration: float | timedelta) -> float:
    """Returns `duration` in seconds. Raises `ValueError` if it is negative or NaN."""
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else float(duration)
    if not seconds >= 0:
        raise ValueError(f"the duration is {seconds} s; expected 0 or more")
    # The tree's clock saturates, and JSON has no infinity.
    return min(seconds, 1e12)
