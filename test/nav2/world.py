"""Reads the robot's ground truth from Gazebo and controls the world, through the `gz` command."""

import json
import math
import shutil
import subprocess
import uuid
from typing import NamedTuple

import pytest
from processes import TIMEOUT, Process, wait_until

requires_gazebo = pytest.mark.skipif(
    not shutil.which("gz"), reason="Gazebo is missing: ./dev gazebo installs it"
)
TARGET = (3.2, 0)


class Sample(NamedTuple):
    time: float
    position: tuple


class World:
    """Create it before Gazebo starts, as it sets GZ_PARTITION."""

    def __init__(self, harness):
        self.harness = harness
        harness.env["GZ_PARTITION"] = f"test_{uuid.uuid4().hex}"
        topic = "/world/rooms/dynamic_pose/info"
        self._echo = Process(harness, ["gz", "topic", "--echo", "--json-output", "--topic", topic])
        self._samples, self._read_offset = [], 0

    @property
    def samples(self):
        with self._echo.log_file.open("rb") as file:
            file.seek(self._read_offset)
            lines = [line for line in file if line.endswith(b"\n")]
        self._read_offset += sum(map(len, lines))
        for message in (json.loads(line) for line in lines if line.startswith(b"{")):
            stamp = message["header"]["stamp"]
            time = int(stamp.get("sec", 0)) + stamp.get("nsec", 0) / 1e9
            position = next(pose["position"] for pose in message["pose"] if pose["name"] == "robot")
            self._samples.append(Sample(time, (position.get("x", 0), position.get("y", 0))))
        return self._samples

    def wait_for_sample(self):
        return wait_until(lambda: self.samples, "Gazebo's poses")[-1]

    def wait_sim_seconds(self, seconds):
        """Waits for `seconds` of simulated time, and returns the latest sample."""
        time = self.wait_for_sample().time + seconds
        wait_until(
            lambda: self.wait_for_sample().time >= time, "Gazebo's time to pass", poll_interval=0.1
        )
        return self.wait_for_sample()

    def is_stationary(self):
        return math.dist(self.wait_for_sample().position, self.wait_sim_seconds(1).position) < 0.01

    def is_stationary_at_target(self):
        return self.is_stationary() and math.dist(self.wait_for_sample().position, TARGET) < 0.35

    def compute_min_distance_to(self, point):
        return min(math.dist(sample.position, point) for sample in self.samples)

    def send_control_request(self, request):
        types = ["--reqtype", "gz.msgs.WorldControl", "--reptype", "gz.msgs.Boolean"]
        command = ["gz", "service", "--service", "/world/rooms/control", *types]
        command += ["--timeout", str(1000 * TIMEOUT), "--req", request]
        assert "true" in subprocess.check_output(command, env=self.harness.env, text=True)
