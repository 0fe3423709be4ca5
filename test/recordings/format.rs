//! Files of every version stay readable. Never regenerate the samples: add one for a new version.

use std::fs::File;
use std::time::Duration;

use navtree::geometry::{Odometry, Pose, Quaternion, Transform, Twist};
use navtree::protocol::*;
use navtree::record::{Entry, Outline, StateUpdate, Step, TopicFilter, Writer};
use navtree::time::SampleTime;
use serde_json::json;

use crate::{get_repository_path, read_entries, read_updates, run_navtree};

/// Returns steps with every kind of event and command of version 1.
fn create_version_1_steps() -> Vec<Step> {
    let (action, id, call) = (Action::SPIN, GoalId(uuid::Uuid::from_u128(7)), CallId(3));
    let (topic, time) = (Topic(1), Duration::from_millis(1500));
    let pose = Pose { x: 0.1, y: -2.0, yaw: 3.0 };
    let path = Path { frame: "map".into(), poses: [pose].into() };
    let fields = DynamicMessage::from(json!({"a": [1, -1, 0.5, null], "b": "c"}));
    let shift = StraightMove {
        distance: 1.0,
        speed: 0.5,
        allowance: time,
        disable_collision_checks: false,
    };
    let plan = PlanRequest {
        goals: path.clone(),
        start: Some(pose),
        planner_id: "p".into(),
        viapoints: Vec::new(),
    };
    let result = GoalResult {
        status: GoalStatus::Aborted,
        error_code: 104,
        error_msg: "stuck".into(),
        path: Some(path.clone()),
        fields: fields.clone(),
    };
    let goals = [
        Goal::NavigateToPose { frame: "map".into(), pose, behavior_tree: "t".into() },
        Goal::NavigateThroughPoses { poses: path.clone(), behavior_tree: "t".into() },
        Goal::FollowPath {
            path: path.clone(),
            controller_id: "c".into(),
            goal_checker_id: "g".into(),
            progress_checker_id: "p".into(),
            path_handler_id: "".into(),
        },
        Goal::Wait(time),
        Goal::Spin { angle: 1.0, allowance: time, disable_collision_checks: false },
        Goal::BackUp(shift),
        Goal::DriveOnHeading(shift),
        Goal::ComputePathToPose(plan.clone()),
        Goal::ComputePathThroughPoses(plan),
        Goal::Declared(action, fields.clone()),
    ];
    let requests = [
        Request::IsPathValid(path),
        Request::ClearCostmap(Service(1)),
        Request::Declared(Service(4), fields.clone()),
    ];
    let mut commands = vec![
        Command::InsertIntoJournal { action, id },
        Command::RemoveFromJournal { id },
        Command::CancelGoal { action, id },
        Command::RequestResult { action, id, call },
        Command::Publish { topic, message: fields.clone() },
        Command::ZeroVelocity,
    ];
    commands.extend(goals.map(|goal| Command::SendGoal { action, id, goal }));
    commands.extend(requests.map(|request| Command::Call { id: call, request }));
    use {CancelReply as Reply, GoalStatus::*};
    let statuses = [Unknown, Accepted, Executing, Canceling, Succeeded, Canceled, Aborted];
    let goals = statuses.map(|status| StatusEntry { id, accepted: time, status }).into();
    let mut events = vec![
        Event::GuardReady,
        Event::GuardUnavailable,
        Event::GoalReply { id, accepted: Some(time) },
        Event::GoalResult { action, id, call, result },
        Event::Status { action, goals },
        Event::Transform(Transform {
            parent: "map".into(),
            child: "odom".into(),
            translation: [1.0, 2.0, 3.0],
            rotation: Quaternion([0.0, 0.0, 0.6, 0.8]),
            is_static: true,
            time: Default::default(),
        }),
        Event::Odometry(Twist { linear: f64::NAN, angular: f64::INFINITY }.into()),
        Event::Clock(time),
        Event::Message { topic, message: fields.clone(), age: time },
        Event::Inherited { action, id },
        Event::NewGoal(NewGoal { key: "goal".into(), poses: vec![pose.into()], is_list: true }),
        Event::StateReplayed,
        Event::Pause,
        Event::Resume,
        Event::Cancel("why".into()),
        Event::Signal(15),
        Event::Stalled(time),
    ];
    let servers = [
        Server::Action(action),
        Server::Service(Service(0)),
        Server::Topic(topic),
        Server::Transforms,
    ];
    let replies = [Reply::Accepted, Reply::Refused, Reply::UnknownGoal, Reply::NotCancelable];
    let responses =
        [Response::PathValid(true), Response::Fields(fields), Response::Unsent("no".into())];
    events.extend(servers.map(Event::ServerReady));
    events.extend(replies.map(|reply| Event::CancelReply { id, reply }));
    events.extend(responses.map(|response| Event::Response { id: call, response }));
    let steps = events.iter().map(|event| Step::new(Some(event), &[]));
    steps.chain([Step::new(None, &commands)]).collect()
}

