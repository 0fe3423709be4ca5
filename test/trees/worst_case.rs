//! The worst-case duration that `check` reports for a tree.

use navtree::{Status, WorstCase};
use proptest::prelude::*;

use crate::harness::{TreeHarness, V4, check_xml, create_file_xml};

fn format_worst_case(xml: &str) -> String {
    check_xml(xml).trees[0].worst_case.to_string()
}

#[test]
fn a_service_call_is_limited_by_its_timeout_or_else_by_the_parameter() {
    for (xml, name) in [
        ("<ReinitializeGlobalLocalization/>", "ReinitializeGlobalLocalization"),
        (
            "<Sequence><Sleep msec='1s'/><CheckPoseOccupancy pose='1;2'/></Sequence>",
            "CheckPoseOccupancy",
        ),
    ] {
        let expected =
            format!("set by the parameter `server_timeout`, which limits `{name}` (test.xml:1)");
        assert_eq!(format_worst_case(xml), expected);
    }
}

#[test]
fn durations_add_multiply_and_take_the_minimum() {
    for (xml, expected) in [
        (include_str!("../../trees/fallback.xml"), "335 s"),
        (include_str!("../../trees/action_beside_timer.xml"), "30 s"),
        (
            "<Repeat num_cycles='3'><Delay delay_msec='1s'><Sleep msec='2s'/></Delay></Repeat>",
            "9 s",
        ),
        (
            "<RetryUntilSuccessful num_attempts='-1'><Sleep msec='2s'/></RetryUntilSuccessful>",
            "2 s",
        ),
        ("<Parallel><Sleep msec='1s'/><Sleep msec='4s'/></Parallel>", "4 s"),
        (
            "<Parallel success_count='2'><Sleep msec='1s'/><AlwaysRunning/><Sleep msec='4s'/></Parallel>",
            "4 s",
        ),
        ("<LoopInt queue='1;2'><Sleep msec='1s'/></LoopInt>", "2 s"),
    ] {
        assert_eq!(format_worst_case(xml), expected, "{xml}");
    }
}

#[test]
fn the_node_that_has_no_bound_is_reported() {
    for (child, name) in [
        ("<NavigateDirect goal='1;2'/>", "NavigateDirect"),
        (
            "<KeepRunningUntilFailure name='patrol'><Sleep msec='1'/></KeepRunningUntilFailure>",
            "patrol",
        ),
        (
            "<ReactiveSequence><Sleep msec='1'/><Sleep msec='1'/></ReactiveSequence>",
            "ReactiveSequence",
        ),
    ] {
        let actual =
            format_worst_case(&format!("<Sequence><Sleep msec='1s'/>\n{child}</Sequence>"));
        assert_eq!(actual, format!("unbounded, as `{name}` (test.xml:2) can run for ever"));
    }
    assert!(
        format_worst_case("<Sleep msec='{rest}'/>")
            .starts_with("set by what `Sleep` (test.xml:1) reads")
    );
}

#[test]
fn a_subtrees_constants_count_unless_something_rewrites_them() {
    let subtree = "<Repeat num_cycles='{n}'><Timeout msec='{limit}' #><Sleep msec='{rest}'/></Timeout></Repeat>";
    let format_with_script = |script| {
        format_worst_case(&create_file_xml(
            V4,
            &["<SubTree ID='T1' n='3' limit='2s' rest='5000'/>", &subtree.replace('#', script)],
        ))
    };
    assert_eq!(format_with_script(""), "6 s");
    assert!(format_with_script("_post='n += 1'").starts_with("set by what `Repeat`"));
}

fn any_tree() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        (1..9).prop_map(|seconds| format!("<Sleep msec='{seconds}s'/>")),
        (1..9).prop_map(|seconds| format!("<TimeoutTimer msec='{seconds}s'/>")),
        prop::sample::select(&["<AlwaysSuccess/>", "<AlwaysFailure/>", "<AlwaysRunning/>"])
            .prop_map(String::from),
    ];
    const PARENTS: &[(&str, &str, usize)] = &[
        ("Sequence", "", 3),
        ("Fallback", "", 3),
        ("AsyncFallback", "", 2),
        ("SequenceWithMemory", "", 2),
        ("LoopInt", "queue='1;2'", 1),
        ("RunOnce", "", 1),
        ("ReactiveSequence", "", 2),
        ("ReactiveFallback", "", 2),
        ("Parallel", "", 2),
        ("Parallel", "success_count='1'", 3),
        ("Parallel", "success_count='2' failure_count='2'", 3),
        ("ParallelAll", "", 2),
        ("IfThenElse", "", 3),
        ("WhileDoElse", "", 3),
        ("TryCatch", "", 3),
        ("Inverter", "", 1),
        ("KeepRunningUntilFailure", "", 1),
        ("Timeout", "msec='5s'", 1),
        ("Delay", "delay_msec='2s'", 1),
        ("Repeat", "num_cycles='2'", 1),
        ("RetryUntilSuccessful", "num_attempts='2'", 1),
    ];
    leaf.prop_recursive(4, 30, 3, |child| {
        (prop::sample::select(PARENTS), prop::array::uniform3(child)).prop_map(
            |((tag, ports, count), children)| {
                format!("<{tag} {ports}>{}</{tag}>", children[..count].concat())
            },
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_run_exceeds_the_worst_case(xml in any_tree()) {
        if let WorstCase::Bounded { seconds } = check_xml(&xml).trees[0].worst_case {
            // The bound excludes the interval between ticks, so 50 ticks share each second.
            let mut harness = TreeHarness::new(&xml);
            for now in (0..).map(|tick| tick / 50 * 1000) {
                if harness.tick(now) != Status::Running {
                    break;
                }
                prop_assert!(now as f64 <= seconds * 1e3, "it still runs after {seconds} s");
            }
        }
    }
}
