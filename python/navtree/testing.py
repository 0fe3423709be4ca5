"""A robot for unit tests of leaves."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from ._pose import Pose
from ._robot import FailureWithoutReason, LogLevel, Robot, convert_to_seconds

_ORIGIN = Pose(0, 0, 0)


class FakeRobot(Robot):
    """A robot that completes each request at once, and records it.

    `leaves` maps a node type to a function that gets its ports as keyword arguments. It returns
    the outputs, None or a `bool`, or raises `Failure`. Any other leaf succeeds with no outputs,
    and a drive moves `pose` to its goal.
    """

    def __init__(
        self,
        pose: Pose | None = _ORIGIN,
        *,
        places: Mapping[str, Pose] | None = None,
        routes: Mapping[str, Sequence[Pose]] | None = None,
        leaves: Mapping[str, Callable[..., Mapping[str, Any] | bool | None]] | None = None,
    ) -> None:
        self._pose, self.time, self.is_halted = pose, 0.0, False
        self.places, self.routes, self.leaves = places or {}, routes or {}, leaves or {}
        self.calls: list[tuple[str, dict[str, object]]] = []
        """The node type and the ports of each leaf that was run, drives included."""
        self.log_messages: list[str] = []

    def log(self, message: object, level: LogLevel = "info") -> None:
        self.log_messages.append(str(message))

    async def sleep(self, duration: float | timedelta) -> None:
        self.time += convert_to_seconds(duration)

    async def run(self, leaf: str, /, **ports: object) -> dict[str, Any]:
        self.calls.append((leaf, ports))
        result = self.leaves[leaf](**ports) if leaf in self.leaves else None
        if result is False:
            raise FailureWithoutReason(f"{leaf} returned FAILURE")
        return dict(result) if isinstance(result, Mapping) else {}

    async def navigate(self, goal: Pose | str, /, **ports: object) -> None:
        await super().navigate(goal, **ports)
        self._pose = self.places[goal.lower()] if isinstance(goal, str) else goal
