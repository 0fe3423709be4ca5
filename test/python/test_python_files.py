"""Loading Python files: their errors, their imports, and when Python runs at all."""

import os
import subprocess
import sys

import pytest

GREET = "@navtree.action\ndef greet(): print('hello')\n"


@pytest.mark.parametrize(
    ("source", "line", "expected"),
    [
        ("x = 1\ndef broken(:\n", 3, "SyntaxError"),
        ("import not_installed\n", 2, "ModuleNotFoundError: No module named 'not_installed'"),
        ("def divide():\n    return 1 / 0\ndivide()\n", 3, "ZeroDivisionError"),
        ("sys.exit(3)\n", 2, "SystemExit: 3"),
        ("x = 1\n", 1, "the file has no `@navtree.action`"),
        ("\n\n@navtree.action\ndef f(x: set): ...\n", 3, "the port `x` has the type `set`"),
        ("@navtree.action\ndef f(x: 'Unknown'): ...\n", 2, "name 'Unknown' is not defined"),
        ("@navtree.action\ndef f(*values): ...\n", 2, "`*values` cannot be a port"),
        ("@navtree.action\ndef f(name: str): ...\n", 2, "invalid port name `name`"),
        ("@navtree.action\ndef f(x: int = 1.5): ...\n", 2, "the default of `x`"),
        ("@navtree.action\ndef f(): yield\n", 2, "cannot be a generator"),
        ("@navtree.action('F')\ndef f(): ...\n", 2, "write name='F'"),
        ("@navtree.action(name='a b')\ndef f(): ...\n", 2, "the name must start with a letter"),
        ("@navtree.action(timeout=-1)\ndef f(): ...\n", 2, "expected 0 or more"),
        ("@navtree.condition\nasync def f(): ...\n", 2, "a condition cannot be `async`"),
        ("@navtree.condition\ndef f() -> int: ...\n", 2, "a condition must return `bool`"),
        ("@navtree.action\nclass F: ...\n", 2, "needs the method `__call__`"),
        ("@navtree.action\ndef f(robot): robot.navigate('a')\n", 2, "declared with `async def`"),
        (
            "@navtree.action\nasync def f(robot): robot.navigate('a')\n",
            2,
            "3 has no effect without",
        ),
        ("@navtree.action\nasync def f(robot): assert robot.check('A')\n", 2, "without `await`"),
        (GREET + "@navtree.action(name='Greet')\ndef f(): ...\n", 4, "already declared"),
        (
            "@navtree.action\nasync def f(robot):\n    await robot.run('Spinn')\n",
            4,
            "there is no node type `Spinn`; did you mean `Spin`?",
        ),
        ("@navtree.action\nasync def f(robot):\n    await robot.run('F')\n", 4, "runs itself"),
        ("@navtree.action\nasync def f(robot): await robot.run('Inverter')\n", 3, "has children"),
    ],
)
def test_an_error_in_the_file_has_its_line(project, source, line, expected):
    project.write_leaves(source)
    result = project.run_on_tree("check", "<AlwaysSuccess/>")
    assert result.returncode == 2
    assert f"leaves.py:{line}: " in result.stderr
    assert expected in result.stderr


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("navigate('dokc')", "did you mean `dock`?"),
        ("run('Spin', spin_dits=1)", "did you mean `spin_dist`?"),
        ("run('NavigateDirect')", "`goal`"),
    ],
)
def test_a_wrong_request_is_rejected_before_the_tree_runs(project, call, expected):
    project.write_leaves(f"@navtree.action\nasync def go(robot):\n    await robot.{call}\n")
    result = project.run_on_tree("sim", "<Go/>")
    assert result.returncode == 2
    assert "Go cannot run: leaves.py:4: " in result.stderr
    assert expected in result.stderr


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("os.abort()", "the Python process was killed by signal 6"),
        ("time.sleep(600)", "did not end within 2 s (`startup_timeout`)"),
    ],
)
def test_an_import_that_crashes_or_hangs_is_an_error(project, source, expected):
    project.write_leaves(source)
    timeout = "2" if "sleep" in source else "30"
    result = project.run_on_tree("sim", "<AlwaysSuccess/>", f"--param=startup_timeout={timeout}")
    assert result.returncode == 2
    assert expected in result.stderr


def test_a_missing_interpreter_is_named(project):
    project.write_leaves(GREET)
    result = project.run_navtree("nodes", "--nodes=leaves.py", "--python=no-such-python")
    assert result.returncode == 2
    assert "cannot start the Python interpreter `no-such-python`" in result.stderr


def test_several_files_in_both_languages_and_their_imports_work_together(project):
    project.write_file("nodes.yaml", "nodes: {Photo: {service: std_srvs/Trigger, name: photo}}")
    project.write_file("more.yaml", "nodes: {Beep: {service: std_srvs/Trigger, name: beep}}")
    project.write_file("helpers.py", "async def take_photo(robot): await robot.run('Photo')")
    project.write_file("select.py", "import navtree\n" + GREET)
    project.write_leaves("""
        import helpers

        @navtree.action
        async def inspect(robot: navtree.Robot):
            await helpers.take_photo(robot)
            await robot.run("Greet")
    """)
    files = [f"--nodes={name}" for name in ("nodes.yaml", "select.py", "more.yaml")]
    run = project.simulate("<Sequence><Inspect/><Beep/></Sequence>", *files)
    assert "Inspect: Photo started: a call to photo" in run.log
    assert run.list_prints("Greet") == ["hello"]


def test_a_leaf_in_two_files_is_an_error(project):
    project.write_file("nodes.yaml", "nodes: {Greet: {service: std_srvs/Trigger, name: greet}}")
    project.write_leaves(GREET)
    result = project.run_with_leaves("nodes", "--nodes=nodes.yaml")
    assert "leaves.py:2: `Greet` is already declared in nodes.yaml" in result.stderr


def test_a_tree_with_no_leaf_in_python_imports_the_file_only_to_list_its_leaves(project):
    project.write_leaves(GREET + "open('imports', 'a').write('x')\n")
    project.simulate("<AlwaysSuccess/>")
    assert (project.directory / "imports").read_text() == "x"


def test_replay_and_report_run_no_python(project):
    project.write_leaves("""
        open("imports", "a").write("x")

        @navtree.condition
        def is_lucky() -> bool:
            return random.random() < 2

        @navtree.action
        async def wander(robot: navtree.Robot) -> float:
            await robot.navigate(navtree.Pose(random.random(), 0))
            return robot.pose.x
    """)
    tree = '<ReactiveSequence><IsLucky/><Wander result="{x}"/></ReactiveSequence>'
    project.simulate(tree, "--record=run.mcap")
    for command in ("replay", "report"):
        result = project.run_navtree(command, "run.mcap")
        assert result.returncode == 0, result.stdout + result.stderr
    assert (project.directory / "imports").read_text() == "xx"


def test_the_written_package_lets_a_leaf_be_imported_and_called(project):
    assert project.run_navtree("python-package", ".").returncode == 0
    assert (project.directory / "navtree/py.typed").exists()
    project.write_leaves(GREET)
    command = [sys.executable, "-c", "import leaves, navtree.testing; leaves.greet()"]
    environment = os.environ | {"PYTHONPATH": ""}
    assert subprocess.check_output(command, cwd=project.directory, env=environment) == b"hello\n"


def test_the_package_overwrites_no_other_directory(project):
    (project.directory / "navtree").mkdir()
    project.write_file("navtree/__init__.py", "mine")
    assert project.run_navtree("python-package", ".").returncode == 2
    assert (project.directory / "navtree/__init__.py").read_text() == "mine"
