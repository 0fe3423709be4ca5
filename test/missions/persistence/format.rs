//! The stored form of a snapshot, and snapshots that do not fit.

use std::collections::BTreeSet;
use std::sync::Arc;

use navtree::engine::{Object, Value};
use navtree::geometry::Pose;
use navtree::literal::Target;
use navtree::mission::{Mission, MissionResult, MissionSnapshot, RestoreError};
use navtree::protocol::{DynamicMessage, Event, Path, WaypointStatuses};
use navtree::time::SteadyTime;
use navtree::{Options, load_text};
use serde_json::{Value as Json, json};

use super::create_case;
use super::runner::{Runner, copy_through_json, create_mission, load_case};
use crate::DETOUR;
use crate::harness::{TestCase, ms};

/// A tree in which every kind of saved state occurs at [`SNAPSHOT_TIME`].
const TREE: &str = include_str!("../../fixtures/snapshot.xml");
/// A snapshot of [`TREE`]. Never regenerate it: later versions must restore it as it is.
const STORED_SNAPSHOT: &str = include_str!("../../fixtures/snapshot_1.json");
const SNAPSHOT_TIME: u64 = 1200;

fn create_fixture_case() -> TestCase {
    TestCase { xml: TREE.into(), ..create_case("") }
}

fn step(mission: &mut Mission, time: u64, event: Option<Event>) {
    mission.step(SteadyTime::ZERO + ms(time), event, &mut Vec::new());
}

/// Returns the JSON pointer of every value in `json`.
fn list_pointers(json: &Json) -> Vec<String> {
    let children: Vec<_> = match json {
        Json::Array(items) => items.iter().enumerate().map(|(i, it)| (i.to_string(), it)).collect(),
        Json::Object(members) => members.iter().map(|(name, it)| (name.clone(), it)).collect(),
        _ => Vec::new(),
    };
    let nested = children.into_iter().flat_map(|(name, child)| {
        list_pointers(child).into_iter().map(move |pointer| format!("/{name}{pointer}"))
    });
    nested.chain([String::new()]).collect()
}

#[test]
fn a_stored_snapshot_is_restored() {
    let mut runner = Runner::start(&create_fixture_case(), 5);
    runner.restore(Some(serde_json::from_str(STORED_SNAPSHOT).unwrap())).assert_success();
    assert_eq!(runner.mission.outputs()["sum"], json!(6), "\n{runner}");
    runner.assert_counts(&[("open", 0), ("notify", 1)]);
}

