//! Which endpoints a tree uses, and which of their fields.

use navtree::failure::Reason;
use navtree::nodes::declared::Declarations;
use navtree::protocol::{
    Command, DynamicMessage, Endpoint, EndpointTable, Event, FieldSelection, Server, Topic,
    TopicMode,
};
use navtree::{Options, load_text};
use serde_json::json;

use crate::harness::{FIRST_EXECUTOR, History, TestCase};
use crate::sequence;

const LEAVES: &str = "
    IsWide: {test: sensor_msgs/Image, name: image, success: width > 1},
    IsDark: {test: sensor_msgs/Image, name: image, success: data.1 < 9},
    IsOpen: {test: std_msgs/Bool, name: door, success: data},
    Beep: {service: std_srvs/Trigger, name: beep},
    Grip: {action: fun/Grip, name: grip, motion: false}";

fn create_case(tree: &str) -> TestCase {
    TestCase::new(tree).with_declarations(LEAVES)
}

fn list_required_names(run: &History) -> Vec<&str> {
    run.needs.iter().map(|server| run.servers.name(*server)).collect()
}

#[test]
fn a_projection_has_only_the_selected_fields() {
    let message = DynamicMessage::from(json!({"a": {"b": 1, "c": 2}, "ab": 3, "list": [4, 5]}));
    let project = |paths: &[&str]| message.project(Some(&paths.iter().collect())).json().clone();
    assert_eq!(
        project(&["a.b", "list.1", "list.7", "x"]),
        json!({"a": {"b": 1}, "list": {"1": 5}})
    );
    assert_eq!(
        project(&["list.0", "list", "a", "a.b"]),
        json!({"a": {"b": 1, "c": 2}, "list": [4, 5]})
    );
    assert_eq!(project(&["a", "ab"])["ab"], 3);
    assert_eq!(project(&["ab", ""]), *message.json());
    assert_eq!(project(&[]), json!({}));
}

#[test]
fn the_core_receives_the_fields_of_all_leaves_and_no_others() {
    let message = "{width: 2, height: 3, data: [1, 2, 3]}";
    let run = create_case(&sequence("<IsWide/>", "<IsDark/>"))
        .with_scenario_yaml(&format!("messages: [{{topic: image, at: 1, message: {message}}}]"))
        .run()
        .assert_success();
    let received = run.received_events(FIRST_EXECUTOR).find_map(|(_, event)| match event {
        Event::Message { message, .. } => Some(message.json()),
        _ => None,
    });
    assert_eq!(received, Some(&json!({"width": 2, "data": {"1": 2}})));
}

#[test]
fn a_use_with_no_selection_gets_every_field() {
    let create_endpoint = || Endpoint::new("scan", "a/msg/B", TopicMode::In);
    let selective = create_endpoint().with_selected_fields(FieldSelection::from_iter(["range"]));
    for uses in [[selective.clone(), create_endpoint()], [create_endpoint(), selective]] {
        let mut table = EndpointTable::default();
        assert_eq!(uses.map(|endpoint| table.add_topic(endpoint)), [Topic(0); 2]);
        assert_eq!(table.topic(Topic(0)).selected_fields, None);
    }
}

#[test]
fn a_later_tree_that_reads_more_fields_gets_a_new_topic_in_a_replay_too() {
    let load = |tree, endpoints: &EndpointTable| {
        let options = Options { endpoints: endpoints.clone(), ..create_case(tree).options };
        let program = load_text(tree, "tree.xml", &options).unwrap();
        let (mut endpoints, resolve) =
            (program.endpoints().clone(), |name: &str| Ok::<_, ()>(name.into()));
        endpoints.resolve(resolve, resolve, resolve).unwrap();
        (Vec::from_iter(program.required_endpoints().clone()), endpoints)
    };
    let (first, endpoints) = load("<IsWide/>", &EndpointTable::default());
    let recorded = serde_json::from_value(json!(endpoints)).unwrap();
    for endpoints in [endpoints, recorded] {
        assert_eq!(load("<IsWide/>", &endpoints), (first.clone(), endpoints.clone()));
        let (second, endpoints) = load("<IsDark/>", &endpoints);
        assert_eq!([&first, &second], [&[Server::Topic(Topic(0))], &[Server::Topic(Topic(1))]]);
        assert_eq!(load("<IsDark/>", &endpoints), (second, endpoints));
    }
}

