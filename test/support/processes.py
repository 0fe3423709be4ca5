"""Starts and monitors the processes of the tests and benchmarks. It does not import rclpy."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).parents[2]
# In seconds, and long enough for a loaded machine. Only a failure waits this long.
TIMEOUT = 40

Value = TypeVar("Value")


def wait_until(
    condition: Callable[[], Value | None],
    description: str,
    timeout: float = TIMEOUT,
    poll_interval: float = 0.02,
) -> Value:
    """Polls `condition` and returns its first true value. `description` names what is awaited."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out after {timeout:g} s waiting for {description}")
        time.sleep(poll_interval)
    return value


class ProcessHarness:
    """A set of processes with their own directory, DDS domain and ROS_HOME."""

    def __init__(self, directory: Path, domain: int) -> None:
        self.directory, self.domain = directory, domain
        self.env = os.environ | {"ROS_DOMAIN_ID": str(domain), "ROS_HOME": str(directory / "ros")}
        self.processes: list[Process] = []

    def write_file(self, name: str, content: str) -> str:
        """Writes a file in the harness's directory, and returns its relative path, `name`."""
        (self.directory / name).write_text(content)
        return name


class Process:
    """A child process that runs in the directory of `harness`, and logs to a file there."""

    def __init__(
        self, harness: ProcessHarness, command: Sequence[str | Path], **popen_options: Any
    ) -> None:
        self.log_file = harness.directory / f"{len(harness.processes)}.log"
        options: dict[str, Any] = {"env": harness.env, "cwd": harness.directory} | popen_options
        with self.log_file.open("w") as output:
            self.popen = subprocess.Popen(command, stdout=output, stderr=output, **options)
        self.pid = self.popen.pid
        harness.processes.append(self)

    @property
    def log(self) -> str:
        """The standard output and error so far."""
        return self.log_file.read_text()

    @property
    def has_guard_intervened(self) -> bool:
        """Whether this executor's guard has logged an intervention."""
        return "[navtree_guard]: the executor " in self.log

    def send_signal(self, signal_number: int) -> None:
        self.popen.send_signal(signal_number)

    def wait_for_log(self, text: str, count: int = 1) -> None:
        wait_until(lambda: self.log.count(text) >= count, f"{text!r} in the log")

    def wait_for_exit(self, timeout: float = TIMEOUT) -> int:
        """Returns the exit code."""
        return self.popen.wait(timeout)

    def wait_for_guard(self) -> int:
        """Returns the process id of this executor's guard."""
        return wait_until(lambda: list(filter(is_guard, list_children(self.pid))), "a guard")[0]

    def wait_for_view_url(self) -> str:
        """Returns the URL of this executor's live view."""
        return wait_until(lambda: re.search(r"live view: (\S+)", self.log), "the live view")[1]

    def kill(self) -> None:
        """Kills the process and its children, which include an executor's guard."""
        if self.popen.poll() is None:
            self.send_signal(signal.SIGSTOP)
            for child in list_children(self.pid):
                os.kill(child, signal.SIGKILL)
            self.popen.kill()
            self.popen.wait()


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def is_guard(pid: int) -> bool:
    try:
        return b"guard" in Path(f"/proc/{pid}/cmdline").read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return False


def list_children(pid: int) -> list[int]:
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in files for child in file.read_text().split()]


def find_processes_with_variable(variable: str, value: str) -> Iterator[int]:
    """Yields the id of each process whose environment sets `variable` to `value`."""
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if f"{variable}={value}".encode() in environment.read_bytes().split(b"\0"):
                yield int(environment.parent.name)


def read_status_kib(pid: int, field: str) -> int:
    """Returns a memory `field` of /proc/`pid`/status, such as RssAnon."""
    tokens = Path(f"/proc/{pid}/status").read_text().split()
    return int(tokens[tokens.index(f"{field}:") + 1])
