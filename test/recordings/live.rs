//! The live view's server, on ephemeral ports.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use navtree::record::{ExecutorUpdate, NodeEnd, Outline, StateUpdate, UpdateSink};
use navtree::view::{LiveHistory, serve};
use serde_json::{Value, json};

fn send_request(address: SocketAddr, request: &str) -> TcpStream {
    let mut connection = TcpStream::connect(address).unwrap();
    connection.set_read_timeout(Some(Duration::from_secs(40))).unwrap();
    connection.write_all(format!("{request}\r\n\r\n").as_bytes()).unwrap();
    connection
}

fn stream_events(address: SocketAddr) -> impl Iterator<Item = Value> {
    let lines =
        BufReader::new(send_request(address, "GET /story HTTP/1.1\r\nHost: localhost")).lines();
    lines.filter_map(|line| serde_json::from_str(line.unwrap().strip_prefix("data:")?).ok())
}

fn begin_mission(live: &LiveHistory, title: &str) {
    live.begin_mission(&Outline { title: title.into(), ..Outline::default() }, Duration::ZERO);
}

fn set_blackboard_value(live: &LiveHistory, key: &str, value: usize) {
    let value = Some(value.to_string());
    live.add_update(Duration::ZERO, &StateUpdate::Blackboard { scope: 0, key: key.into(), value });
}

#[test]
fn only_same_origin_get_requests_are_served() {
    let address = serve(0, LiveHistory::default()).unwrap();
    assert!(address.ip().is_loopback());
    for (request, status) in [
        ("GET / HTTP/1.1\r\nHost: 127.0.0.1:8420", "200"),
        ("GET /?a HTTP/1.1\r\nhost: LocalHost:9\r\nOrigin: http://localhost:9", "200"),
        ("GET / HTTP/1.1\r\nHost: [::1]:9", "200"),
        ("GET / HTTP/1.1", "403"),
        ("GET /story HTTP/1.1\r\nHost: localhost.example:8420", "403"),
        ("GET /story HTTP/1.1\r\nHost: localhost:9\r\nOrigin: http://localhost:10", "403"),
        ("GET /story HTTP/1.1\r\nHost: localhost\r\nOrigin: null", "403"),
        ("POST / HTTP/1.1\r\nHost: localhost", "405"),
        ("GET /other HTTP/1.1\r\nHost: localhost", "404"),
        ("hello", "400"),
    ] {
        let mut response = String::new();
        send_request(address, request).read_to_string(&mut response).unwrap();
        assert_eq!(&response[9..12], status, "{request}");
    }
}

#[test]
fn a_second_robot_takes_another_port() {
    let first = serve(0, LiveHistory::default()).unwrap();
    assert!(serve(first.port(), LiveHistory::default()).unwrap().port() > first.port());
}

#[test]
fn a_client_gets_each_update_once_and_an_outline_for_each_mission() {
    let live = LiveHistory::default();
    begin_mission(&live, "first");
    set_blackboard_value(&live, "a", 1);
    let mut events = stream_events(serve(0, live.clone()).unwrap());
    let mut next = || events.find(|event| event["updates"].get(0).is_some()).unwrap();
    assert_eq!(next()["outline"]["title"], "first");
    set_blackboard_value(&live, "a", 2);
    let event = next();
    assert_eq!(
        event["updates"],
        json!([[0.0, {"kind": "blackboard", "scope": 0, "key": "a", "value": "2"}]])
    );
    assert!(event["outline"].is_null());
    begin_mission(&live, "second");
    assert_eq!(events.find_map(|event| event.get("outline").cloned()).unwrap()["title"], "second");
}

#[test]
fn a_late_client_gets_the_current_state_despite_a_stalled_client() {
    let live = LiveHistory::default();
    let address = serve(0, live.clone()).unwrap();
    let _stalled_client = send_request(address, "GET /story HTTP/1.1\r\nHost: localhost");
    begin_mission(&live, "long");
    set_blackboard_value(&live, "early", 1);
    let failure = NodeEnd { reason: Some("blocked".into()), is_origin: true, ..NodeEnd::default() };
    live.add_update(Duration::ZERO, &StateUpdate::NodeEnd(failure.into()));
    (0..50_000).for_each(|count| set_blackboard_value(&live, "count", count));
    let event = stream_events(address).next().unwrap();
    let updates = event["updates"].as_array().unwrap();
    assert!(updates.len() < 10_000 && updates.iter().any(|entry| entry[1]["key"] == "early"));
    assert!(updates.iter().any(|entry| entry[1]["reason"] == "blocked"));
    assert_eq!(updates.last().unwrap()[1]["value"], "49999");
}

#[test]
fn an_idle_node_sends_heartbeats_and_its_lists_once() {
    let live = LiveHistory::default();
    let send_status = |id: usize, state: &str| {
        let status = json!({"id": id.to_string(), "state": state});
        live.update_executor(&ExecutorUpdate::MissionStatus(status.to_string()));
    };
    for id in 0..200 {
        send_status(id, "queued");
        live.update_executor(&ExecutorUpdate::Rejection(std::time::UNIX_EPOCH, id.to_string()));
    }
    (1..200).for_each(|id| send_status(id, "succeeded"));
    let mut events = stream_events(serve(0, live.clone()).unwrap());
    let first = events.next().unwrap();
    let [missions, rejections] =
        ["missions", "rejections"].map(|key| first[key].as_array().unwrap());
    assert_eq!((missions.len(), &missions[0]), (51, &json!({"id": "0", "state": "queued"})));
    assert_eq!((rejections.len(), &rejections[49]), (50, &json!([0.0, "199"])));
    assert_eq!(events.nth(1).unwrap(), json!({"has_mission": false}));
}
