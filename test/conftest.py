import os

import pytest
from discovery import use_default_range_if_isolated


def pytest_configure():
    discovery_range = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
    if not use_default_range_if_isolated() and discovery_range != "LOCALHOST":
        raise pytest.UsageError(
            f"ROS_AUTOMATIC_DISCOVERY_RANGE is {discovery_range}, expected LOCALHOST: "
            "these tests would drive any robot that they discover. Use ./dev test"
        )
