"""The first code of the child process. It imports the package `navtree` from standard input.

It must parse on any Python 3, so that an old interpreter gets a clear error.
"""

import importlib
import importlib.machinery
import json
import os
import sys

MIN_VERSION = (3, 10)


class EmbeddedImporter:
    """Imports modules from `sources`, which maps a path such as `navtree/_pose.py` to its text."""

    def __init__(self, sources: "dict[str, str]") -> None:
        self.sources = sources

    def find_spec(self, name: str, *_: object) -> "importlib.machinery.ModuleSpec | None":
        is_package = name == "navtree"
        path = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
        if path not in self.sources:
            return None
        return importlib.machinery.ModuleSpec(name, self, origin=path, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, _spec: object) -> None:
        return None

    def exec_module(self, module: "type(sys)") -> None:  # type: ignore[valid-type]
        path = module.__spec__.origin
        exec(compile(self.sources[path], "<" + path + ">", "exec"), module.__dict__)


if sys.version_info < MIN_VERSION:
    sys.exit("Python " + sys.version.split()[0] + " is too old; expected 3.10 or later")
# `python -c` would let a file in the working directory shadow the standard library.
sys.path[:] = [entry for entry in sys.path if entry]
commands = os.fdopen(os.dup(0), "rb")
sys.meta_path.insert(0, EmbeddedImporter(json.loads(commands.readline())))
importlib.import_module("navtree._process").run_process(commands)