#[test]
fn a_reload_creates_a_node_type_only_for_a_changed_declaration() {
    let create_types = |timeout| {
        let text =
            format!("nodes: {{{LEAVES}, Go: {{action: a/B, name: go, timeout: {timeout}}}}}");
        Declarations::parse(&text, "n.yaml").unwrap().create_node_types(None).unwrap()
    };
    let count_new_types = |timeouts: [u8; 2]| {
        let [old, new] = timeouts.map(create_types);
        old.into_iter().zip(new).filter(|(old, new)| !std::ptr::eq(*old, *new)).count()
    };
    assert_eq!([count_new_types([1, 1]), count_new_types([1, 2])], [0, 1]);
}

#[test]
fn a_long_goal_adds_few_result_requests() {
    let run = create_case("<Grip/>").with_scenario_yaml("servers: {grip: {takes: 390s}}");
    let run = run.with_tick_rate(1.0).run().assert_success();
    let requests = run.commands().filter(|(.., command)| {
        matches!(command, Command::RequestResult { id, .. } if *id == run.goals[0].id)
    });
    // One every 4 s would be 98.
    assert!((16..25).contains(&requests.count()));
}

#[test]
fn a_restart_is_detected_late_in_a_long_goal() {
    let mut test_case = create_case("<Grip/>")
        .with_scenario_yaml("servers: {grip: {takes: 390s}}")
        .with_faults("{kind: down, server: behaviors, from: 200s, for: 1s}")
        .with_tick_rate(1.0);
    test_case.detects_restarts = false;
    let run = test_case.run().assert_failure(Reason::ServerLost);
    assert!(run.summary().duration.as_secs() < 205, "{:?}", run.summary());
}

#[test]
fn a_tree_names_a_server_as_behaviortree_ros2_does() {
    let tree = sequence(r#"<Beep service_name="rear/beep"/>"#, r#"<Grip action_name="left"/>"#);
    assert_eq!(
        list_required_names(&create_case(&tree).run().assert_success()),
        ["left", "rear/beep"]
    );
    let tree = r#"<Beep service_name="a" server_name="b"/>"#;
    let error = load_text(tree, "tree.xml", &create_case(tree).options).unwrap_err().to_string();
    assert!(error.contains("`server_name` already gives the name"), "{error}");
}

#[test]
fn a_name_may_come_from_a_constant_an_input_or_a_subtree() {
    let is_open = r#"<IsOpen topic_name="{door}"/>"#;
    let set_door = |name| format!(r#"<Script code="door := '{name}'"/>"#);
    let both = format!(
        "<Sequence>{}<Inverter>{is_open}</Inverter>{}{is_open}</Sequence>",
        set_door("lab"),
        set_door("hall")
    );
    let subtree = format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">
        <BehaviorTree ID="Main"><SubTree ID="Door" door="hall"/></BehaviorTree>
        <BehaviorTree ID="Door">{is_open}</BehaviorTree></root>"#
    );
    let scenario_yaml = "messages: [{topic: hall, at: 1, message: {data: true}},
        {topic: lab, at: 1, message: {data: false}}]";
    for test_case in
        [create_case(&both), create_case(&subtree), create_case(is_open).with_input("door", "hall")]
    {
        test_case.with_scenario_yaml(scenario_yaml).run().assert_success();
    }
}

#[test]
fn a_name_that_is_unknown_at_load_is_an_error() {
    let beep = r#"<Beep service_name="{side}"/>"#;
    let tree = sequence(r#"<Script code="a := 'x'; side := a .. '/beep'"/>"#, beep);
    let error = load_text(&tree, "tree.xml", &create_case(&tree).options).unwrap_err().to_string();
    assert!(error.contains("`side` is computed at run time"), "{error}");

    let body = sequence(beep, r#"<Script code="side := 'rear'"/>"#);
    let tree = format!(r#"<Repeat num_cycles="2">{body}</Repeat>"#);
    let run = create_case(&tree).with_input("side", "front").run().assert_failure(Reason::BadValue);
    assert_eq!(run.service_calls().len(), 1);
}
