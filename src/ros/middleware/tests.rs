//! Tests of the middleware against itself, on real DDS.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::convert::{from_path, write_path};
use super::json::Projection;
use super::message::Message;
use super::types::{MessageType, ServiceType};
use super::{ActionRequest, ActionServer, ActionType, EndpointClients, EventLoop, Node, Qos};
use crate::geometry::Pose;
use crate::protocol::{
    Action, CallId, Command, EndpointTable, Event, FieldSelection, Goal, GoalId, GoalStatus, Path,
    Server,
};

/// Creates a node in a namespace of its own.
pub(super) fn create_test_node(name: &str) -> Arc<Node> {
    Node::new(name, &format!("/test_{}", uuid::Uuid::new_v4().simple())).unwrap()
}

fn create_message(interface: &str, json: Json) -> anyhow::Result<Message> {
    Message::from_json(MessageType::load(interface)?, &json)
}

/// Passes events to `handle_event` until that returns true.
fn run_until<E: 'static>(
    event_loop: &mut EventLoop<E>,
    mut handle_event: impl FnMut(Option<E>) -> bool,
) {
    let start = Instant::now();
    loop {
        assert!(start.elapsed() < Duration::from_secs(120), "timed out");
        let event = event_loop.take();
        if event.is_none() {
            event_loop.wait(event_loop.now() + Duration::from_millis(20));
        }
        if handle_event(event) {
            return;
        }
    }
}

#[test]
fn a_missing_package_or_type_is_named() {
    let describe_error = |name| ActionType::load(name).err().unwrap().to_string();
    assert!(
        describe_error("no_msgs/action/Grip")
            .starts_with("no_msgs/action/Grip needs the package `no_msgs`")
    );
    assert_eq!(
        describe_error("nav2_msgs/action/Fly"),
        "the package `nav2_msgs` has no type nav2_msgs/action/Fly"
    );
    assert!(describe_error("../lib/action/X").contains("is not a ROS type"));
}

