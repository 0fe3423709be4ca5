"""Chooses the DDS discovery range of the tests and benchmarks."""

import os
import socket


def use_default_range_if_isolated() -> bool:
    """Selects ROS's default range if loopback is the only interface, and returns whether it is.

    Robots run with that range. With any other interface, it could discover a real robot.
    """
    is_isolated = [name for _, name in socket.if_nameindex()] == ["lo"]
    if is_isolated:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
        os.environ.pop("ROS_LOCALHOST_ONLY", None)
    return is_isolated
