"""Sets up the child process, imports the user's files, and serves navtree."""

import asyncio
import contextlib
import faulthandler
import fcntl
import io
import os
import random
import signal
import sys
from typing import BinaryIO

from ._connection import Connection, LogStream
from ._loader import LoadError, UserFiles
from ._schedulers import ThreadPool, VirtualTimeLoop, run_in_lockstep, run_in_real_time
from ._worker import Worker

NICENESS = 5


def run_process(reader: BinaryIO) -> None:
    """Standard input is the socket that `reader` reads, and standard output is the lifeline."""
    connection = Connection(reader, os.fdopen(os.dup(0), "wb", buffering=0))
    _bind_to_lifeline(os.dup(1))
    _redirect_streams(connection)
    commands = connection.read_messages()
    _, setup = next(commands)
    files, seed = UserFiles(setup["files"]), setup["seed"]
    loop = asyncio.new_event_loop() if seed is None else VirtualTimeLoop()
    asyncio.set_event_loop(loop)
    if seed is not None:
        random.seed(seed)
    try:
        leaves = files.load_leaves()
        if setup["describes"]:
            descriptions = list(map(files.describe_leaf, leaves))
            connection.send("leaves", [descriptions, files.compute_revision()])
            return
    except LoadError as error:
        connection.send("invalid", error.description)
        return
    connection.send("ready", None)
    if isinstance(loop, VirtualTimeLoop):
        worker = Worker(connection, files, leaves, loop, lambda job: job(), is_batched=True)
        run_in_lockstep(commands, worker, loop, connection)
    else:
        _lower_priority()
        worker = Worker(connection, files, leaves, loop, ThreadPool().submit, is_batched=False)
        run_in_real_time(commands, worker, loop)


def _bind_to_lifeline(descriptor: int) -> None:
    """Makes the kernel kill the process group when navtree's end of the socket `descriptor` closes.

    That needs no thread, so it works while a leaf holds the interpreter's lock.
    """
    fcntl.fcntl(descriptor, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        if not os.read(descriptor, 1):
            sys.exit("navtree has exited")


def _redirect_streams(connection: Connection) -> None:
    """navtree logs what native code and subprocesses write to standard error."""
    with open(os.devnull, "rb") as null:
        os.dup2(null.fileno(), 0)
    os.dup2(2, 1)
    faulthandler.enable(2)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(stream, "utf-8", "replace", write_through=True)  # type: ignore[type-var]
        for stream in (LogStream(connection, "info", 1), LogStream(connection, "warn", 2))
    )


def _lower_priority() -> None:
    """Lets navtree have the CPU and the memory first. Later threads inherit the niceness."""
    os.nice(NICENESS)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")
