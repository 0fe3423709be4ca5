"""A suspension holds an action. After a restart it follows the rule for interrupted leaves."""

import json
import sys

import pytest
from processes import ROOT

LEAVES = """
    @navtree.action{options}
    async def tour(robot: navtree.Robot, goal: navtree.Pose):
        print("start", goal.x)
        try:
            await robot.sleep(2)
            await robot.navigate(goal)
            print("arrived", goal.x)
        finally:
            print("end", goal.x)

    @navtree.action
    class Count:
        count = 0

        def __call__(self) -> None:
            self.count += 1
            print(self.count)

    @navtree.condition
    def is_true() -> bool:
        return True
"""
TOUR = '<Tour goal="{goal}"/>'
ORDER = {"at": "1s", "id": "order", "inputs": {"goal": "far"}}


def create_urgent_order(seconds):
    return {"at": f"{seconds}s", "id": "urgent", "priority": 1, "inputs": {"goal": "near"}}


def simulate(project, tree, scenario, options="", exit_code=0):
    project.write_leaves(LEAVES.format(options=options))
    project.write_file("empty.yaml", json.dumps(scenario))
    return project.simulate(tree, "--param=auto_resume=true", exit_code=exit_code)


def list_tour_prints(run):
    return [text for text in run.list_prints("Tour") if not text.startswith("Navigate")]


@pytest.mark.parametrize("urgent_time", [2, 6], ids=["in its sleep", "in its drive"])
@pytest.mark.parametrize("tree", [TOUR, f"<ReactiveSequence><IsTrue/>{TOUR}</ReactiveSequence>"])
def test_a_suspended_coroutine_continues_where_it_was(project, urgent_time, tree):
    run = simulate(project, tree, {"missions": [ORDER, create_urgent_order(urgent_time)]})
    assert list_tour_prints(run) == [
        *("start 4.0", "start 1.0", "arrived 1.0", "end 1.0"),
        *("arrived 4.0", "end 4.0"),
    ]
    assert run.summary["pose"]["x"] == pytest.approx(4, abs=0.3)


def test_each_mission_has_its_own_instances_and_keeps_them_while_suspended(project):
    tree = f'<Repeat num_cycles="2"><Sequence><Count/>{TOUR}</Sequence></Repeat>'
    run = simulate(project, tree, {"missions": [ORDER, create_urgent_order(6)]})
    assert run.list_prints("Count") == ["1", "1", "2", "2"]


def test_cancelling_a_suspended_mission_halts_its_coroutine(project):
    run = simulate(
        project, TOUR, {"missions": [ORDER | {"cancel_at": "8s"}, create_urgent_order(6)]}
    )
    assert run.find_times("Tour: end 4.0") == [8]


@pytest.mark.parametrize("missions", [[ORDER], [ORDER, create_urgent_order(4)]])
def test_a_restart_interrupts_an_action_unless_it_is_repeatable(project, missions):
    scenario = {"missions": missions, "kills": [{"at": "6s", "restart_after": "3s"}]}
    run = simulate(project, TOUR, scenario, exit_code=1)
    assert run.summary["reason"] == "interrupted"
    assert list_tour_prints(run).count("start 4.0") == 1
    assert "arrived 4.0" not in list_tour_prints(run)
    run = simulate(project, TOUR, scenario, options="(repeatable=True)")
    assert list_tour_prints(run)[-3:] == ["start 4.0", "arrived 4.0", "end 4.0"]


def test_only_a_repeatable_action_starts_before_its_start_is_stored(project):
    scenario = {"missions": [ORDER], "disk": {"flush_takes": "3s"}}
    for options, is_delayed in [("", True), ("(repeatable=True)", False)]:
        run = simulate(project, TOUR, scenario, options)
        delay = run.find_times("Tour: start")[0] - run.find_times("Tour started")[0]
        assert delay >= 3 if is_delayed else delay == 0


@pytest.mark.parametrize(("start", "expected_x"), [("1;0", 0), ("6.5;2", 7)])
def test_the_delivery_example_charges_at_the_nearest_charger(project, start, expected_x):
    example = ROOT / "examples/delivery"
    project.write_file("scenario.yaml", f"{{start: {start}, battery: {{charge: 20%}}}}")
    result = project.run_navtree(
        *("sim", example / "common.xml", "--tree-id=ChargeIfLow", "--scenario=scenario.yaml"),
        *(f"--nodes={example / name}" for name in ("nodes.yaml", "leaves.py")),
        *(f"--places={example}/places.yaml", f"--python={sys.executable}"),
        *("--time-limit=30s", "--json"),
    )
    assert "DockRobot succeeded" in result.stdout, result.stdout + result.stderr
    assert json.loads(result.stdout)["run"]["pose"]["x"] == pytest.approx(expected_x, abs=0.3)
