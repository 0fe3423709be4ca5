"""Executes the calls that navtree sends."""

import asyncio
import itertools
import os
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

from ._connection import Connection, log_prefix
from ._leaf import Leaf, locate
from ._loader import UserFiles, format_error
from ._pose import Pose
from ._robot import Failure, FailureWithoutReason, LogLevel, Robot, convert_to_seconds
from ._values import encode_value

MAX_PENDING_REQUEST_COUNT = 100
MAX_TRACEBACK_LENGTH = 20_000


@dataclass
class Mission:
    places: dict[str, Pose] = field(default_factory=dict)
    routes: dict[str, list[Pose]] = field(default_factory=dict)
    instances: dict[tuple[int, str], Any] = field(default_factory=dict)
    """The instance of a class, by node and node type."""
    halted_calls: dict[tuple[int, str], "Call"] = field(default_factory=dict)
    """The calls that are halted and have not ended, by node and node type."""


class Call(Robot):
    """One run of a leaf, which is also the robot that the leaf gets."""

    def __init__(
        self, connection: Connection, mission: Mission, leaf: Leaf, command: dict[str, Any]
    ) -> None:
        self.connection, self.mission, self.leaf = connection, mission, leaf
        self.id, self.inputs = tuple(command["call"]), command["inputs"]
        self.node_key = (command["node"], leaf.name)
        self.places, self.routes, self.is_halted = mission.places, mission.routes, False
        self.time, self._pose = command["state"]["time"], command["state"]["pose"]
        self.is_finished = False
        self.task: asyncio.Task[None] | None = None
        self.successors: list[Call] = []
        """The later calls of the same node, which wait for this halted one to end."""
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._request_numbers = itertools.count()

    def invoke_leaf(self) -> Any:
        function, instances = self.leaf.target, self.mission.instances
        if self.leaf.is_class:
            if self.node_key not in instances:
                instances[self.node_key] = function()
            function = instances[self.node_key]
        return function(**self.leaf.create_arguments(self.inputs, self))

    def handle_reply(self, reply: dict[str, Any]) -> None:
        self.time, self._pose = reply["state"]["time"], reply["state"]["pose"]
        if (future := self._replies.get(reply["number"])) and not future.done():
            future.set_result(reply["result"])

    def log(self, message: object, level: LogLevel = "info") -> None:
        if level not in ("debug", "info", "warn", "error"):
            raise ValueError(f"`level` is {level!r}; expected debug, info, warn or error")
        self.connection.log(level, str(message))

    async def sleep(self, duration: float | timedelta) -> None:
        await self._send_request({"sleep": convert_to_seconds(duration)})

    async def run(self, leaf: str, /, **ports: object) -> dict[str, Any]:
        if not isinstance(leaf, str):
            raise TypeError(f"`leaf` is {leaf!r:.100}; expected the name of a node type")
        inputs = {name: encode_value(value) for name, value in ports.items() if value is not None}
        return await self._send_request({"run": {"leaf": leaf, "inputs": inputs}})

    async def _send_request(self, request: dict[str, Any]) -> dict[str, Any]:
        if self.is_halted or self.is_finished:
            raise Failure("the leaf has ended, so it can request nothing more", "cancelled")
        if self.task is None or self.task.get_loop() is not asyncio.get_running_loop():
            raise RuntimeError("only a leaf that is declared with `async def` can await `robot`")
        if len(self._replies) >= MAX_PENDING_REQUEST_COUNT:
            raise RuntimeError(f"the leaf awaits over {MAX_PENDING_REQUEST_COUNT} requests at once")
        address = {"call": self.id, "number": (number := next(self._request_numbers))}
        self.connection.send("event", {"request": address | {"request": request}})
        future = self._replies[number] = self.task.get_loop().create_future()
        try:
            result = await future
        except asyncio.CancelledError:
            self.connection.send("event", {"withdraw": address})
            raise
        finally:
            del self._replies[number]
        if "succeeded" in result:
            return dict(result["succeeded"])
        reason, message = result["failed"]["reason"], result["failed"]["message"]
        raise Failure(message, reason) if reason else FailureWithoutReason(message)