#[test]
fn every_version_1_step_is_read_as_it_was_written() {
    let new_file = tempfile::NamedTempFile::new().unwrap();
    let outline = Outline { title: "steps".into(), ..Outline::default() };
    let mut writer = Writer::new(File::create(&new_file).unwrap(), &outline, None).unwrap();
    create_version_1_steps()
        .iter()
        .for_each(|step| writer.write_step(Duration::ZERO, step).unwrap());
    writer.finish().unwrap();
    // Compares debug strings, in which NaN equals itself.
    let expected: Vec<_> = create_version_1_steps()
        .into_iter()
        .map(|step| format!("{:?}", Entry::Step(step)))
        .collect();
    for file in [new_file.path(), &get_repository_path("test/fixtures/version_1_steps.mcap")] {
        let read = read_entries(file, TopicFilter::Decisions)
            .into_iter()
            .map(|(_, entry)| format!("{entry:?}"));
        assert_eq!(read.collect::<Vec<_>>(), expected);
    }
}

/// Returns a step for each event, variant and field that version 2 adds.
fn create_version_2_steps() -> Vec<Step> {
    let (action, id, topic) = (Action::SPIN, GoalId(uuid::Uuid::from_u128(7)), Topic(1));
    let (stamp, age) = (Some(Duration::new(1_700_000_000, 5)), Some(Duration::from_millis(250)));
    let (pose, twist) = (Pose { x: 0.1, y: -2.0, yaw: 3.0 }, Twist { linear: 0.5, angular: -0.25 });
    let status = TopicStatus {
        publisher_count: 2,
        latched_count: 1,
        has_lost_publisher: true,
        mismatched_type: Some("std_msgs/msg/Bool".into()),
        period: age,
        is_orphaned: true,
        is_percent_scale: true,
    };
    let floats = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(DynamicMessage::encode_float);
    let poses = vec![navtree::literal::Target { stamp, ..pose.into() }];
    let mut events = vec![
        Event::NavigatorClientFound(action),
        Event::GoalUnsent { id, cause: "no client".into() },
        Event::TopicStatus { topic, status },
        Event::TopicStatus { topic, status: TopicStatus::default() },
        Event::Message { topic, message: json!({"ranges": floats}).into(), age: Duration::ZERO },
        Event::NewGoal(NewGoal { key: "goal".into(), poses, is_list: false }),
    ];
    for time in [SampleTime { stamp, age: None }, SampleTime { stamp, age }] {
        events.push(Event::Odometry(Odometry {
            twist,
            pose: Some(pose),
            frame: "odom".into(),
            time,
        }));
        events.push(Event::Transform(Transform {
            parent: "odom".into(),
            child: "base_link".into(),
            translation: [1.0, 2.0, 3.0],
            rotation: Quaternion([0.0, 0.0, 0.6, 0.8]),
            is_static: false,
            time,
        }));
    }
    let servers = [
        Server::Action(action),
        Server::Service(Service(0)),
        Server::Topic(topic),
        Server::Transforms,
    ];
    events.extend(servers.map(Event::ServerGone));
    let senders = [VelocitySender::Controller, VelocitySender::Nav2Relay, VelocitySender::Foreign];
    events.extend(senders.map(|sender| Event::VelocityCommand { sender, twist }));
    events.iter().map(|event| Step::new(Some(event), &[])).collect()
}

#[test]
fn every_version_2_step_is_read_as_it_was_written() {
    let steps = create_version_2_steps();
    let new_file = tempfile::NamedTempFile::new().unwrap();
    let outline = Outline { title: "steps".into(), ..Outline::default() };
    let mut writer = Writer::new(File::create(&new_file).unwrap(), &outline, None).unwrap();
    steps.iter().for_each(|step| writer.write_step(Duration::ZERO, step).unwrap());
    writer.finish().unwrap();
    let unwrap_step = |(_, entry)| match entry {
        Entry::Step(step) => step,
        other => panic!("expected a step, got {other:?}"),
    };
    for file in [new_file.path(), &get_repository_path("test/fixtures/version_2_steps.mcap")] {
        let actual = read_entries(file, TopicFilter::Decisions).into_iter().map(unwrap_step);
        assert_eq!(actual.collect::<Vec<_>>(), steps);
    }
}

