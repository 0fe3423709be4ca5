"""Finds what a leaf requests of the robot, from its source.

navtree creates its clients before the first tick, so it must know the leaves that may be run.
"""

import ast
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

AWAITABLE_METHODS = ("navigate", "run", "check", "sleep")


@dataclass
class RobotUsage:
    reads_pose: bool = False
    leaves: list[dict[str, Any]] = field(default_factory=list)
    """The description of each call that runs a leaf."""
    missing_awaits: list[str] = field(default_factory=list)
    """The method and the location of each request whose coroutine would never run."""


def find_robot_usage(target: Any, is_user_file: Callable[[str], bool]) -> RobotUsage:
    """Scans `target`, and the functions and classes in the user's files that it refers to."""
    usage, pending, visited_ids = RobotUsage(), [target], set()
    while pending:
        item = pending.pop()
        if id(item) in visited_ids:
            continue
        visited_ids.add(id(item))
        if isinstance(item, type):
            pending += [member for base in item.__mro__[:-1] for member in vars(base).values()]
        elif isinstance(item, staticmethod | classmethod):
            pending.append(item.__func__)
        elif isinstance(item, FunctionType):
            pending.append(inspect.unwrap(item))
            if is_user_file(item.__code__.co_filename):
                pending += _scan_function(item, usage)
    return usage


def _scan_function(function: FunctionType, usage: RobotUsage) -> Iterator[Any]:
    """Adds the requests of `function` to `usage`, and yields the objects that it refers to."""
    try:
        lines, first_line = inspect.getsourcelines(function.__code__)
        # The block makes an indented definition valid.
        tree = ast.parse(("if 1:\n" if lines[0][0].isspace() else "\n") + "".join(lines))
    except (OSError, SyntaxError):
        return
    nodes = list(ast.walk(tree))
    scope = function.__globals__ | _read_closure(function)
    scope = {name: scope[name] for name in scope.keys() - set(function.__code__.co_varnames)}
    robot_names = {"robot", "_robot"} | {
        node.arg
        for node in nodes
        if isinstance(node, ast.arg) and node.annotation and "Robot" in ast.unparse(node.annotation)
    }

    def get_robot_member(node: ast.AST) -> str | None:
        match node:
            case ast.Attribute(value=ast.Name(id=owner) | ast.Attribute(attr=owner), attr=member):
                return member if owner in robot_names else None
        return None

    for node in nodes:
        for operand in _list_unawaited_operands(node):
            if (
                isinstance(operand, ast.Call)
                and get_robot_member(operand.func) in AWAITABLE_METHODS
            ):
                file, line = Path(function.__code__.co_filename), first_line + operand.lineno - 2
                usage.missing_awaits.append(f"`{ast.unparse(operand.func)}` at {file.name}:{line}")
    for node in nodes:
        usage.reads_pose |= get_robot_member(node) == "pose"
        if isinstance(node, ast.Name | ast.Attribute):
            yield _resolve_expression(node, scope)
        elif isinstance(node, ast.Call) and (
            call := _describe_call(node, get_robot_member(node.func), scope)
        ):
            location = {"file": function.__code__.co_filename, "line": first_line + node.lineno - 2}
            usage.leaves.append(call | location)


def _list_unawaited_operands(node: ast.AST) -> list[ast.expr]:
    """Returns the operands of `node` whose values are discarded, or tested for truth."""
    match node:
        case ast.Expr(value=operand) | ast.UnaryOp(operand=operand):
            return [operand]
        case (
            ast.If(test=test) | ast.While(test=test) | ast.IfExp(test=test) | ast.Assert(test=test)
        ):
            return [test]
        case ast.BoolOp(values=operands):
            return operands
    return []


def _describe_call(
    call: ast.Call, method: str | None, scope: dict[str, Any]
) -> dict[str, Any] | None:
    """Describes a call of the robot's `method`, if it runs a leaf whose name is a constant."""

    def resolve_string(node: ast.expr) -> str | None:
        value = _resolve_expression(node, scope)
        return value if isinstance(value, str) else None

    if method not in ("run", "check", "navigate") or not call.args:
        return None
    ports = {item.arg: resolve_string(item.value) for item in call.keywords if item.arg}
    leaf = resolve_string(call.args[0])
    if method == "navigate":
        leaf, ports = "NavigateToWaypoint", {"goal": leaf} | ports
    has_all_ports = all(item.arg for item in call.keywords)
    return {"leaf": leaf, "ports": ports, "has_all_ports": has_all_ports} if leaf else None


def _resolve_expression(node: ast.expr, scope: dict[str, Any]) -> Any:
    """Returns the value of a literal, of a name in `scope` or of a module's member, or None."""
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name(id=name):
            return scope.get(name)
        case ast.Attribute(value=owner, attr=name):
            module = _resolve_expression(owner, scope)
            return vars(module).get(name) if isinstance(module, ModuleType) else None
    return None


def _read_closure(function: FunctionType) -> dict[str, Any]:
    try:
        values = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:
        return {}
    return dict(zip(function.__code__.co_freevars, values, strict=True))
