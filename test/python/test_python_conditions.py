"""A condition never restarts the drive beside it, and never returns a stale result."""

import json

import pytest

DRIVE = '<NavigateToWaypoint goal="far"/>'
CONDITIONS = """
    state = {"is_open": False}

    @navtree.condition
    def is_before(robot: navtree.Robot, x: float) -> bool:
        return robot.pose.x < x

    @navtree.condition
    def is_below(value: float, limit: float) -> bool:
        return value < limit

    @navtree.condition
    def is_open() -> bool:
        return state["is_open"]

    @navtree.action
    def open_door():
        print("opening")
        state["is_open"] = True

    @navtree.condition
    class IsThirdCall:
        count = 0

        def __call__(self) -> bool:
            self.count += 1
            return self.count == 3
"""
COUNTER = '<Sequence><Script code="count := 0"/>{}</Sequence>'
INCREMENT = '<Script code="count += 1"/>'


@pytest.fixture(autouse=True)
def write_conditions(project):
    project.write_leaves(CONDITIONS)


@pytest.mark.parametrize(
    "monitors",
    [
        '<IsBefore x="9"/>' * 10,
        '<Inverter><IsBefore x="-9"/></Inverter>',
        '<Fallback><IsBefore x="-9"/><IsBefore x="9"/></Fallback>',
        INCREMENT + '<IsBelow value="{count}" limit="1e9"/>' * 3,
        "<Fallback><IsOpen/><OpenDoor/></Fallback>",
        "<ReactiveFallback><IsOpen/><OpenDoor/></ReactiveFallback>",
    ],
)
@pytest.mark.parametrize("tick_rate", [20, 0.5])
def test_true_conditions_leave_the_drive_alone(project, monitors, tick_rate):
    tree = COUNTER.format(f"<ReactiveSequence>{monitors}{DRIVE}</ReactiveSequence>")
    run = project.simulate(tree, f"--param=tick_rate={tick_rate}")
    assert run.count_drives() == 1
    assert run.list_prints("OpenDoor") in ([], ["opening"])
    assert "no reading" not in run.log


def test_a_condition_that_turns_false_halts_the_drive_within_a_tick(project):
    run = project.simulate(
        f'<ReactiveSequence><IsBefore x="1"/>{DRIVE}</ReactiveSequence>', exit_code=1
    )
    assert run.count_drives() == 1
    assert 1 < run.summary["pose"]["x"] < 1.25


def test_no_drive_starts_before_the_first_result(project):
    tree = f'<ReactiveSequence><IsBefore x="-1"/>{DRIVE}</ReactiveSequence>'
    assert project.simulate(tree, exit_code=1).count_drives() == 0


def test_a_loop_calls_the_condition_once_per_attempt(project):
    retry = '<RetryUntilSuccessful num_attempts="{}"><IsThirdCall/></RetryUntilSuccessful>'
    project.simulate(retry.format(3))
    project.simulate(retry.format(2), exit_code=1)


@pytest.mark.parametrize(
    "loop",
    [
        "<KeepRunningUntilFailure><Sequence>{}{}</Sequence></KeepRunningUntilFailure>",
        "<ReactiveSequence>{}<KeepRunningUntilFailure>{}</KeepRunningUntilFailure></ReactiveSequence>",
    ],
)
def test_a_result_for_earlier_inputs_lets_no_loop_overshoot(project, loop):
    tree = COUNTER.format(loop.format('<IsBelow value="{count}" limit="5"/>', INCREMENT))
    trace = json.loads(project.run_on_tree("trace", tree, "--json").stdout)
    assert trace["blackboard"] == {"count": "5"}


def test_a_condition_that_crashes_ends_the_mission_instead_of_being_false(project):
    project.write_leaves("@navtree.condition\ndef is_blocked() -> bool: os.abort()\n")
    tree = f"<Sequence><Inverter><IsBlocked/></Inverter>{DRIVE}</Sequence>"
    run = project.simulate(tree, exit_code=1)
    assert "python_error: the Python process was killed by signal 6" in run.summary["verdict"]
    assert run.count_drives() == 0


def test_a_condition_survives_the_crash_of_an_action(project):
    project.write_leaves(CONDITIONS + "\n    @navtree.action\n    def crash(): os.abort()\n")
    crash = '<Delay delay_msec="1s"><ForceSuccess><Crash/></ForceSuccess></Delay>'
    run = project.simulate(f"""<ReactiveSequence>
        <IsBefore x="9"/><ParallelAll>{crash}{DRIVE}</ParallelAll>
    </ReactiveSequence>""")
    assert run.count_drives() == 1
    assert "Crash failed" in run.log


def test_pause_while_pauses_only_while_its_condition_is_true(project):
    project.write_leaves("""
        @navtree.condition
        def is_busy(robot: navtree.Robot, count: int) -> bool:
            return 2 < robot.time < 5
    """)
    condition = f'<Sequence>{INCREMENT}<IsBusy count="{{count}}"/></Sequence>'
    run = project.simulate(COUNTER.format(f"<PauseWhile>{condition}{DRIVE}</PauseWhile>"))
    assert run.find_times("cancelling goal") == [pytest.approx(2, abs=0.3)]
    assert run.find_times("sent to navigate_to_pose")[1:] == [pytest.approx(5, abs=0.3)]