#[test]
fn a_version_1_mission_is_read_and_replays_to_its_end() {
    let file = get_repository_path("test/fixtures/version_1_mission.mcap");
    let kinds = read_updates(&file)
        .iter()
        .map(std::mem::discriminant)
        .collect::<std::collections::HashSet<_>>();
    assert_eq!(kinds.len(), 13);
    let (exit_code, output) =
        run_navtree(&get_repository_path(""), &["replay", file.to_str().unwrap()]);
    assert!(exit_code == 0 && output.contains("mission succeeded after 21.65 s"), "{output}");
}

#[test]
fn a_file_of_many_chunks_is_complete_and_uses_bounded_memory() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let outline = Outline { title: "long".into(), ..Outline::default() };
    let mut writer = Writer::new(File::create(&file).unwrap(), &outline, None).unwrap();
    let heap = allocation_counter::measure(|| {
        for second in 0..5000 {
            writer.write_step(Duration::from_secs(second), &Step::new(None, &[])).unwrap();
            writer.flush().unwrap();
        }
    });
    assert!(heap.bytes_current < 200_000, "{heap:?}");
    writer.write_update(Duration::ZERO, &StateUpdate::Stop { confirmed: true }).unwrap();
    writer.finish().unwrap();
    assert_eq!(read_entries(file.path(), TopicFilter::Decisions).len(), 5000);
    assert_eq!(read_updates(file.path()), [StateUpdate::Stop { confirmed: true }]);
    // The mcap crate's reader also requires the footer.
    let bytes = std::fs::read(&file).unwrap();
    assert_eq!(mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap).count(), 5003);
}

/// Asserts that `value` has the types of `schema`, and no field that it neither lists nor describes.
/// Foxglove accepts only these types, and no array of arrays.
fn assert_conforms(value: &serde_json::Value, schema: &serde_json::Value) {
    let is_valid = match schema["type"].as_str().unwrap() {
        "object" => {
            for (name, field) in value.as_object().unwrap() {
                match schema["properties"].get(name) {
                    Some(field_schema) => assert_conforms(field, field_schema),
                    None => assert!(schema["description"].is_string(), "{name} is not in {schema}"),
                }
            }
            true
        }
        "array" => {
            value
                .as_array()
                .unwrap()
                .iter()
                .for_each(|item| assert_conforms(item, &schema["items"]));
            schema["items"]["type"] != "array"
        }
        "integer" => value.is_u64(),
        "number" => value.is_number(),
        "string" => value.is_string(),
        other => other == "boolean" && value.is_boolean(),
    };
    assert!(is_valid, "{value} does not conform to {schema}");
}

#[test]
fn every_json_message_conforms_to_its_topics_schema() {
    let directory = tempfile::tempdir().unwrap();
    let xml = r#"<root BTCPP_format="4" main_tree_to_execute="M"><BehaviorTree ID="M"><Sequence>
        <Script code="a := '3;1;0'; b := 1"/><UnsetBlackboard key="b"/>
        <SubTree ID="S" goal="{a}" _autoremap="true"/></Sequence></BehaviorTree><BehaviorTree ID="S">
        <Timeout msec="2s"><NavigateToWaypoint goal="{goal}"/></Timeout></BehaviorTree></root>"#;
    crate::simulate_tree(directory.path(), xml, "a", &[]);
    let (bytes, mut topics) = (std::fs::read(directory.path().join("a")).unwrap(), Vec::new());
    for message in mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap) {
        if message.channel.message_encoding == "json" {
            let schema = message.channel.schema.as_ref().expect(&message.channel.topic);
            assert_eq!(schema.encoding, "jsonschema");
            let [value, schema] =
                [&message.data, &schema.data].map(|json| serde_json::from_slice(json).unwrap());
            assert_conforms(&value, &schema);
            topics.push(message.channel.topic.clone());
        }
    }
    assert_eq!(std::collections::BTreeSet::from_iter(topics).len(), 16);
}
