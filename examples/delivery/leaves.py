"""The example's leaves that need logic."""

import navtree


@navtree.action  # <PickCharger chargers="a|b|c" result="{charger}"/>
def pick_charger(robot: navtree.Robot, chargers: list[navtree.Pose]) -> navtree.Pose:
    """The nearest charger."""
    return min(chargers, key=robot.pose.distance_to)