#[test]
fn a_snapshot_keeps_its_field_names() {
    let list_names = |json: &Json| -> BTreeSet<String> {
        list_pointers(json).iter().map(|it| it.replace(char::is_numeric, "")).collect()
    };
    let mut runner = Runner::start(&create_fixture_case(), 5);
    let current = json!(runner.run_until(SNAPSHOT_TIME).mission.snapshot());
    let stored = list_names(&serde_json::from_str(STORED_SNAPSHOT).unwrap());
    let missing: Vec<_> = stored.difference(&list_names(&current)).cloned().collect();
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn a_damaged_snapshot_is_rejected_or_runs_without_a_panic() {
    let stored: Json = serde_json::from_str(STORED_SNAPSHOT).unwrap();
    let replacements = [
        json!(null),
        json!(0),
        json!(2),
        json!(1_000_000),
        json!(-1),
        json!("idle"),
        json!([]),
        json!({}),
    ];
    let test_case = create_fixture_case();
    let program = load_case(&test_case);
    let (mut rng, mut rejected_count, mut run_count) = (fastrand::Rng::with_seed(1), 0, 0);
    let pointers = list_pointers(&stored);
    // The poses of paths are most of the values, and are all alike.
    let is_pose = |pointer: &&String| pointer.contains("/poses/") || pointer.contains("/path/1/");
    for pointer in pointers.iter().filter(|pointer| !is_pose(pointer)) {
        let mut json = stored.clone();
        let value = json.pointer_mut(pointer).unwrap();
        let is_index = value.is_u64() && pointer.contains("/state/");
        *value =
            if is_index { json!(1_000_000) } else { rng.choice(&replacements).unwrap().clone() };
        let Ok(snapshot) = serde_json::from_value::<MissionSnapshot>(json) else { continue };
        if create_mission(&program, &Arc::default(), 0).restore(&snapshot).is_err() {
            rejected_count += 1;
        } else if is_index || rng.u8(..4) == 0 {
            Runner::start(&test_case, 5).restore(Some(snapshot)).run_for(300);
            run_count += 1;
        }
    }
    assert!(rejected_count > 50 && run_count > 50, "{rejected_count} rejected, {run_count} run");
}

#[test]
fn a_snapshot_fits_only_a_new_mission_of_its_own_tree() {
    let mut runner = Runner::start(&create_case(DETOUR), 5);
    assert_eq!(runner.mission.snapshot(), None);
    let snapshot = runner.run_until(1000).mission.snapshot().unwrap();
    assert!(json!(snapshot).to_string().len() < 1000, "{}", json!(snapshot));
    assert_eq!(runner.mission.restore(&snapshot), Err(RestoreError::AlreadyStarted));
    assert_eq!(runner.assert_success().mission.snapshot(), None);

    let restore = |children: &str| {
        create_mission(&load_case(&create_case(children)), &Arc::default(), 0).restore(&snapshot)
    };
    assert_eq!(restore(&format!("<!-- A comment -->\n{DETOUR}")), Ok(()));
    assert_eq!(restore(r#"<NavigateDetour goal="5;0"/>"#), Err(RestoreError::DifferentTree));
    assert_eq!(restore(&DETOUR.repeat(2)), Err(RestoreError::DifferentTree));
}

#[test]
fn a_snapshot_is_valid_with_another_endpoint_table() {
    let tree = r#"<ParallelAll><Scan/><NavigateToPose server_name="go" goal="1;0"/></ParallelAll>"#;
    let snapshot = Runner::start(&create_case(tree), 5).run_until(500).preempt();
    let mut test_case = create_case(tree);
    test_case.options.endpoints = load_case(&create_case("<Sweep/><Lift/>")).endpoints().clone();
    let mut runner = Runner::start(&test_case, 5);
    runner.restore(snapshot).assert_success();
    runner.assert_counts(&[("scan", 1), ("go", 1), ("sweep", 0), ("lift", 0)]);
}

#[derive(Debug)]
struct Tray(Option<u32>);

impl Object for Tray {
    fn format_summary(&self) -> String {
        "a tray".into()
    }

    fn to_literal(&self) -> Option<String> {
        self.0.map(|number| number.to_string())
    }
}

#[test]
fn blackboard_values_keep_their_types() {
    let pose = Pose { x: 0.1, y: 1.0 / 3.0, yaw: -2.0 };
    let target = Target { frame: Some("odom".into()), stamp: Some(ms(7)), ..pose.into() };
    let values = [
        Value::Integer(i64::MIN),
        Value::Float(3.0),
        Value::Float(f64::NAN),
        Value::Float(f64::NEG_INFINITY),
        Value::String("1;2".into()),
        Value::object(ms(1500)),
        Value::object(target.clone()),
        Value::object(vec![target.clone()]),
        Value::object(Path {
            frame: "map".into(),
            poses: [pose, Pose { x: f64::NAN, ..pose }].into(),
        }),
        Value::object(WaypointStatuses::new(&[target])),
        Value::object(DynamicMessage::from(
            json!({"range": DynamicMessage::encode_float(f64::INFINITY)}),
        )),
        Value::object(Tray(Some(7))),
        Value::object(Tray(None)),
    ];
    let program = load_text("<AlwaysRunning/>", "tree.xml", &Options::default()).unwrap();
    let mut tree = program.instantiate();
    values
        .iter()
        .enumerate()
        .for_each(|(index, value)| tree.set(&format!("k{index}"), value.clone()));
    let mut mission = Mission::new(tree, Arc::default(), program.endpoints().clone().into(), 0);
    step(&mut mission, 0, None);
    let mut restored = create_mission(&program, &Arc::default(), 1);
    restored.restore(&copy_through_json(&mission.snapshot().unwrap())).unwrap();

    let get_value = |index| restored.tree().get(&format!("k{index}")).unwrap();
    for (index, value) in values[..11].iter().enumerate() {
        assert_eq!(format!("{:?}", get_value(index)), format!("{value:?}"));
    }
    assert_eq!(*get_value(11), Value::String("7".into()));
    assert_eq!(get_value(12).to_string(), "a tray (lost when the mission was restored)");
}

#[test]
fn a_restored_mission_keeps_the_inputs_of_its_snapshot() {
    let tree = r#"<Sleep msec="100"/><ScriptCondition code="level == 1"/>"#;
    let load = |level| load_case(&create_case(tree).with_input("level", level));
    let mut mission = create_mission(&load("1"), &Arc::default(), 0);
    step(&mut mission, 0, None);
    let mut restored = create_mission(&load("2"), &Arc::default(), 1);
    restored.restore(&mission.snapshot().unwrap()).unwrap();
    [5000, 5100].into_iter().for_each(|time| step(&mut restored, time, None));
    assert_eq!(restored.summary().unwrap().result, MissionResult::Succeeded);
}
