"""Packages navtree's built programs as a .deb for the ROS distribution that is sourced.

Cargo.toml gives the programs and the shared directories, and package.xml the dependencies, so the
package has the same layout as a colcon installation. Prints the path of the .deb.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = "navtree"


def run_command(*command: str | Path, directory: Path = ROOT) -> str:
    """Returns the standard output of `command`. Exits with its standard error if it fails."""
    if not shutil.which(command[0]):
        sys.exit(f"{command[0]} is missing: packaging needs cargo, dpkg-dev and binutils")
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stderr}{command[0]} exited with {result.returncode}")
    return result.stdout.strip()


def read_cargo_package() -> Any:
    metadata = run_command("cargo", "metadata", "--no-deps", "--format-version", "1")
    return json.loads(metadata)["packages"][0]


def format_debian_name(distribution: str, ros_package: str) -> str:
    return f"ros-{distribution}-{ros_package.replace('_', '-')}"


def install_programs(cargo_package: Any, program_directory: Path, prefix: Path) -> list[Path]:
    """Installs the programs where `ros2 run` looks for them, and returns their paths."""
    names = [target["name"] for target in cargo_package["targets"] if "bin" in target["kind"]]
    programs = [prefix / "lib" / PACKAGE / name for name in names]
    for program in programs:
        run_command("install", "-D", "--strip", program_directory / program.name, program)
    (prefix / "bin").mkdir()
    (prefix / "bin" / PACKAGE).symlink_to(Path("../lib", PACKAGE, PACKAGE))
    return programs


def install_share_files(cargo_package: Any, prefix: Path) -> None:
    share = prefix / "share" / PACKAGE
    for name in cargo_package["metadata"]["ros"]["install_to_share"]:
        shutil.copytree(ROOT / name, share / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "package.xml", "LICENSE":
        shutil.copy(ROOT / name, share)
    marker = prefix / "share/ament_index/resource_index/packages" / PACKAGE
    marker.parent.mkdir(parents=True)
    marker.touch()


def list_ros_dependencies(manifest: ElementTree.Element, distribution: str) -> list[str]:
    """Returns the run-time dependencies, except the conditional ones, which a robot can omit."""
    return [
        format_debian_name(distribution, element.text or "")
        for element in manifest
        if element.tag in ("depend", "exec_depend") and "condition" not in element.attrib
    ]


def list_system_dependencies(programs: list[Path], work_directory: Path) -> list[str]:
    """Returns the versions of libc and libgcc that `programs` need."""
    # dpkg-shlibdeps runs only in a source package. It skips ROS's libraries, which have no version.
    (work_directory / "debian").mkdir()
    (work_directory / "debian/control").touch()
    output = run_command(
        "dpkg-shlibdeps", "-O", "--ignore-missing-info", *programs, directory=work_directory
    )
    return output.removeprefix("shlibs:Depends=").split(", ")


def build_deb(distribution: str, program_directory: Path, output_directory: Path) -> Path:
    cargo_package = read_cargo_package()
    manifest = ElementTree.parse(ROOT / "package.xml").getroot()
    (maintainer, *_) = manifest.findall("maintainer")
    with tempfile.TemporaryDirectory() as work_directory:
        package_root = Path(work_directory, "root")
        prefix = package_root / "opt/ros" / distribution
        programs = install_programs(cargo_package, program_directory, prefix)
        install_share_files(cargo_package, prefix)
        dependencies = list_system_dependencies(programs, Path(work_directory))
        dependencies += list_ros_dependencies(manifest, distribution)
        fields = {
            "Package": format_debian_name(distribution, PACKAGE),
            # In Debian's ordering, `~` marks a pre-release.
            "Version": cargo_package["version"].replace("-", "~"),
            "Architecture": run_command("dpkg", "--print-architecture"),
            "Maintainer": f"{maintainer.text} <{maintainer.get('email')}>",
            "Installed-Size": run_command("du", "-sk", package_root).split()[0],
            "Depends": ", ".join(dependencies),
            "Section": "misc",
            "Priority": "optional",
            "Description": cargo_package["description"],
        }
        (package_root / "DEBIAN").mkdir()
        (package_root / "DEBIAN/control").write_text(
            "".join(f"{name}: {value}\n" for name, value in fields.items())
        )
        # The modes must depend neither on the umask nor on the checkout.
        run_command("chmod", "-R", "u=rwX,go=rX,a-s", package_root)
        output_directory.mkdir(parents=True, exist_ok=True)
        deb = output_directory / "{Package}_{Version}_{Architecture}.deb".format_map(fields)
        run_command("dpkg-deb", "--root-owner-group", "--build", package_root, deb)
    return deb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program_directory", type=Path, help="such as target/release")
    parser.add_argument("output_directory", type=Path)
    arguments = parser.parse_args()
    distribution = os.environ.get("ROS_DISTRO") or sys.exit("ROS_DISTRO is not set: source a ROS")
    directories = arguments.program_directory.resolve(), arguments.output_directory.resolve()
    print(build_deb(distribution, *directories))


if __name__ == "__main__":
    main()
