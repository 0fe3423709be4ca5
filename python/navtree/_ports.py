"""Derives ports from type hints."""

import collections.abc
import enum
import inspect
import json
import types
import typing
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from ._pose import Pose
from ._values import encode_value

NO_HINT = inspect.Parameter.empty
SCALAR_TYPES: dict[Any, str] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "text",
    Pose: "pose",
    timedelta: "duration",
    Any: "any",
    object: "any",
    NO_HINT: "any",
}
LIST_TYPES: dict[Any, str] = {int: "integers", float: "numbers", str: "texts", Pose: "poses"}
SUPPORTED_HINTS = (
    "bool, int, float, str, Pose, timedelta, an Enum, a Literal, a list, a dict or Any"
)


@dataclass
class Port:
    """An input or an output of a leaf."""

    name: str
    type: str
    help: str = ""
    accepts_none: bool = False
    choices: dict[str, Any] = field(default_factory=dict)
    """The values of an Enum or a Literal, by the text that selects each."""

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "type": self.type, "help": self.help, "choices": [*self.choices]}

    def convert_input(self, value: Any) -> Any:
        return self.choices[value] if self.choices else value

    def encode_output(self, value: Any) -> Any:
        """Returns `value` as JSON. Raises `TypeError` if it does not have the port's type."""
        encoded = encode_value(value)
        if self.choices and value is not None:
            encoded = str(encoded)
        if not (self.accepts_none if value is None else _has_type(encoded, self.type)):
            raise TypeError(f"the output `{self.name}` is {value!r:.100}; expected {self.type}")
        return float(encoded) if self.type == "number" and isinstance(encoded, int) else encoded

    def format_literal(self, value: Any) -> str | None:
        """Returns `value` as a tree writes it, or None if it has no such form."""
        if isinstance(value, list | tuple) and self.type in LIST_TYPES.values():
            separator = "|" if self.type == "poses" else ";"
            items = [item for item in map(self.format_literal, value) if item]
            is_exact = len(items) == len(value) and not any(separator in item for item in items)
            return separator.join(items) if is_exact else None
        if isinstance(value, Pose) and self.type in ("pose", "poses") and not value.frame:
            return f"{value.x};{value.y}" + (f";{value.yaw}rad" if value.has_yaw else "")
        if isinstance(value, timedelta) and self.type == "duration":
            return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
        encoded = (
            encode_value(value) if isinstance(value, bool | int | float | enum.Enum) else value
        )
        if isinstance(encoded, str):
            return encoded
        is_scalar = isinstance(encoded, bool | int | float) and self.type != "any"
        return json.dumps(encoded) if is_scalar else None


def create_port(name: str, hint: Any) -> Port:
    """Raises `TypeError` if no port type holds `hint`."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        port = create_port(name, arguments[0])
        port.help = next((item for item in arguments[1:] if isinstance(item, str)), port.help)
        return port
    if len(members := list_union_members(hint)) > 1:
        others = [member for member in members if member is not type(None)]
        if set(others) == {int, float}:
            others = [float]
        port = create_port(name, others[0] if len(others) == 1 else Any)
        port.accepts_none |= type(None) in members
        return port
    if origin is typing.Literal:
        return Port(name, "text", choices={str(encode_value(item)): item for item in arguments})
    if origin is None and isinstance(hint, type) and issubclass(hint, enum.Enum):
        return Port(name, "text", choices=dict(hint.__members__))
    if (origin or hint) in (list, collections.abc.Sequence):
        return Port(name, LIST_TYPES.get(arguments[0], "message") if arguments else "message")
    if (origin or hint) in (dict, collections.abc.Mapping) or typing.is_typeddict(hint):
        return Port(name, "message")
    if hint in SCALAR_TYPES:
        return Port(name, SCALAR_TYPES[hint], accepts_none=SCALAR_TYPES[hint] == "any")
    hint_name = inspect.formatannotation(hint)
    raise TypeError(f"the port `{name}` has the type `{hint_name}`; expected {SUPPORTED_HINTS}")


def list_union_members(hint: Any) -> list[Any]:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return list(typing.get_args(hint)) if is_union else [hint]


def _has_type(encoded: Any, port_type: str) -> bool:
    match port_type:
        case "boolean":
            return isinstance(encoded, bool)
        case "integer":
            return isinstance(encoded, int) and -(2**63) <= encoded < 2**63
        case "number":
            return isinstance(encoded, int | float) or _has_tag(encoded, "$float")
        case "text":
            return isinstance(encoded, str)
        case "pose":
            return _has_tag(encoded, "$pose")
        case "duration":
            return _has_tag(encoded, "$seconds")
        case "integers" | "numbers" | "texts" | "poses":
            item_type = port_type.removesuffix("s")
            return isinstance(encoded, list) and all(_has_type(it, item_type) for it in encoded)
        case _:
            return True


def _has_tag(encoded: Any, tag: str) -> bool:
    return isinstance(encoded, dict) and tag in encoded
