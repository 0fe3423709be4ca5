"""A declared leaf: its ports, and the conversion of its arguments and of its return value."""

import dataclasses
import inspect
import typing
from collections.abc import Callable
from typing import Any

from ._decorators import LeafOptions
from ._ports import NO_HINT, SCALAR_TYPES, Port, create_port, list_union_members
from ._robot import Robot
from ._usage import find_robot_usage
from ._values import encode_value


class Leaf:
    """The constructor raises `TypeError` if `target` is not a valid leaf."""

    def __init__(self, target: Any, options: LeafOptions) -> None:
        self.target, self.options, self.is_class = target, options, inspect.isclass(target)
        words = target.__name__.split("_")
        self.name = options.name or "".join(word[:1].upper() + word[1:] for word in words)
        function = _find_call_method(target) if self.is_class else target
        self.is_coroutine = inspect.iscoroutinefunction(function)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a leaf cannot be a generator; use `async def` and `await`")
        if self.is_coroutine and options.is_condition:
            raise TypeError("a condition cannot be `async`; use `@navtree.action`")
        hints = typing.get_type_hints(function, include_extras=True)
        self.robot_parameters: list[str] = []
        self.inputs: list[tuple[Port, Any]] = []
        for parameter in list(inspect.signature(function).parameters.values())[self.is_class :]:
            self._add_parameter(parameter, hints.get(parameter.name, NO_HINT))
        self.result_class: type | None = None
        self.outputs = self._create_outputs(hints.get("return", NO_HINT))
        self.help = inspect.cleandoc(target.__doc__ or function.__doc__ or "")

    def describe(self, is_user_file: Callable[[str], bool]) -> dict[str, Any]:
        """Returns the description from which navtree creates the node type."""
        usage, (file, line) = find_robot_usage(self.target, is_user_file), locate(self.target)
        location = {"file": file, "line": line}
        if usage.leaves and not self.is_coroutine:
            raise TypeError("it runs other leaves, so it must be declared with `async def`")
        if usage.missing_awaits:
            raise TypeError(f"{usage.missing_awaits[0]} has no effect without `await`")
        declared_leaves = [
            {"leaf": name, "ports": {}, "has_all_ports": False} | location
            for name in self.options.uses
        ]
        inputs = [
            port.describe()
            | {
                "default": None if default is NO_HINT else port.format_literal(default),
                "is_required": default is NO_HINT and not _is_optional(port),
                "may_be_unset": _is_optional(port) or default is None,
            }
            for port, default in self.inputs
        ]
        return location | {
            "name": self.name,
            "help": " ".join(self.help.split("\n\n")[0].split()),
            "is_condition": self.options.is_condition,
            "is_repeatable": self.options.is_repeatable,
            "timeout": self.options.timeout,
            "takes_robot": bool(self.robot_parameters),
            "reads_pose": usage.reads_pose,
            "inputs": inputs,
            "outputs": [port.describe() for port in self.outputs],
            "uses": usage.leaves + declared_leaves,
        }

    def create_arguments(self, inputs: dict[str, Any], robot: Robot) -> dict[str, Any]:
        arguments: dict[str, Any] = dict.fromkeys(self.robot_parameters, robot)
        for port, default in self.inputs:
            if port.name in inputs:
                arguments[port.name] = port.convert_input(inputs[port.name])
            elif default is NO_HINT:
                arguments[port.name] = None
        return arguments

    def convert_result(self, value: Any) -> tuple[bool, dict[str, Any]]:
        """Returns the status and the encoded outputs for the return value `value`."""
        if not isinstance(value, bool) and getattr(value, "shape", None) == ():
            value = encode_value(value)
        if isinstance(value, bool):
            return value, {}
        if self.options.is_condition:
            raise TypeError(f"the condition returned {value!r:.100}; expected a bool")
        if value is None and self.may_return_none:
            return True, {port.name: None for port in self.outputs}
        if self.result_class and isinstance(value, self.result_class):
            fields = ((port, getattr(value, port.name)) for port in self.outputs)
            return True, {port.name: port.encode_output(field) for port, field in fields}
        if self.result_class or not self.outputs:
            raise TypeError(f"the action returned {value!r:.100}, which its return type excludes")
        return True, {"result": self.outputs[0].encode_output(value)}

    def _add_parameter(self, parameter: inspect.Parameter, hint: Any) -> None:
        name, default = parameter.name, parameter.default
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"the parameter `{parameter}` cannot be a port, which is a keyword")
        if Robot in list_union_members(hint) or (name == "robot" and hint is NO_HINT):
            self.robot_parameters.append(name)
            return
        if hint is NO_HINT and type(default) in SCALAR_TYPES:
            hint = type(default)
        self.inputs.append((create_port(name, hint), default))

    def _create_outputs(self, hint: Any) -> list[Port]:
        members = list_union_members(hint)
        self.may_return_none = type(None) in members or hint in (NO_HINT, Any)
        values = [member for member in members if member not in (bool, type(None), typing.NoReturn)]
        if self.options.is_condition and hint not in (bool, NO_HINT):
            raise TypeError("a condition must return `bool`; use `@navtree.action` for an output")
        if self.options.is_condition or not values:
            return []
        value_hint = values[0] if len(values) == 1 else Any
        if not dataclasses.is_dataclass(value_hint) or value_hint in SCALAR_TYPES:
            return [create_port("result", value_hint)]
        self.result_class = typing.cast(type, value_hint)
        hints = typing.get_type_hints(value_hint, include_extras=True)
        return [create_port(it.name, hints[it.name]) for it in dataclasses.fields(value_hint)]


def locate(target: Any) -> tuple[str, int]:
    """Returns the file and the first line of the function or class `target`."""
    try:
        return inspect.getfile(inspect.unwrap(target)), inspect.getsourcelines(target)[1]
    except (OSError, TypeError):
        return getattr(target, "__module__", ""), 1


def _is_optional(port: Port) -> bool:
    return port.accepts_none and port.type != "any"


def _find_call_method(leaf_class: type) -> Any:
    if not any("__call__" in vars(base) for base in leaf_class.__mro__):
        raise TypeError("a class needs the method `__call__`, whose parameters are its ports")
    try:
        inspect.signature(leaf_class).bind()
    except TypeError as error:
        raise TypeError(f"navtree passes no arguments to `__init__`: {error}") from None
    return leaf_class.__call__
