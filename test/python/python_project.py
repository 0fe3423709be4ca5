"""Runs the `navtree` program on a tree and a file of leaves, with this interpreter."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass

IMPORTS = "import asyncio, dataclasses, enum, os, random, sys, time, typing, navtree\n"
PLACES = "places: {dock: 0;0;0, near: 1;0, far: 4;0}\nroutes: {tour: [near, far]}\n"


@dataclass
class SimulatedRun:
    exit_code: int
    timeline: list[dict]
    summary: dict

    @property
    def log(self):
        return "\n".join(entry["text"] for entry in self.timeline)

    def find_times(self, text):
        return [entry["seconds"] for entry in self.timeline if text in entry["text"]]

    def list_prints(self, leaf):
        texts = (entry["text"] for entry in self.timeline)
        return [text.removeprefix(f"{leaf}: ") for text in texts if text.startswith(f"{leaf}: ")]

    def count_drives(self):
        return len(self.find_times("sent to navigate_to_pose"))


class Project:
    """Line 1 of leaves.py is `IMPORTS`, so a source's first line is line 2."""

    def __init__(self, directory):
        self.directory = directory
        self.write_file("places.yaml", PLACES)
        self.write_file("empty.yaml", "{}")

    def write_file(self, name, text):
        (self.directory / name).write_text(textwrap.dedent(text).removeprefix("\n"))

    def write_leaves(self, source):
        self.write_file("leaves.py", IMPORTS + textwrap.dedent(source).removeprefix("\n"))

    def run_navtree(self, *arguments, **options):
        return subprocess.run(
            ["navtree", *arguments],
            cwd=self.directory,
            capture_output=True,
            text=True,
            check=False,
            timeout=120,
            **options,
        )

    def run_with_leaves(self, command, *arguments):
        flags = ["--nodes", "leaves.py", "--python", sys.executable]
        return self.run_navtree(command, *flags, *arguments)

    def run_on_tree(self, command, tree, *arguments):
        self.write_file("tree.xml", tree)
        return self.run_with_leaves(command, "tree.xml", "--places", "places.yaml", *arguments)

    def simulate(self, tree, *arguments, exit_code=0):
        result = self.run_on_tree("sim", tree, "--scenario", "empty.yaml", "--json", *arguments)
        assert result.returncode == exit_code, result.stdout[-5000:] + result.stderr
        report = json.loads(result.stdout)
        return SimulatedRun(result.returncode, report["timeline"], report["run"])
