"""Functions, coroutines and classes as actions, on virtual time."""

import pytest

DRIVE = '<NavigateToWaypoint goal="far"/>'


def test_the_result_of_a_function_is_the_goal_of_a_drive(project):
    project.write_leaves("""
        @navtree.action
        def pick_charger(robot: navtree.Robot, chargers: list[navtree.Pose]) -> navtree.Pose:
            return min(chargers, key=robot.pose.distance_to)
    """)
    run = project.simulate("""<Sequence>
        <PickCharger chargers="far|near" result="{charger}"/><NavigateToWaypoint goal="{charger}"/>
    </Sequence>""")
    assert run.summary["pose"]["x"] == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("return False", "unmet: it returned False"),
        ("raise navtree.Failure('no shelf')", "unmet: no shelf"),
        ("return navtree.Failure('a pallet', 'blocked')", "blocked: a pallet"),
        ("sys.exit(3)", "python_lost: the Python process exited with code 3"),
        ("os.abort()", "python_lost: the Python process was killed by signal 6"),
        ("while True: pass", "python_lost: the Python process was killed: a leaf did not return"),
    ],
)
def test_a_failure_has_its_reason_and_the_tree_continues(project, statement, expected):
    project.write_leaves(f"""
        @navtree.action
        def fail():
            {statement}

        @navtree.action
        def recover(): print("recovered")
    """)
    run = project.simulate("<Fallback><Fail/><Recover/></Fallback>")
    assert expected in run.log
    assert run.list_prints("Recover") == ["recovered"]


def test_an_exception_ends_the_mission_with_its_traceback(project):
    project.write_leaves("""
        def divide(count):
            return 1 / count

        @navtree.action
        def compute():
            divide(0)
    """)
    run = project.simulate(f"<Fallback><Compute/>{DRIVE}</Fallback>", exit_code=1)
    assert "ZeroDivisionError: division by zero (leaves.py:3)" in run.summary["verdict"]
    assert 'leaves.py", line 7, in compute\n    |     divide(0)' in run.log
    assert "<navtree/" not in run.log
    assert run.count_drives() == 0


def test_an_unknown_reason_ends_the_mission(project):
    project.write_leaves("@navtree.action\ndef fail(): raise navtree.Failure('x', 'bloked')\n")
    run = project.simulate("<ForceSuccess><Fail/></ForceSuccess>", exit_code=1)
    assert "`bloked` is not a failure reason; did you mean `blocked`?" in run.summary["verdict"]


def test_a_goal_of_another_type_ends_the_mission_with_the_expected_types(project):
    project.write_leaves("""
        @navtree.action
        async def drive(robot: navtree.Robot):
            await robot.navigate((3, 1))
    """)
    run = project.simulate("<Drive/>", exit_code=1)
    assert "`goal` is (3, 1); expected a `navtree.Pose`" in run.summary["verdict"]


def test_a_coroutine_drives_and_reads_the_outputs_of_other_leaves(project):
    project.write_leaves("""
        @navtree.action
        def double(value: int) -> int:
            return 2 * value

        @navtree.action
        async def patrol(robot: navtree.Robot):
            for stop in robot.routes["tour"]:
                await robot.navigate(stop)
                print(round(robot.pose.x), await robot.run("Double", value=round(stop.x)))
            print(await robot.check("AlwaysFailure"), await robot.check("AlwaysSuccess"))
            try:
                await robot.navigate(navtree.Pose(400, 0))
            except navtree.Failure as failure:
                print(failure.reason)
    """)
    prints = project.simulate("<Patrol/>").list_prints("Patrol")
    assert [text for text in prints if not text.startswith(("Navigate", "Double"))] == [
        "1 {'result': 2}",
        "4 {'result': 8}",
        "False True",
        "aborted",
    ]


@pytest.mark.parametrize(
    ("decorator", "tree"),
    [("action", '<Timeout msec="2s"><Go/></Timeout>'), ("action(timeout=2)", "<Go/>")],
)
def test_a_halt_cancels_the_goal_on_time_and_runs_finally(project, decorator, tree):
    project.write_leaves(f"""
        @navtree.{decorator}
        async def go(robot: navtree.Robot):
            try:
                await robot.navigate("far")
            finally:
                print("halted:", robot.is_halted)
                await robot.navigate("dock")
    """)
    run = project.simulate(tree, exit_code=1)
    assert run.summary["reason"] == "timed_out"
    start_time = run.find_times("the mission starts")[0]
    assert run.find_times("cancelling goal") == [pytest.approx(start_time + 2)]
    assert run.find_times("Go: halted: True") == [pytest.approx(start_time + 2)]
    assert run.count_drives() == 1


