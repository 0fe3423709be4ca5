"""A planar pose."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, init=False)
class Pose:
    """A position in metres and a yaw in radians.

    A pose that navtree passes to a leaf is in the global frame.
    """

    x: float
    y: float
    yaw: float
    has_yaw: bool
    """False if `yaw` was omitted. It is then 0, and a drive may end with any heading."""
    frame: str | None
    """The TF frame. None is the global frame."""

    def __init__(
        self,
        x: float,
        y: float,
        yaw: float | None = None,
        frame: str | None = None,
        *,
        has_yaw: bool = True,
    ) -> None:
        if not all(map(math.isfinite, (x, y, yaw or 0))):
            raise ValueError(f"the pose ({x}, {y}, {yaw}) has a value that is not finite")
        # `dataclasses.replace` passes `has_yaw` beside a new `yaw`.
        has_yaw = yaw is not None and (has_yaw or yaw != 0)
        vars(self).update(
            x=float(x), y=float(y), yaw=float(yaw or 0), has_yaw=has_yaw, frame=frame or None
        )

    def distance_to(self, other: "Pose") -> float:
        """Returns the straight-line distance to `other`, in metres."""
        self._check_same_frame(other)
        return math.hypot(other.x - self.x, other.y - self.y)

    def bearing_to(self, other: "Pose") -> float:
        """Returns the yaw that faces `other` from this position, in radians."""
        self._check_same_frame(other)
        return math.atan2(other.y - self.y, other.x - self.x)

    def __repr__(self) -> str:
        yaw = f", {self.yaw:g}" if self.has_yaw else ""
        frame = f", frame={self.frame!r}" if self.frame else ""
        return f"Pose({self.x:g}, {self.y:g}{yaw}{frame})"

    def _check_same_frame(self, other: "Pose") -> None:
        if self.frame != other.frame:
            raise ValueError(f"{self} and {other} are in different frames")
