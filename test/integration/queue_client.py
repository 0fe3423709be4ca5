"""An rclpy client of the mission queue's topics."""

import json
import time

from processes import wait_until
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

STATUS_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
RETRY_INTERVAL = 1


class QueueClient:
    def __init__(self, harness):
        self.statuses = {}
        topic = "navtree/mission_status"
        harness.node.create_subscription(String, topic, self.handle_status, STATUS_QOS)
        self.publishers = {
            topic: harness.node.create_publisher(String, f"navtree/{topic}", 100)
            for topic in ("submit", "cancel_mission")
        }

    def handle_status(self, message):
        status = json.loads(message.data)
        self.statuses.setdefault(status["id"], []).append(status)

    def list_statuses(self, mission_id):
        return self.statuses.get(mission_id, [])[:]

    def publish(self, topic, text):
        self.publishers[topic].publish(String(data=text))

    def send_request(self, topic, text, mission_id):
        """Repeats a request, as discovery may lose it, and returns the next status."""
        count, retry_time = len(self.list_statuses(mission_id)), 0

        def poll_answer():
            nonlocal retry_time
            if not (answers := self.list_statuses(mission_id)[count:]) and time.time() > retry_time:
                retry_time = time.time() + RETRY_INTERVAL
                self.publish(topic, text)
            return answers

        return wait_until(poll_answer, f"an answer for {mission_id}")[0]

    def submit(self, mission_id, **request):
        return self.send_request("submit", json.dumps({"id": mission_id, **request}), mission_id)

    def wait_for_state(self, mission_id, state):
        def find_statuses():
            return [status for status in self.list_statuses(mission_id) if status["state"] == state]

        return wait_until(find_statuses, f"{mission_id} to be {state}")[-1]
