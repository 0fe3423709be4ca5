//! An effect that is not repeatable waits until the record of its start is stored.

use navtree::failure::Reason;
use navtree::mission::MissionResult;
use navtree::protocol::Event;

use super::create_case;
use super::runner::Runner;
use crate::{DETOUR, assert_millis, with_timeout};

const UNREPEATABLE: [(&str, &str); 5] = [
    ("<Open/>", "open"),
    ("<Lift/>", "lift"),
    ("<Sweep/>", "sweep"),
    ("<Spin/>", "spin"),
    ("<Notify/>", "notify"),
];
/// A storage delay that no test outlasts.
const STALLED: u64 = 1_000_000;

#[test]
fn only_an_effect_that_is_not_repeatable_waits_for_the_disk() {
    let measure_delay = |leaf, name| {
        let mut runner = Runner::start(&create_case(leaf), 700);
        runner.assert_success().list_requests(name)[0].0
    };
    for (leaf, name) in UNREPEATABLE {
        assert_millis(measure_delay(leaf, name), 700..=760);
    }
    for (leaf, name) in [
        (DETOUR, "navigate_to_pose"),
        (r#"<AlignWithTarget target="0;2"/>"#, "spin"),
        ("<Wait/>", "wait"),
        ("<Query/>", "query"),
        ("<Scan/>", "scan"),
        ("<Blink/>", "blink"),
    ] {
        assert_millis(measure_delay(leaf, name), 0..=60);
    }
}

#[test]
fn the_snapshot_that_releases_an_effect_makes_its_leaf_interrupted() {
    for (leaf, name) in UNREPEATABLE {
        let mut runner = Runner::start(&create_case(leaf), STALLED);
        runner.run_until(500).store_snapshot().restart(100);
        runner.assert_failure(Reason::Interrupted).assert_counts(&[(name, 0)]);
    }
}

#[test]
fn only_a_revision_from_the_start_on_releases_an_effect() {
    for (leaf, name) in UNREPEATABLE {
        let mut runner = Runner::start(&create_case(leaf), STALLED);
        let revision = runner.run_until(500).mission.progress_revision();
        for revision in [revision - 1, revision + 1] {
            runner.send(Event::Stored { revision }).run_for(100).assert_counts(&[(name, 0)]);
        }
        runner.send(Event::Stored { revision }).assert_counts(&[(name, 1)]);
    }
}

#[test]
fn a_timeout_withdraws_an_effect_that_waits() {
    for (leaf, name) in UNREPEATABLE {
        let tree = format!(
            r#"<ForceSuccess>{}</ForceSuccess><Sleep msec="20s"/>"#,
            with_timeout(6000, leaf)
        );
        Runner::start(&create_case(&tree), 7000).assert_success().assert_counts(&[(name, 0)]);
    }
}

#[test]
fn a_cleanup_in_a_halt_does_not_wait_for_the_disk() {
    let tree = format!("<Finally>{DETOUR}<Sequence><Notify/><Open/></Sequence></Finally>");
    let mut runner = Runner::start(&create_case(&tree), STALLED);
    runner.run_until(2000).send(Event::Cancel("test".into()));
    runner.assert_counts(&[("notify", 1), ("open", 1)]).finish();
    assert!(matches!(runner.result(), MissionResult::Cancelled(_)));
}

#[test]
fn a_publication_on_every_tick_does_not_halt_the_drive_beside_it() {
    let tree = format!("<ReactiveSequence><Notify/>{DETOUR}</ReactiveSequence>");
    let mut runner = Runner::start(&create_case(&tree), STALLED);
    let revision = runner.run_until(1000).mission.progress_revision();
    assert_eq!(runner.run_until(5000).mission.progress_revision(), revision);
    runner.assert_success().assert_counts(&[("navigate_to_pose", 1)]);
}

#[test]
fn the_revision_changes_with_progress_and_not_with_ticks() {
    let tree = r#"<ReactiveSequence><Inverter><IsBatteryLow/></Inverter><ScriptCondition code="true"/>
        <Sequence>
          <PipelineSequence>
            <RateController hz="5"><ComputePathToPose goal="2;0" path="{path}"/></RateController>
            <FollowPath path="{path}"/>
          </PipelineSequence>
          <Repeat num_cycles="3"><Delay delay_msec="5s"><AlwaysSuccess/></Delay></Repeat>
        </Sequence></ReactiveSequence>"#;
    let mut runner = Runner::start(&create_case(tree), 5);
    let revisions = [1000, 3000, 7000, 8000, 12_000, 17_000]
        .map(|time| runner.run_until(time).mission.progress_revision());
    let has_changed = revisions.array_windows().map(|[before, after]| after > before);
    assert_eq!(has_changed.collect::<Vec<_>>(), [false, true, false, true, true], "\n{runner}");
}