def test_cancelling_an_await_halts_its_leaf_and_asyncio_runs_on_virtual_time(project):
    project.write_leaves("""
        @navtree.action
        async def go(robot: navtree.Robot):
            try:
                await asyncio.wait_for(robot.navigate("far"), 2)
            except asyncio.TimeoutError:
                await asyncio.gather(asyncio.sleep(100), robot.sleep(300), asyncio.to_thread(int))
                print(round(robot.time))
    """)
    run = project.simulate("<Go/>")
    assert run.find_times("cancelling goal") == [pytest.approx(2, abs=0.3)]
    assert run.list_prints("Go")[-1] == "302"


def test_a_drive_that_a_coroutine_leaves_behind_is_cancelled(project):
    project.write_leaves("""
        @navtree.action
        async def go(robot: navtree.Robot):
            go.task = asyncio.ensure_future(robot.navigate("far"))
            await robot.sleep(1)
    """)
    run = project.simulate('<Sequence><Go/><Sleep msec="20s"/></Sequence>')
    assert run.summary["pose"]["x"] < 1


def test_a_coroutine_that_ignores_its_halt_is_killed_and_its_node_runs_again(project):
    project.write_leaves("""
        @navtree.action
        async def stubborn(robot: navtree.Robot):
            if robot.time > 1:
                return
            while True:
                try:
                    await asyncio.sleep(1)
                except asyncio.CancelledError:
                    pass
    """)
    run = project.simulate("""<Sequence><Script code="limit := 1500"/>
        <RetryUntilSuccessful num_attempts="2">
          <Timeout msec="{limit}" _onFailure="limit = 60000"><Stubborn/></Timeout>
        </RetryUntilSuccessful></Sequence>""")
    assert run.find_times("Stubborn was halted, and did not end") == [pytest.approx(6.5, abs=0.1)]


def test_a_leaf_whose_name_is_computed_must_be_declared(project):
    source = """
        @navtree.action(uses=[{}])
        async def move(robot: navtree.Robot, how: str):
            await robot.run(how, spin_dist=0.5)
    """
    project.write_leaves(source.format('"Spin"'))
    assert project.simulate('<Move how="Spin"/>').summary["pose"]["yaw"] > 0.4
    project.write_leaves(source.format(""))
    run = project.simulate('<Move how="Spin"/>', exit_code=1)
    assert '@navtree.action(uses=["Spin"])' in run.summary["verdict"]


def test_a_leaf_that_drives_is_a_motion_for_the_checks(project):
    project.write_leaves("@navtree.action\nasync def go(robot): await robot.navigate('far')\n")
    assert "the motion `Go` has no timeout" in project.run_on_tree("check", "<Go/>").stdout


def test_each_node_of_a_class_keeps_its_own_state(project):
    project.write_leaves("""
        @navtree.action
        class Count:
            def __init__(self):
                self.total = 0

            def __call__(self, step: int = 1) -> None:
                self.total += step
                print(self.total)
    """)
    tree = '<Repeat num_cycles="3"><Sequence><Count/><Count step="10"/></Sequence></Repeat>'
    assert project.simulate(tree).list_prints("Count") == ["1", "10", "2", "20", "3", "30"]


def test_a_cleanup_runs_although_the_halt_gives_it_one_tick(project):
    project.write_leaves("@navtree.action\ndef clean_up(): print('clean')\n")
    tree = f'<Timeout msec="1s"><Finally>{DRIVE}<CleanUp/></Finally></Timeout>'
    tree = f'<root BTCPP_format="4"><BehaviorTree ID="Main">{tree}</BehaviorTree></root>'
    assert project.simulate(tree, exit_code=1).list_prints("CleanUp") == ["clean"]


def test_a_run_depends_only_on_its_seed(project):
    project.write_leaves("""
        @navtree.action
        async def wander(robot: navtree.Robot):
            print(*{"a", "b", "c", "d", "e"})
            await robot.sleep(random.random())
            await robot.navigate(navtree.Pose(random.random(), 0))
    """)
    first, second, other = (project.simulate("<Wander/>", f"--seed={seed}") for seed in (1, 1, 2))
    assert first == second
    assert first.summary["pose"] != other.summary["pose"]


def test_output_goes_to_the_log_and_a_flood_is_limited(project):
    project.write_leaves("""
        @navtree.action
        def chatter(robot: navtree.Robot):
            robot.log("careful", "warn")
            print("no newline", end="")
            os.system("echo native")

        @navtree.action
        def flood():
            for index in range(5000):
                print(index)
    """)
    run = project.simulate('<Sequence><Chatter/><Sleep msec="2s"/><Flood/></Sequence>')
    assert run.list_prints("Chatter") == ["careful", "no newline"]
    assert run.list_prints("python") == [
        "native",
        "4000 lines were dropped (the limit is 1000 per second)",
    ]


def test_a_leak_is_killed_at_the_memory_limit(project):
    project.write_leaves("""
        @navtree.action
        def leak():
            leak.data = os.urandom(1000) * 150_000
            time.sleep(600)
    """)
    flags = ["--param=python_megabytes=100", "--param=server_timeout=60"]
    run = project.simulate("<Leak/>", *flags, exit_code=1)
    assert "it used over 100 MB (`python_megabytes`)" in run.summary["verdict"]
