"""Imports the user's files, and finds their leaves."""

import hashlib
import importlib.util
import linecache
import os
import sys
import traceback
from types import FunctionType, ModuleType
from typing import Any

from ._decorators import OPTIONS_ATTRIBUTE
from ._leaf import Leaf, locate


class LoadError(Exception):
    """An error in a user's file."""

    def __init__(self, file: str, line: int, message: str) -> None:
        super().__init__(message)
        self.description = {"file": file, "line": line, "message": message}


class UserFiles:
    """`files` has the absolute `path` and the `text` of each file that declares leaves."""

    def __init__(self, files: list[dict[str, str]]) -> None:
        self.texts = {file["path"]: file["text"] for file in files}
        self.directories = list(dict.fromkeys(map(os.path.dirname, self.texts)))

    def is_user_file(self, path: str) -> bool:
        """Returns whether `path` is beside or below a given file, and not an installed package."""
        is_below = any(path.startswith(os.path.join(it, "")) for it in self.directories)
        is_installed = "-packages/" in path or path.startswith(os.path.dirname(os.__file__))
        return path in self.texts or (is_below and not is_installed)

    def load_leaves(self) -> list[Leaf]:
        """Imports the files. Raises `LoadError` if one is invalid."""
        sys.path[:0] = self.directories
        leaves: dict[int, Leaf] = {}
        for path in self.texts:
            module = self._import_file(path)
            targets = [it for it in list(vars(module).values()) if _is_leaf(it)]
            if not targets:
                message = "the file has no `@navtree.action` or `@navtree.condition` at top level"
                raise LoadError(path, 1, message)
            leaves |= {id(target): _create_leaf(target) for target in targets}
        return list(leaves.values())

    def describe_leaf(self, leaf: Leaf) -> dict[str, Any]:
        try:
            return leaf.describe(self.is_user_file)
        except TypeError as error:
            raise LoadError(*locate(leaf.target), f"{leaf.target.__name__}: {error}") from None

    def compute_revision(self) -> str:
        """Returns a digest of the user's imported files, so that a reload notices an edit."""
        paths = (vars(it).get("__file__") for it in sys.modules.values() if type(it) is ModuleType)
        user_paths = sorted(it for it in paths if it and self.is_user_file(it))
        lines = [line for path in user_paths for line in linecache.getlines(path)]
        return hashlib.sha256("".join(lines).encode(errors="replace")).hexdigest()[:16]

    def locate_error(self, error: BaseException) -> tuple[str, int] | None:
        """Returns the innermost line of the user's files in the traceback of `error`."""
        if isinstance(error, SyntaxError) and self.is_user_file(error.filename or ""):
            return error.filename or "", error.lineno or 1
        frames = traceback.walk_tb(error.__traceback__)
        locations = [(frame.f_code.co_filename, line) for frame, line in frames]
        return next((it for it in reversed(locations) if self.is_user_file(it[0])), None)

    def _import_file(self, path: str) -> ModuleType:
        """Runs the text that navtree has read, since the file may have changed since."""
        name = os.path.basename(path).rsplit(".", 1)[0].replace(".", "_")
        if getattr(sys.modules.get(name), "__file__", None) == path:
            return sys.modules[name]
        while name in sys.modules:
            name += "_"
        text = self.texts[path]
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        linecache.cache[path] = (len(text), None, [line + "\n" for line in lines], path)
        module = sys.modules[name] = ModuleType(name)
        module.__file__, module.__spec__ = path, importlib.util.spec_from_loader(name, None)
        try:
            exec(compile(text, path, "exec"), vars(module))
        except BaseException as error:
            location = self.locate_error(error) or (path, 1)
            raise LoadError(*location, format_error(error)) from None
        return module


def format_error(error: BaseException) -> str:
    """Returns the type and the message of `error`, on one line."""
    try:
        message = error.msg if isinstance(error, SyntaxError) else str(error)
    except Exception:
        message = ""
    return f"{type(error).__name__}: {' '.join(message.split()):.500}".removesuffix(": ")


def _is_leaf(value: Any) -> bool:
    # A subclass of a leaf is no leaf, and a proxy may have every attribute.
    is_wrapper = callable(value) and "__wrapped__" in getattr(value, "__dict__", ())
    is_definition = isinstance(value, FunctionType | type) or is_wrapper
    return is_definition and OPTIONS_ATTRIBUTE in vars(value)


def _create_leaf(target: Any) -> Leaf:
    try:
        return Leaf(target, vars(target)[OPTIONS_ATTRIBUTE])
    except Exception as error:
        message = str(error) if isinstance(error, TypeError) else format_error(error)
        raise LoadError(*locate(target), f"{target.__name__}: {message}") from None
