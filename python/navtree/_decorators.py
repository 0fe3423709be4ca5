"""The decorators that declare leaves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar, overload

from ._robot import convert_to_seconds

Target = TypeVar("Target", bound=Callable[..., Any])

OPTIONS_ATTRIBUTE = "__navtree_leaf__"
DEFAULT_CONDITION_TIMEOUT = 0.5


@dataclass(frozen=True)
class LeafOptions:
    """The arguments of a decorator."""

    is_condition: bool
    name: str | None
    timeout: float | None
    is_repeatable: bool = False
    uses: Sequence[str] = ()


@overload
def action(target: Target, /) -> Target: ...
@overload
def action(
    *,
    name: str | None = None,
    timeout: float | timedelta | None = None,
    repeatable: bool = False,
    uses: Sequence[str] = (),
) -> Callable[[Target], Target]: ...
def action(
    target: Any = None,
    /,
    *,
    name: str | None = None,
    timeout: float | timedelta | None = None,
    repeatable: bool = False,
    uses: Sequence[str] = (),
) -> Any:
    """Declares a function, a coroutine function or a class with `__call__` as an action.

    Args:
        name: The node type. By default, `pick_charger` is `PickCharger`.
        timeout: Halts the action after this many seconds, and fails it with `timed_out`.
        repeatable: Whether it may start again after a restart of navtree has interrupted it.
        uses: The node types that it passes to `Robot.run` other than as literals.
    """
    seconds = None if timeout is None else _check_timeout(timeout)
    uses = (uses,) if isinstance(uses, str) else tuple(uses)
    return _decorate(target, LeafOptions(False, name, seconds, bool(repeatable), uses))


@overload
def condition(target: Target, /) -> Target: ...
@overload
def condition(
    *, name: str | None = None, timeout: float | timedelta = DEFAULT_CONDITION_TIMEOUT
) -> Callable[[Target], Target]: ...
def condition(
    target: Any = None,
    /,
    *,
    name: str | None = None,
    timeout: float | timedelta = DEFAULT_CONDITION_TIMEOUT,
) -> Any:
    """Declares a function, or a class with `__call__`, that returns a `bool` as a condition.

    Args:
        name: The node type. By default, `is_door_open` is `IsDoorOpen`.
        timeout: The condition has no reading once a call has taken this many seconds.
    """
    return _decorate(target, LeafOptions(True, name, _check_timeout(timeout)))


def _check_timeout(timeout: float | timedelta) -> float:
    seconds = convert_to_seconds(timeout)
    if seconds < 0.001:
        raise ValueError(f"`timeout` is {seconds} s; expected 0.001 or more")
    return seconds


def _decorate(target: Any, options: LeafOptions) -> Any:
    if target is None:
        return lambda target: _decorate(target, options)
    if not callable(target):
        raise TypeError(f"expected a function or a class; to name a leaf, write name={target!r}")
    setattr(target, OPTIONS_ATTRIBUTE, options)
    return target