#[test]
fn a_value_that_its_field_cannot_hold_is_an_error() {
    let cases = [
        ("std_msgs/msg/UInt8", json!({"data": 256}), "takes 0 to 255, not 256"),
        ("std_msgs/msg/UInt8", json!({"data": 0.5}), "has another type"),
        ("std_msgs/msg/String", json!({"data": "a\0b"}), "NUL"),
        (
            "unique_identifier_msgs/msg/UUID",
            json!({"uuid": vec![0; 17]}),
            "17 items, expected at most 16",
        ),
        (
            "rcl_interfaces/msg/ParameterDescriptor",
            json!({"integer_range": [{}, {}]}),
            "expected at most 1",
        ),
        ("std_msgs/msg/Header", json!({"stamp": 5}), "`5` is not a message"),
    ];
    for (interface, json, expected) in cases {
        let error = format!("{:#}", create_message(interface, json).err().unwrap());
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_projection_reads_only_its_fields() {
    let fields = json!({"header": {"frame_id": "laser"}, "ranges": [1.5, {"$float": "inf"}, 2.5]});
    let scan = create_message("sensor_msgs/msg/LaserScan", fields).unwrap();
    let selection =
        FieldSelection::from_iter(["header.frame_id", "ranges.1", "ranges.7", "absent"]);
    let (read, _) =
        Projection::new(scan.root().shape(), Some(&selection)).read(scan.root()).unwrap();
    assert_eq!(
        *read.json(),
        json!({"header": {"frame_id": "laser"}, "ranges": {"1": {"$float": "inf"}}})
    );
}

#[test]
fn an_oversized_selection_is_refused() {
    let mut image = create_message("sensor_msgs/msg/Image", json!({"width": 1280})).unwrap();
    image.root_mut().get("data").resize(1 << 20).unwrap();
    assert!(image.root().read_all().unwrap_err().to_string().contains("exceed 32 MiB"));
    let selection = FieldSelection::from_iter(["width"]);
    let (read, byte_count) =
        Projection::new(image.root().shape(), Some(&selection)).read(image.root()).unwrap();
    assert_eq!((read.json(), byte_count < 1000), (&json!({"width": 1280}), true));
}

#[test]
fn a_path_is_written_and_read_by_offsets() {
    let poses = (0..100).map(|index| Pose { x: index.into(), y: -1.0, yaw: 0.0 });
    let path = Path { frame: "map".into(), poses: poses.collect() };
    let mut message = create_message("nav_msgs/msg/Path", Json::Null).unwrap();
    write_path(message.root_mut(), &path).unwrap();
    assert_eq!(from_path(message.root()), path);
    assert_eq!(message.root().read_all().unwrap().string("poses.99.header.frame_id"), Some("map"));
}

/// On Fast DDS each client also receives the other's responses, which make a take fail.
#[test]
fn two_clients_of_one_service_get_every_response() {
    const CALL_COUNT: usize = 150;
    const INTERFACE: &str = "std_srvs/srv/SetBool";
    let mut event_loop = EventLoop::<(usize, bool)>::new(create_test_node("two_clients"));
    let handle_request = |request: super::Field, responder: super::Responder| {
        responder.respond(&json!({"success": request.get("data").is_true()}));
        None
    };
    event_loop.create_service("echo", INTERFACE, handle_request).unwrap();
    let service_type = ServiceType::load(INTERFACE).unwrap();
    let clients = [(); 2].map(|()| event_loop.create_client("echo", service_type, Some).unwrap());
    run_until(&mut event_loop, |_| clients.iter().all(|client| client.is_available()));
    for index in 0..2 * CALL_COUNT {
        let request = json!({"data": index % 3 == 0});
        clients[index % 2]
            .send_json(&request, move |response| (index, response.get("success").is_true()));
    }
    let mut responses = Vec::new();
    run_until(&mut event_loop, |response| {
        responses.extend(response);
        responses.len() == 2 * CALL_COUNT
    });
    responses.sort();
    assert_eq!(responses, Vec::from_iter((0..2 * CALL_COUNT).map(|index| (index, index % 3 == 0))));
}

#[test]
fn a_subscription_can_be_destroyed_while_messages_arrive() {
    const INTERFACE: &str = "std_msgs/msg/UInt32";
    let mut event_loop = EventLoop::<u32>::new(create_test_node("churn"));
    let publisher = event_loop.create_publisher("count", INTERFACE, Qos::DEFAULT).unwrap();
    for round in 0..20 {
        let source = event_loop.subscribe("count", INTERFACE, Qos::DEFAULT, |message| {
            [message.get("data").integer::<u32>()]
        });
        run_until(&mut event_loop, |received| {
            publisher.publish_json(&json!({"data": round})).unwrap();
            received.inspect(|&received| assert_eq!(received, round)).is_some()
        });
        event_loop.remove_source(source.unwrap());
    }
}

#[test]
fn events_from_another_thread_arrive_in_order_beyond_one_batch() {
    let mut event_loop = EventLoop::<usize>::new(create_test_node("sender"));
    let sender = event_loop.create_sender::<usize>();
    let thread =
        std::thread::spawn(move || (0..1000).for_each(|index| sender.send_sized(index, 10_000)));
    let mut events = Vec::new();
    run_until(&mut event_loop, |event| {
        events.extend(event);
        events.len() == 1000
    });
    thread.join().unwrap();
    assert_eq!(events, Vec::from_iter(0..1000));
}

#[test]
fn ten_thousand_goals_each_get_their_reply_and_result() {
    const GOAL_COUNT: u128 = 10_000;
    const CONCURRENT_COUNT: u128 = 50;
    enum Input {
        Event(Event),
        Request(ActionRequest),
    }
    impl From<Event> for Input {
        fn from(event: Event) -> Self {
            Self::Event(event)
        }
    }
    let (node, action) = (create_test_node("soak"), Action::WAIT);
    let (mut endpoints, name) = (EndpointTable::default(), format!("{}/wait", node.name.namespace));
    endpoints.rename(Server::Action(action), name.clone());
    let mut event_loop = EventLoop::new(node);
    ActionServer::open(&mut event_loop, &name, "nav2_msgs/action/Wait", Input::Request).unwrap();
    let mut clients = EndpointClients::new(&mut event_loop, Vec::new());
    clients.open(&mut event_loop, &endpoints, &[Server::Action(action)].into()).unwrap();
    let create_goal = |number| {
        let id = GoalId(uuid::Uuid::from_u128(number));
        Command::SendGoal { action, id, goal: Goal::Wait(Duration::ZERO) }
    };
    let (mut finished_ids, start) = (std::collections::BTreeSet::new(), Instant::now());
    while finished_ids.len() < GOAL_COUNT as usize {
        assert!(
            start.elapsed() < Duration::from_secs(600),
            "{} goals have ended",
            finished_ids.len()
        );
        let now = event_loop.now();
        let mut commands = Vec::new();
        if clients
            .discovery
            .poll_events(&mut event_loop, now)
            .contains(&Event::ServerReady(Server::Action(action)))
        {
            commands.extend((1..=CONCURRENT_COUNT).map(create_goal));
        }
        while let Some(input) = event_loop.take() {
            match input {
                Input::Request(ActionRequest::Goal(_, _, reply)) => {
                    reply.send(Some(Duration::ZERO))
                }
                Input::Request(ActionRequest::Result(_, reply)) => {
                    reply.send(&GoalStatus::Succeeded.into())
                }
                Input::Event(Event::GoalReply { id, accepted: Some(_) }) => {
                    commands.push(Command::RequestResult { action, id, call: CallId(0) });
                }
                Input::Event(Event::GoalResult { id, result, .. }) => {
                    assert!(result.status == GoalStatus::Succeeded && finished_ids.insert(id));
                    let next_number = id.0.as_u128() + CONCURRENT_COUNT;
                    commands.extend((next_number <= GOAL_COUNT).then(|| create_goal(next_number)));
                }
                _ => panic!("an unexpected input has arrived"),
            }
        }
        commands.iter().for_each(|command| clients.send(&mut event_loop, &endpoints, command));
        event_loop.wait(now + Duration::from_millis(20));
    }
}
