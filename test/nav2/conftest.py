import itertools

import pytest
from ros_harness import RosHarness
from stack import Robot

# Disjoint from the domains of test/integration, which runs at the same time.
DOMAINS = itertools.cycle(range(60, 80))


def open_harness(tmp_path_factory):
    harness = RosHarness(tmp_path_factory.mktemp("harness"), next(DOMAINS))
    yield harness
    harness.close()
    harness.replay_recordings()


harness = pytest.fixture(open_harness, name="harness")
shared_harness = pytest.fixture(open_harness, name="shared_harness", scope="module")


@pytest.fixture(scope="module")
def shared_robot(shared_harness):
    return Robot(shared_harness).wait_for_nav2()


@pytest.fixture
def robot(shared_robot):
    """Yields the module's robot at the origin, then terminates the processes the test started."""
    processes = shared_robot.harness.processes
    initial_count = len(processes)
    shared_robot.set_pose(0, 0)
    yield shared_robot
    for process in processes[initial_count:]:
        process.popen.terminate()
        process.wait_for_exit()
        print(process.log)