class Worker:
    """Coroutines run on `loop`, and `submit` runs each plain function.

    With `is_batched`, a result is sent only with the next message that is flushed.
    """

    def __init__(
        self,
        connection: Connection,
        files: UserFiles,
        leaves: list[Leaf],
        loop: asyncio.AbstractEventLoop,
        submit: Callable[[Callable[[], None]], None],
        is_batched: bool,
    ) -> None:
        self._connection, self._files, self._loop = connection, files, loop
        self._submit, self._is_batched = submit, is_batched
        self._leaves = {leaf.name: leaf for leaf in leaves}
        self._missions: dict[int, Mission] = {}
        self._calls: dict[tuple[int, ...], Call] = {}
        self._lock = threading.RLock()
        self.has_used_loop = False

    def handle_command(self, kind: str, command: Any) -> None:
        with self._lock:
            if kind == "call":
                self._add_call(command)
            elif kind == "open":
                mission = self._missions.setdefault(command["mission"], Mission())
                mission.places, mission.routes = command["places"], command["routes"]
            elif kind == "close":
                self._missions.pop(command["mission"], None)
            elif call := self._calls.get(tuple(command["call"])):
                if kind == "reply":
                    self._loop.call_soon_threadsafe(call.handle_reply, command)
                elif kind == "cancel":
                    self._halt_call(call)

    def _add_call(self, command: dict[str, Any]) -> None:
        mission = self._missions[command["call"][0]]
        call = Call(self._connection, mission, self._leaves[command["leaf"]], command)
        self._calls[call.id] = call
        if predecessor := mission.halted_calls.get(call.node_key):
            predecessor.successors.append(call)
        else:
            self._start_call(call)

    def _start_call(self, call: Call) -> None:
        def create_task() -> None:
            call.task = self._loop.create_task(self._run_coroutine(call))

        if call.leaf.is_coroutine:
            self.has_used_loop = True
            self._loop.call_soon_threadsafe(create_task)
        else:
            self._submit(partial(self._run_function, call))

    def _halt_call(self, call: Call) -> None:
        def cancel_task() -> None:
            # Queued behind the task's first step, so that its `finally` blocks are entered.
            if call.task:
                self._loop.call_soon(call.task.cancel)

        call.is_halted = True
        predecessor = call.mission.halted_calls.setdefault(call.node_key, call)
        if call in predecessor.successors:
            predecessor.successors.remove(call)
            self._finish_call(call, "cancelled")
        elif call.leaf.is_coroutine:
            self._loop.call_soon_threadsafe(cancel_task)

    def _run_function(self, call: Call) -> None:
        self._begin_call(call)
        try:
            self._return_value(call, call.invoke_leaf())
        except BaseException as error:
            self._finish_call(call, self._convert_error(call, error))

    async def _run_coroutine(self, call: Call) -> None:
        self._begin_call(call)
        try:
            self._return_value(call, await call.invoke_leaf())
        except BaseException as error:
            self._finish_call(call, self._convert_error(call, error))

    def _begin_call(self, call: Call) -> None:
        log_prefix.set(call.leaf.name)
        # If the process dies, navtree repeats only the calls that lack this message.
        if not call.leaf.options.is_condition:
            self._connection.send("started", call.id)

    def _return_value(self, call: Call, value: Any) -> None:
        if isinstance(value, Failure):
            raise value
        is_success, outputs = call.leaf.convert_result(value)
        self._finish_call(call, {"returned": {"is_success": is_success, "outputs": outputs}})

    def _convert_error(self, call: Call, error: BaseException) -> Any:
        if isinstance(error, SystemExit):
            self._connection.log("warn", f"the leaf called sys.exit({error.code!r:.200})")
            os._exit(error.code & 0xFF if isinstance(error.code, int) else int(bool(error.code)))
        if isinstance(error, Failure):
            return {"failed": {"reason": str(error.reason), "message": error.message[:2000]}}
        if isinstance(error, asyncio.CancelledError) and call.is_halted:
            return "cancelled"
        file, line = self._files.locate_error(error) or locate(call.leaf.target)
        message = f"{format_error(error)} ({os.path.basename(file)}:{line})"
        details = traceback.TracebackException.from_exception(error)
        details.stack[:] = [it for it in details.stack if not it.filename.startswith("<navtree/")]
        text = "".join(details.format()).rstrip()[-MAX_TRACEBACK_LENGTH:]
        # No node waits for the result of a halted call.
        if call.is_halted:
            self._connection.log("warn", f"after its halt: {message}")
        return {"raised": {"message": message, "traceback": text}}

    def _finish_call(self, call: Call, outcome: Any) -> None:
        sys.stdout.flush()
        event = {"finished": {"call": call.id, "outcome": outcome}}
        self._connection.send("event", event, flush=not self._is_batched)
        with self._lock:
            call.is_finished = True
            del self._calls[call.id]
            if call.mission.halted_calls.get(call.node_key) is call:
                del call.mission.halted_calls[call.node_key]
                for successor in call.successors:
                    self._start_call(successor)
