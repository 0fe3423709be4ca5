"""Runs the worker in real time for a robot, or in lockstep with a simulation."""

import asyncio
import math
import queue
import selectors
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ._connection import Connection
from ._worker import Worker

Job = Callable[[], None]
Commands = Iterator[tuple[str, Any]]


class ThreadPool:
    """Gives each job a thread at once, so that a blocked leaf delays no other.

    Its threads are daemons, unlike those of `ThreadPoolExecutor`, so they never delay the exit.
    """

    def __init__(self) -> None:
        self._idle_queues: list[queue.SimpleQueue[Job]] = []

    def submit(self, job: Job) -> None:
        try:
            jobs = self._idle_queues.pop()
        except IndexError:
            jobs = queue.SimpleQueue()
            threading.Thread(target=self._run_jobs, args=(jobs,), daemon=True).start()
        jobs.put(job)

    def _run_jobs(self, jobs: "queue.SimpleQueue[Job]") -> None:
        while True:
            jobs.get()()
            self._idle_queues.append(jobs)


def run_in_real_time(commands: Commands, worker: Worker, loop: asyncio.AbstractEventLoop) -> None:
    """Reads commands on a thread of their own, so that a blocked coroutine delays no condition."""

    def handle_commands() -> None:
        try:
            for command in commands:
                worker.handle_command(*command)
        finally:
            loop.call_soon_threadsafe(loop.stop)

    threading.Thread(target=handle_commands, daemon=True).start()
    loop.run_forever()


class IdleSelector(selectors.DefaultSelector):
    """Calls `on_idle` with its timeout, instead of waiting."""

    def __init__(self, on_idle: Callable[[float | None], None]) -> None:
        super().__init__()
        self._on_idle = on_idle

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        events = super().select(0)
        if not events and timeout != 0:
            self._on_idle(timeout)
        return events


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    """An event loop on the simulation's time, which stops when it has nothing to run."""

    def __init__(self) -> None:
        self.now_nanos = 0
        self.wake_nanos: int | None = None
        super().__init__(IdleSelector(self._handle_idle))

    def time(self) -> float:
        return self.now_nanos / 1e9

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        """Runs `func` at once: another thread would race with the simulation."""
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def _handle_idle(self, timeout: float | None) -> None:
        self.wake_nanos = None if timeout is None else self.now_nanos + math.ceil(timeout * 1e9) + 1
        self.stop()


def run_in_lockstep(
    commands: Commands, worker: Worker, loop: VirtualTimeLoop, connection: Connection
) -> None:
    """Runs all that is due at each `advance`, on this thread, and then reports `idle`."""
    for kind, command in commands:
        if kind != "advance":
            worker.handle_command(kind, command)
            continue
        loop.now_nanos = command
        if worker.has_used_loop:
            loop.run_forever()
        connection.send("idle", loop.wake_nanos)
