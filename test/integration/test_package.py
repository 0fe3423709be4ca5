"""The .deb, built from the programs under test and unpacked outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from processes import ROOT

pytestmark = [
    pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed"),
    pytest.mark.xdist_group("package"),
]
DISTRIBUTION = os.environ["ROS_DISTRO"]
LEAVES = """
import navtree

@navtree.action
async def drive_ahead(robot: navtree.Robot) -> None:
    await robot.navigate(navtree.Pose(robot.pose.x + 1, robot.pose.y))
"""


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    program_directory = Path(shutil.which("navtree_node")).parent
    return subprocess.check_output(
        [
            sys.executable,
            ROOT / "tools/build_deb.py",
            program_directory,
            tmp_path_factory.mktemp("deb"),
        ],
        env=os.environ | {"DPKG_DEB_COMPRESSOR_TYPE": "none"},
        text=True,
    ).strip()


def test_the_package_depends_on_interfaces_and_on_no_simulator_server_or_build_tool(deb):
    field = subprocess.check_output(["dpkg-deb", "--field", deb, "Depends"], text=True)
    names = {entry.split()[0].removeprefix(f"ros-{DISTRIBUTION}-") for entry in field.split(",")}
    assert {"libc6", "rcl", "tf2-msgs", "rosidl-typesupport-introspection-c"} <= names
    assert {name for name in names if name.startswith("nav2-")} == {"nav2-msgs"}
    assert not [name for name in names if "gz" in name or "clang" in name or "cargo" in name]


def test_the_unpacked_package_runs_a_mission_with_its_guard_and_a_python_leaf(harness, deb):
    subprocess.run(["dpkg-deb", "--extract", deb, harness.directory], check=True)
    prefix = harness.directory / "opt/ros" / DISTRIBUTION
    harness.env["PATH"] = f"{prefix}/lib/navtree:/usr/bin:/bin"
    harness.env["AMENT_PREFIX_PATH"] = f"{prefix}:{harness.env['AMENT_PREFIX_PATH']}"
    assert (prefix / "share/ament_index/resource_index/packages/navtree").is_file()
    subprocess.run(
        [prefix / "bin/navtree", "check", prefix / "share/navtree/trees/fallback.xml"], check=True
    )
    robot = harness.start_sim_robot()
    leaves = harness.write_file("leaves.py", LEAVES)
    run = harness.start_navtree(
        "<DriveAhead/>", nodes_file=leaves, python_executable=sys.executable
    )
    assert Path(f"/proc/{run.wait_for_guard()}/exe").samefile(prefix / "lib/navtree/navtree_node")
    assert run.wait_for_exit() == 0
    assert "navigate_to_pose succeeds" in robot.log
    assert os.access(prefix / "share/navtree/deploy/entrypoint.sh", os.X_OK)
