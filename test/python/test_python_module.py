"""The public module, as a user's own tests see it."""

import asyncio
import dataclasses
import math
from datetime import timedelta

import navtree
import pytest
from navtree import Pose
from navtree.testing import FakeRobot


@navtree.action(timeout=60)
async def inspect_shelves(robot: navtree.Robot, shelves: list[Pose | str]) -> int:
    count = 0
    for shelf in shelves:
        await robot.navigate(shelf)
        await robot.sleep(timedelta(seconds=2))
        if await robot.check("IsLit"):
            count += (await robot.run("CountBoxes", side="left"))["count"]
    robot.log(count)
    return count


def test_a_leaf_runs_on_a_fake_robot():
    leaves = {"IsLit": lambda: robot.pose.x < 2, "CountBoxes": lambda side: {"count": len(side)}}
    robot = FakeRobot(places={"back": Pose(3, 0)}, leaves=leaves)
    assert asyncio.run(inspect_shelves(robot, [Pose(1, 0), "Back"])) == 4
    assert (robot.pose, robot.time, robot.log_messages) == (Pose(3, 0), 4, ["4"])
    assert robot.calls[:3] == [
        ("NavigateToWaypoint", {"goal": Pose(1, 0)}),
        ("IsLit", {}),
        ("CountBoxes", {"side": "left"}),
    ]


def test_check_raises_a_failure_that_has_a_reason():
    def fail():
        raise navtree.Failure("no camera", "server_lost")

    with pytest.raises(navtree.Failure, match="no camera"):
        asyncio.run(FakeRobot(leaves={"IsLit": fail}).check("IsLit"))


def test_a_robot_with_no_pose_fails_with_no_transform():
    with pytest.raises(navtree.Failure) as raised:
        _ = FakeRobot(None).pose
    assert raised.value.reason == "no_transform"


def test_a_pose_measures_only_within_its_frame():
    assert Pose(1, 1).distance_to(Pose(4, 5)) == 5
    assert Pose(1, 1).bearing_to(Pose(1, 2)) == math.pi / 2
    with pytest.raises(ValueError, match="different frames"):
        Pose(0, 0).distance_to(Pose(0, 0, frame="base_link"))
    with pytest.raises(ValueError, match="not finite"):
        Pose(math.nan, 0)


def test_replacing_a_field_keeps_or_sets_the_yaw():
    assert dataclasses.replace(Pose(1, 2), x=3) == Pose(3, 2)
    assert dataclasses.replace(Pose(1, 2), yaw=1) == Pose(1, 2, 1)
    assert dataclasses.replace(Pose(1, 2, 0), x=3) == Pose(3, 2, 0) != Pose(3, 2)
