"""Type hints become ports, and values pass between the tree and Python unchanged."""

import json

import pytest


def test_nodes_lists_the_ports_with_their_types_defaults_and_help(project):
    project.write_leaves('''
        from datetime import timedelta

        @navtree.action
        def pick_charger(
            robot: navtree.Robot,
            chargers: typing.Annotated[list[navtree.Pose], "The candidates."],
            margin: float = 0.5,
            timeout: timedelta = timedelta(seconds=90),
            note: str | None = None,
        ) -> navtree.Pose:
            """The nearest
            charger.

            Not part of the help.
            """
    ''')
    assert project.run_with_leaves("nodes", "PickCharger").stdout.splitlines() == [
        "PickCharger (Action)",
        "  The nearest charger.",
        "    chargers  The candidates. [poses; required]",
        "    margin     [number; `0.5`]",
        "    timeout    [duration (s); `90s`]",
        "    note       [text; optional]",
        "    result     [pose, output; optional]",
        "",
    ]
    assert '<Action ID="PickCharger"' in project.run_with_leaves("nodes", "--groot2").stdout


VALUES = [
    ("bool", "true", "True"),
    ("int", "-3", "-3"),
    ("float", "2", "2.0"),
    ("str", "a &amp; é", "'a & é'"),
    ("navtree.Pose", "1;2;90deg", "Pose(1, 2, 1.5708)"),
    ("navtree.Pose", "Near", "Pose(1, 0)"),
    ("navtree.Pose", "0;base_link;1;0;0;0;0;0;1", "Pose(1, 0, 0)"),
    ("list[navtree.Pose]", "dock|tour", "[Pose(0, 0, 0), Pose(1, 0), Pose(4, 0)]"),
    ("list[int]", "1;2", "[1, 2]"),
    ("list[float]", "json:[1, 2.5]", "[1.0, 2.5]"),
    ("typing.Sequence[str]", "a; b", "['a', 'b']"),
    ("dict[str, int]", "json:{&quot;a&quot;: 1}", "{'a': 1}"),
    ("timedelta", "1.5", "datetime.timedelta(seconds=1, microseconds=500000)"),
    ("typing.Literal['low', 'high']", "high", "'high'"),
    ("Speed", "FAST", "<Speed.FAST: 2>"),
    ("typing.Any", "7", "'7'"),
]


def test_a_value_survives_a_literal_an_output_and_a_key(project):
    source = "from datetime import timedelta\nSpeed = enum.Enum('Speed', 'SLOW FAST')\n"
    tree = ""
    for index, (hint, literal, _) in enumerate(VALUES):
        source += f"@navtree.action\ndef echo{index}(value: {hint}) -> {hint} | None:\n"
        source += "    print(repr(value))\n    return value\n"
        tree += f'<Echo{index} value="{literal}" result="{{key{index}}}"/>'
        tree += f'<Echo{index} value="{{key{index}}}"/>'
    # A bool is a status, so it is no output.
    tree = tree.replace(' result="{key0}"', "").replace("{key0}", "1")
    project.write_leaves(source.replace("typing.Any | None", "typing.Any"))
    run = project.simulate(f"<Sequence>{tree}</Sequence>")
    for index, (hint, _, expected) in enumerate(VALUES):
        assert run.list_prints(f"Echo{index}") == [expected] * 2, hint


def test_a_dataclass_gives_one_port_per_field_and_an_input_of_that_name_is_in_out(project):
    project.write_leaves("""
        @dataclasses.dataclass
        class Popped:
            queue: list[str]
            item: str
            is_last: bool

        @navtree.action
        def pop(queue: list[str]) -> Popped:
            return Popped(queue[1:], queue[0], len(queue) == 1)
    """)
    pop = '<Pop queue="{queue}" item="{item}" is_last="{is_last}"/>'
    tree = f"<Sequence>{pop}{pop}</Sequence>"
    trace = json.loads(project.run_on_tree("trace", tree, "--input=queue=a;b", "--json").stdout)
    assert trace["blackboard"] == {"queue": "[]", "item": "b", "is_last": "1"}


def test_an_omitted_or_unset_port_has_its_default(project):
    project.write_leaves("""
        @navtree.action
        def show(count=3, goal: navtree.Pose | None = None, extra: dict = {"a": 1}, text: str = ""):
            print(count, goal, extra, repr(text))

        @navtree.action
        def find_nothing() -> navtree.Pose | None:
            return None
    """)
    run = project.simulate(
        '<Sequence><Show/><FindNothing result="{goal}"/><Show count="4" goal="{goal}"/></Sequence>'
    )
    assert run.list_prints("Show") == ["3 None {'a': 1} ''", "4 None {'a': 1} ''"]


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ('<Lift height="high"/>', "`height` of Lift: `high` is not a finite number"),
        ('<Lift height="1" side="up"/>', "`side` of Lift: `up` is not one of left, right"),
        ('<Lift heigth="1"/>', "did you mean `height`?"),
        ("<Lift/>", "`height`"),
    ],
)
def test_check_rejects_a_wrong_port(project, node, expected):
    project.write_leaves("""
        @navtree.action
        def lift(height: float, side: typing.Literal["left", "right"] = "left"): ...
    """)
    result = project.run_on_tree("check", node)
    assert result.returncode != 0
    assert expected in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("signature", "value", "expected"),
    [
        ("action\ndef leaf() -> int", "'3'", "the output `result` is '3'; expected integer"),
        ("action\ndef leaf() -> navtree.Pose", "None", "is None; expected pose"),
        ("action\ndef leaf() -> bool", "None", "returned None, which its return type excludes"),
        ("action\ndef leaf()", "object()", "a port cannot hold a value of type `object`"),
        ("action\ndef leaf() -> str", "'x' * 2**21", "the limit is 1048576"),
        ("condition\ndef leaf()", "1", "the condition returned 1; expected a bool"),
    ],
)
def test_a_return_value_of_the_wrong_type_ends_the_mission(project, signature, value, expected):
    project.write_leaves(f"@navtree.{signature}:\n    return {value}\n")
    run = project.simulate("<ForceSuccess><Leaf/></ForceSuccess>", exit_code=1)
    assert run.summary["reason"] == "python_error"
    assert expected in run.summary["verdict"]
