"""The socket to navtree, which carries one JSON object per line, and the log."""

import io
import json
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, BinaryIO

from ._robot import LogLevel
from ._values import decode_object

MAX_MESSAGE_BYTES = 1 << 20
MAX_LOG_LINE_LENGTH = 2000

log_prefix: ContextVar[str] = ContextVar("log_prefix", default="python")
"""The node type whose code is running."""


class Connection:
    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self._reader, self._writer = reader, writer
        # A finalizer or a signal handler may print while its thread holds the lock.
        self._lock = threading.RLock()
        self._unsent: list[bytes] = []
        self._decode = json.JSONDecoder(object_hook=decode_object).decode
        self._encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

    def read_messages(self) -> Iterator[tuple[str, Any]]:
        """Yields the kind and the body of each message, until navtree closes the socket."""
        for line in self._reader:
            yield from self._decode(line.decode()).items()

    def send(self, kind: str, body: Any, *, flush: bool = True) -> None:
        """Raises `ValueError`, and sends nothing, if the message exceeds the size limit."""
        line = self._encode({kind: body}).encode(errors="replace") + b"\n"
        if len(line) > MAX_MESSAGE_BYTES:
            raise ValueError(f"the values take {len(line)} bytes; the limit is {MAX_MESSAGE_BYTES}")
        with self._lock:
            self._unsent.append(line)
            if flush:
                lines, self._unsent = self._unsent, []
                data = b"".join(lines)
                # A signal may end a long write early.
                while data:
                    data = data[self._writer.write(data) :]

    def log(self, level: LogLevel, message: str) -> None:
        self.send("log", [level, f"{log_prefix.get()}: {message[:MAX_LOG_LINE_LENGTH]}"])


class LogStream(io.RawIOBase):
    """Replaces the standard stream `descriptor`, and logs each line that is written to it."""

    def __init__(self, connection: Connection, level: LogLevel, descriptor: int) -> None:
        self._connection, self._level, self._descriptor = connection, level, descriptor
        self._thread_state = threading.local()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        *lines, rest = (getattr(self._thread_state, "rest", b"") + bytes(data)).split(b"\n")
        if len(rest) > MAX_LOG_LINE_LENGTH:
            lines, rest = [*lines, rest], b""
        self._thread_state.rest = rest
        for line in lines:
            self._connection.log(self._level, line.decode(errors="replace"))
        return len(data)

    def flush(self) -> None:
        if getattr(self._thread_state, "rest", b""):
            self.write(b"\n")
