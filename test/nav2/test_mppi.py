"""NavigateDirect with MPPI, Nav2's default controller."""

import math

import pytest
from stack import NAV2_PACKAGES, TEST_DIRECTORY, Robot, get_position, require_packages

pytestmark = require_packages(*NAV2_PACKAGES, "nav2_mppi_controller")


@pytest.fixture(scope="module")
def shared_robot(shared_harness):
    return Robot(shared_harness, nav2_params_file=TEST_DIRECTORY / "mppi.yaml").wait_for_nav2()


@pytest.mark.parametrize("first_yaw", [0, 3], ids=["facing the goal", "facing away"])
def test_the_straight_line_is_driven(robot, first_yaw):
    robot.set_pose(0, 0, first_yaw)
    assert robot.start_navtree('<NavigateDirect goal="3;0;90deg"/>').wait_for_exit(90) == 0
    assert "Optimizer reset" in robot.nav2.log
    assert robot.is_stationary_at(3, 0)
    assert robot.read_yaw() == pytest.approx(math.pi / 2, abs=0.35)
    assert max(abs(get_position(sample)[1]) for sample in robot.samples) < 0.5


def test_a_timeout_stops_the_robot(robot):
    mission = robot.start_navtree('<Timeout msec="4s"><NavigateDirect goal="4;0;0"/></Timeout>')
    assert mission.wait_for_exit() == 1
    assert robot.is_stationary()
    assert 0.1 < robot.read_position()[0] < 2.5
