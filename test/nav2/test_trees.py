"""Every shipped tree on real Nav2."""

import math
import time
from itertools import pairwise

import pytest
from processes import ROOT, TIMEOUT, wait_until
from stack import NAV2_PACKAGES, get_position, get_time, is_moving, require_packages
from std_msgs.msg import Bool, String

pytestmark = require_packages(*NAV2_PACKAGES)
GOAL_KEYS = ["target", "target_waypoint", "goal_position", "goals"]
PLACES = """
places: {safe_position: "-1;0;180deg"}
routes: {main_route: ["1;0", "2;1;0"], alternate_route: ["0;1", "2;1;0"]}
"""
PILLAR, OFF_THE_MAP = (1.5, -2.8), "50;0;0"


def start_shipped_tree(robot, name, goal, *ros_args, places=PLACES):
    return robot.start_navtree(
        ROOT / f"trees/{name}.xml",
        *ros_args,
        inputs=dict.fromkeys(GOAL_KEYS, goal),
        places_file=robot.harness.write_file("places.yaml", places),
    )


# staged.xml needs a gripper too, and has a test of its own.
@pytest.mark.parametrize(
    "name", sorted({file.stem for file in ROOT.glob("trees/*.xml")} - {"staged"})
)
def test_a_shipped_tree_arrives(robot, name):
    node = robot.harness.node
    button = node.create_publisher(Bool, "emergency_stop", 10)
    node.create_timer(0.2, lambda: button.publish(Bool(data=False)))
    assert start_shipped_tree(robot, name, "2;1;0").wait_for_exit() == 0
    assert robot.is_stationary_at(2, 1)
    assert abs(robot.read_yaw()) < 0.35


def test_the_staged_tree_stops_short_of_the_target_and_faces_it(robot):
    robot.harness.start_sim_robot("-r", "__ns:=/arm", publish_clock=False)
    gripper = "gripper_controller/gripper_cmd"
    assert (
        start_shipped_tree(
            robot, "staged", "0;2;0", "-r", f"{gripper}:=arm/{gripper}"
        ).wait_for_exit()
        == 0
    )
    assert robot.is_stationary_at(0, 1.2)
    x, y = robot.read_position()
    assert robot.read_yaw() == pytest.approx(math.atan2(2 - y, -x), abs=0.2)


def test_a_slow_direct_drive_times_out_and_the_detour_arrives(robot):
    robot.set_pose(0, 0, speed_limit=0.1)
    mission = start_shipped_tree(robot, "fallback", "2.5;0;0")
    mission.wait_for_log("ended CANCELED")
    robot.set_speed_limit(math.inf)
    assert 0.5 < robot.read_position()[0] < 1.5
    assert mission.wait_for_exit() == 0
    assert mission.log.index("timed_out") < mission.log.index("sent to /navigate_to_pose")
    assert robot.is_stationary_at(2.5, 0)


@pytest.mark.parametrize("name", ["fallback", "alternative"])
def test_a_blocked_direct_drive_falls_back_to_the_detour(robot, name):
    robot.set_pose(0.3, -2.8)
    mission = start_shipped_tree(robot, name, "2.7;-2.8")
    assert mission.wait_for_exit() == 0
    assert "blocked" in mission.log
    assert robot.is_stationary_at(2.7, -2.8)
    assert min(math.dist(get_position(sample), PILLAR) for sample in robot.samples) > 0.4


@pytest.mark.parametrize("leaf", ["NavigateDirect", "NavigateDetour"])
def test_a_timeout_stops_the_robot(robot, leaf):
    mission = robot.start_navtree(f'<Timeout msec="3s"><{leaf} goal="4;0;0"/></Timeout>')
    assert mission.wait_for_exit() == 1
    assert robot.is_stationary()
    motion_times = [get_time(sample) for sample in robot.samples if is_moving(sample)]
    assert 1 < motion_times[-1] - motion_times[0] < 4


def test_after_a_failure_the_robot_goes_to_its_safe_place(robot):
    mission = start_shipped_tree(robot, "safe_state", OFF_THE_MAP)
    assert mission.wait_for_exit() == 1
    assert "204" in mission.log
    assert robot.is_stationary_at(-1, 0)


def test_the_alternate_route_follows_a_main_route_that_fails(robot):
    places = PLACES.replace('"1;0"', f'"{OFF_THE_MAP}"')
    assert start_shipped_tree(robot, "chained", "0;0", places=places).wait_for_exit() == 0
    assert robot.is_stationary_at(2, 1)
    assert min(math.dist(get_position(sample), (0, 1)) for sample in robot.samples) < 0.75


def test_the_robot_is_stationary_during_an_escalation_and_resumes_on_retry(robot):
    robot.set_pose(0, 0, speed_limit=0.06)
    decision = robot.harness.node.create_publisher(String, "navtree/decision", 1)
    mission = start_shipped_tree(robot, "escalation", "3;0;0")
    wait_until(lambda: "Escalate started" in mission.log, "the escalation", 30 + TIMEOUT)
    robot.wait_until_stopped()
    assert robot.is_stationary()
    robot.set_speed_limit(math.inf)
    time.sleep(0.3)
    decision.publish(String(data="retry"))
    assert mission.wait_for_exit() == 0
    assert robot.is_stationary_at(3, 0)


def test_wait_and_retry_waits_clears_and_arrives(robot):
    tree = """<Fallback>
        <Timeout msec="2s"><NavigateDirect goal="2.5;0;0"/></Timeout>
        <WaitAndRetry duration="2s"/>
    </Fallback>"""
    clear_count = robot.nav2.log.count("clear entirely")
    assert robot.start_navtree(tree).wait_for_exit() == 0
    assert robot.is_stationary_at(2.5, 0)
    assert robot.nav2.log.count("clear entirely") >= clear_count + 2
    motion_times = [get_time(sample) for sample in robot.samples if is_moving(sample)]
    assert max(later - earlier for earlier, later in pairwise(motion_times)) > 2


def test_nav2s_behaviours_move_the_robot_as_requested(robot):
    tree = """<Sequence>
        <DriveOnHeading dist_to_travel="1" speed="0.4"/><Spin spin_dist="-1.57"/>
        <Wait wait_duration="0.5"/><BackUp backup_dist="0.6" backup_speed="0.3"/>
    </Sequence>"""
    assert robot.start_navtree(tree).wait_for_exit() == 0
    assert robot.is_stationary_at(1, 0.6)
