"""Behaviour-tree leaves in Python, for navtree.

```python
import navtree

@navtree.action  # <PickCharger chargers="a|b|c" result="{charger}"/>
def pick_charger(robot: navtree.Robot, chargers: list[navtree.Pose]) -> navtree.Pose:
    return min(chargers, key=robot.pose.distance_to)
```

The decorators return their argument, so a test calls a leaf as it is, with a
`navtree.testing.FakeRobot`.
"""

from ._decorators import action, condition
from ._pose import Pose
from ._robot import Failure, Robot

__all__ = ["Failure", "Pose", "Robot", "action", "condition"]
