"""The leaves in Python of the property test. Several misbehave."""

import asyncio
import contextlib
import os
import random

import navtree


@navtree.action
async def python_drive(robot: navtree.Robot, goal: navtree.Pose) -> None:
    await robot.navigate(goal)


@navtree.action
async def python_drive_ignoring_halt(robot: navtree.Robot, goal: navtree.Pose) -> None:
    while True:
        with contextlib.suppress(asyncio.CancelledError, navtree.Failure):
            await asyncio.shield(robot.navigate(goal))
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(0.3)


@navtree.action
async def python_drive_and_withdraw(robot: navtree.Robot, goal: navtree.Pose) -> bool:
    drive = asyncio.ensure_future(robot.navigate(goal))
    await robot.sleep(random.random())
    drive.cancel()
    await robot.sleep(random.random())
    return random.random() < 0.5


@navtree.action
async def python_drive_and_exit(robot: navtree.Robot, goal: navtree.Pose) -> None:
    await asyncio.wait([asyncio.ensure_future(robot.navigate(goal))], timeout=3 * random.random())
    await asyncio.sleep(0.5)
    os._exit(1)


@navtree.action
async def python_task(robot: navtree.Robot, action: str) -> None:
    match action:
        case "spin":
            await robot.run("Spin", spin_dist=1.2)
        case "backup":
            await robot.run("BackUp", backup_dist=0.2, backup_speed=0.2)
        case "wait":
            await robot.run("Wait", wait_duration=0.6)
        case "sweep":
            await robot.run("Sweep")
        case "lift":
            await robot.run("Lift")


@navtree.condition
def python_is_true() -> bool:
    return True


@navtree.condition
def python_is_mostly_true() -> bool:
    return random.random() < 0.9


@navtree.action
def python_fail() -> None:
    raise navtree.Failure("as requested")


@navtree.action
async def python_wait() -> None:
    await asyncio.Event().wait()
