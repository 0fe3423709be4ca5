"""Servers that run in the test's own node, so that the test controls them directly."""

from lifecycle_msgs.msg import State, TransitionEvent
from lifecycle_msgs.srv import GetState
from rclpy.action import ActionServer, CancelResponse, GoalResponse


class LocalLifecycle:
    """The state of a managed node. It starts active."""

    def __init__(self, node, publishes_events):
        self.is_active = True
        self.request_count = 0
        self.publisher = None
        if publishes_events:
            self.publisher = node.create_publisher(TransitionEvent, "~/transition_event", 10)
        node.create_service(GetState, "~/get_state", self.handle_get_state)

    def get_state(self):
        active, inactive = State.PRIMARY_STATE_ACTIVE, State.PRIMARY_STATE_INACTIVE
        return State(id=active if self.is_active else inactive)

    def set_active(self, is_active):
        self.is_active = is_active
        if self.publisher:
            self.publisher.publish(TransitionEvent(goal_state=self.get_state()))

    def handle_get_state(self, _, response):
        self.request_count += 1
        response.current_state = self.get_state()
        return response


class LocalActionServer:
    """Accepts every goal. With `runs_until_cancel` false, each succeeds immediately."""

    def __init__(self, node, action_type, name, runs_until_cancel=False):
        self.action_type, self.runs_until_cancel = action_type, runs_until_cancel
        self.goal_handles = []
        self.server = ActionServer(
            node,
            action_type,
            name,
            self.execute_goal,
            goal_callback=lambda _: GoalResponse.ACCEPT,
            handle_accepted_callback=self.handle_accepted,
            cancel_callback=self.handle_cancel,
        )

    def handle_accepted(self, handle):
        self.goal_handles.append(handle)
        if not self.runs_until_cancel:
            handle.execute()

    def handle_cancel(self, handle):
        # The executor runs this task after the goal has become CANCELING.
        self.server.notify_execute(handle, None)
        return CancelResponse.ACCEPT

    def execute_goal(self, handle):
        if handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.succeed()
        return self.action_type.Result()
