"""Converts between Python values and the JSON that navtree exchanges."""

import dataclasses
import enum
import math
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from ._pose import Pose
from ._robot import convert_to_seconds


def encode_value(value: Any) -> Any:
    """Returns `value` as JSON. A type that JSON lacks is an object whose key starts with `$`."""
    if isinstance(value, enum.Enum):
        return value.name
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if isinstance(value, Pose):
        return {"$pose": [value.x, value.y, value.yaw if value.has_yaw else None, value.frame]}
    if isinstance(value, timedelta):
        return {"$seconds": convert_to_seconds(value)}
    if isinstance(value, list | tuple):
        return [encode_value(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): encode_value(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return {field.name: encode_value(getattr(value, field.name)) for field in fields}
    # NumPy's arrays and scalars, and the arrays of ROS messages.
    if hasattr(value, "tolist"):
        return encode_value(value.tolist())
    raise TypeError(f"a port cannot hold a value of type `{type(value).__name__}`")


def decode_object(members: dict[str, Any]) -> Any:
    """The inverse of `encode_value` for one JSON object."""
    if len(members) == 1:
        if "$pose" in members:
            return Pose(*members["$pose"])
        if "$seconds" in members:
            return timedelta(seconds=members["$seconds"])
        if "$float" in members:
            return float(members["$float"])
    return members
