import itertools
import os

import pytest
from ros_harness import RosHarness

# Each worker cycles through its own 12 domains, so a domain is reused long after its last test.
WORKER_INDEX = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
DOMAINS = itertools.cycle(range(1 + 12 * WORKER_INDEX, 13 + 12 * WORKER_INDEX))


@pytest.fixture
def harness(tmp_path):
    harness = RosHarness(tmp_path, next(DOMAINS))
    yield harness
    harness.close()
    harness.replay_recordings()
