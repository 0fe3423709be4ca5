"""The trees on which ticks.py compares the two engines."""

import random
from collections.abc import Iterable

RUNNING = "<KeepRunningUntilFailure><AlwaysSuccess/></KeepRunningUntilFailure>"
KEYS = [f"k{number}" for number in range(8)]
STEP = """<BehaviorTree ID="Step"><Sequence>
<ScriptCondition code="src &gt;= 0"/><Script code="dst := src + 1"/>
</Sequence></BehaviorTree>"""


def build_node(tag: str, children: Iterable[str], attributes: str = "") -> str:
    return f"<{tag} {attributes}>{''.join(children)}</{tag}>"


def build_document(root: str) -> str:
    main = build_node("BehaviorTree", [root], 'ID="Main"')
    return build_node("root", [main, STEP], 'BTCPP_format="4" main_tree_to_execute="Main"')


def wrap_in_timeout(child: str) -> str:
    # Forty days, so that no timeout expires on either engine's clock.
    return build_node("Timeout", [child], 'msec="3456000000"')


def build_loop(setup: str, children: Iterable[str]) -> str:
    loop = build_node("KeepRunningUntilFailure", [build_node("Sequence", children)])
    return build_node("Sequence", [f'<Script code="{setup}"/>', loop])


def build_balanced(levels: int, tag: str = "Sequence", result: str = "Success") -> str:
    """Ten children per node, with results such that every child is ticked."""
    if levels == 0:
        return f"<Always{result}/>"
    continue_result, child_tag = (
        ("Success", "Fallback") if tag == "Sequence" else ("Failure", "Sequence")
    )
    return build_node(
        tag,
        (
            build_balanced(levels - 1, child_tag, child_result)
            for child_result in [continue_result] * 9 + [result]
        ),
    )


def build_random_branch(rng: random.Random, size: int) -> str:
    """About `size` nodes, whose path depends on keys that change in every tick."""
    key, other = rng.sample(KEYS, 2)
    test = f"{key} {rng.choice(['&lt;', '&gt;=', '!='])} {rng.randrange(5)}"
    write = f"{key} = {other} &gt; 3 ? 0 : {other} + 1"
    if size < 3:
        leaves = [
            f'<ScriptCondition code="{test}"/>',
            f'<Script code="{write}"/>',
            f'<AlwaysSuccess _failureIf="{test}" _onSuccess="{write}"/>',
            f'<SubTree ID="Step" src="{{{key}}}" dst="{{scratch}}"/>',
            f'<SetBlackboard output_key="mode" value="m{rng.randrange(3)}"/>',
        ]
        return rng.choice(leaves)

    def build_children(count: int) -> list[str]:
        return [build_random_branch(rng, size // count) for _ in range(count)]

    match rng.randrange(8):
        case 0:
            return build_node(
                "Switch2", build_children(3), 'variable="{mode}" case_1="m0" case_2="m1"'
            )
        case 1:
            return build_node(
                "IfThenElse", [f'<ScriptCondition code="{test}"/>', *build_children(2)]
            )
        case 2:
            return build_node("Precondition", build_children(1), f'if="{test}" else="SUCCESS"')
        case 3:
            return build_node("ParallelAll", build_children(3))
        case 4:
            return build_node(rng.choice(["Inverter", "ForceSuccess"]), build_children(1))
        case _:
            kind = rng.choice(["", "Reactive"]) + rng.choice(["Sequence", "Fallback"])
            return build_node(kind, build_children(rng.randrange(2, 5)))


def build_generated(seed: int, branches: int) -> str:
    rng = random.Random(seed)
    setup = "; ".join(f"{key} := {rng.randrange(5)}" for key in KEYS)
    return build_loop(
        setup, (build_node("ForceSuccess", [build_random_branch(rng, 20)]) for _ in range(branches))
    )


def build_tick_trees(seed: int) -> dict[str, str]:
    success = "<AlwaysSuccess/>"
    test = '<ScriptCondition code="battery &gt; {0} * 0.1 &amp;&amp; distance &lt; {0} + 3.5"/>'
    write = '<Script code="v{} := v{} + 1"/>'
    step = '<SubTree ID="Step" src="{{k{}}}" dst="{{k{}}}"/>'
    attempts = [wrap_in_timeout(RUNNING), wrap_in_timeout("<AlwaysFailure/>"), success]
    roots = {
        "fallback with timeouts": build_node("Fallback", attempts),
        "reactive, 100": build_node("ReactiveSequence", [success] * 100 + [RUNNING]),
        "reactive, 1,000": build_node("ReactiveSequence", [success] * 1000 + [RUNNING]),
        "balanced, 11,111": build_balanced(4),
        "100 script conditions": build_loop(
            "battery := 80; distance := 2.5", map(test.format, range(100))
        ),
        "100 script writes": build_loop(
            "v99 := 0", (write.format(n, (n - 1) % 100) for n in range(100))
        ),
        "200 subtrees": build_loop(
            "k199 := 0", (step.format((n - 1) % 200, n) for n in range(200))
        ),
        "100 running timeouts": build_node("Parallel", [wrap_in_timeout(RUNNING)] * 100),
        "100 timeouts, restarted": build_node("Sequence", [wrap_in_timeout(success)] * 100),
        "generated, small": build_generated(seed, 2),
        "generated, medium": build_generated(seed + 1, 40),
        "generated, large": build_generated(seed + 2, 800),
    }
    return {name: build_document(root) for name, root in roots.items()}


def build_memory_trees(seed: int) -> dict[str, str]:
    writes = (f'<Script code="v{n} := v{n - 1} + 1"/>' for n in range(1, 40_000))
    steps = (f'<SubTree ID="Step" src="{{k{n - 1}}}" dst="{{k{n}}}"/>' for n in range(1, 10_000))
    roots = {
        "balanced": build_node("Sequence", [build_balanced(4)] * 4),
        "script writes": build_loop("v0 := 0", writes),
        "subtrees": build_loop("k0 := 0", steps),
        "generated": build_generated(seed, 2000),
    }
    return {name: build_document(root) for name, root in roots.items()}
