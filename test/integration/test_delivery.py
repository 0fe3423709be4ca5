"""examples/delivery on the built-in robot, with kills at random moments."""

import json
import os
import random
import signal
import sys
import time

from processes import ROOT, Process, wait_until
from queue_client import QueueClient

EXAMPLE = ROOT / "examples/delivery"
KILL_COUNT = int(os.environ.get("NAVTREE_KILL_COUNT", "8"))
MAX_UNFINISHED_COUNT = 3


def test_no_order_is_lost_or_fails_when_the_executor_is_killed(harness):
    rng = random.Random(1)
    scenario = harness.write_file(
        "robot.yaml", "battery: {charge: 24%, lasts: 10h, charges_in: 20s}"
    )
    harness.start_sim_robot(speed=5, scenario_file=scenario)
    Process(harness, [sys.executable, EXAMPLE / "hospital.py", "--ros-args", "-p", "delay:=0.2"])
    client, orders = QueueClient(harness), {}
    flags = ["--params-file", "navtree.yaml", "-p", "use_sim_time:=true", "-p", "auto_resume:=true"]

    def start_executor():
        node = Process(harness, ["navtree_node", "--ros-args", *flags], cwd=EXAMPLE)
        node.wait_for_log("waiting for missions")
        return node

    def submit_unfinished_orders():
        """Returns their count. A client repeats its request until it has a result."""
        unfinished = [
            order
            for order_id, order in orders.items()
            if not any("exit_code" in status for status in client.list_statuses(order_id))
        ]
        for order in unfinished:
            if not client.list_statuses(order["id"]):
                client.publish("submit", json.dumps(order))
        return len(unfinished)

    for index in range(KILL_COUNT):
        node = start_executor()
        time.sleep(rng.uniform(0, 0.3))
        if submit_unfinished_orders() < MAX_UNFINISHED_COUNT:
            inputs = {"pickup": rng.choice(["lab", "pharmacy"]), "dropoff": "ward_a"}
            orders[f"order-{index}"] = {
                "id": f"order-{index}",
                "priority": rng.randrange(2),
                "inputs": inputs,
            }
            submit_unfinished_orders()
        # Most kills come while a tree runs, and the others while it starts.
        if rng.random() < 0.8:
            node.wait_for_log("ready: the mission")
        time.sleep(rng.uniform(0, 1.5))
        node.send_signal(signal.SIGKILL)
        node.wait_for_exit()
    start_executor()
    wait_until(lambda: submit_unfinished_orders() == 0, "every result", 240, poll_interval=0.5)
    print(f"{KILL_COUNT} kills, {len(orders)} orders")
    for order_id in orders:
        results = [status for status in client.list_statuses(order_id) if "exit_code" in status]
        assert {status["state"] for status in results} == {"succeeded"}, results
        assert len({status["ended_at"] for status in results}) == 1, "an order has run twice"
