//! Groot2's monitor, on ephemeral ports. The client writes ZMTP 3.0 itself, so that it shares no
//! code with the server.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use navtree::dispatch::{MissionRequest, NavigationTarget};
use navtree::groot::GrootMonitors;
use navtree::record::{NodeState, Outline, StateUpdate, UpdateSink};
use navtree::settings::Settings;
use navtree::{Options, Program, load_text};
use serde_json::{Value, json};

const TREE: &str = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Sequence name="a &amp; b"><SubTree ID="Rest"/><SubTree ID="Rest"/></Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Rest"><Action ID="Sleep" msec="5"/></BehaviorTree>
</root>"#;

struct Client(TcpStream);

impl Client {
    fn connect(address: SocketAddr) -> Self {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(40))).unwrap();
        let mut greeting = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL".to_vec();
        greeting.resize(64, 0);
        stream.write_all(&greeting).unwrap();
        stream.read_exact(&mut greeting).unwrap();
        stream.write_all(b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03REQ").unwrap();
        let mut client = Self(stream);
        assert!(client.read_frames()[0].starts_with(b"\x05READY"));
        client
    }

    fn read_frames(&mut self) -> Vec<Vec<u8>> {
        let mut read_bytes = |count| {
            let mut bytes = vec![0; count];
            self.0.read_exact(&mut bytes).unwrap();
            bytes
        };
        let mut frames = Vec::new();
        loop {
            let flags = read_bytes(1)[0];
            let size = read_bytes(if flags & 2 == 0 { 1 } else { 8 });
            frames.push(read_bytes(size.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte))));
            if flags & 1 == 0 {
                return frames;
            }
        }
    }

    fn exchange_frames(&mut self, frames: &[&[u8]]) -> Vec<Vec<u8>> {
        let mut bytes = vec![1, 0];
        for (index, frame) in frames.iter().enumerate() {
            bytes.extend([u8::from(index + 1 < frames.len()), frame.len() as u8]);
            bytes.extend(*frame);
        }
        self.0.write_all(&bytes).unwrap();
        self.read_frames().split_off(1)
    }

    fn request(&mut self, letter: u8, arguments: &[&[u8]]) -> Vec<Vec<u8>> {
        self.exchange_frames(&[&[&[2, letter, 1, 2, 3, 4][..]], arguments].concat())
    }

    fn request_tree(&mut self) -> String {
        String::from_utf8(self.request(b'T', &[]).remove(1)).unwrap()
    }

    fn request_statuses(&mut self) -> Vec<u8> {
        self.request(b'S', &[])[1].chunks(3).map(|entry| entry[2]).collect()
    }
}

fn load_program(text: &str) -> Arc<Program> {
    load_text(text, "tree.xml", &Options::default()).unwrap().into()
}

fn start_monitors(settings: Settings) -> (GrootMonitors, Vec<Result<SocketAddr, String>>) {
    GrootMonitors::start(&settings, &load_program(TREE), &load_program("<AlwaysFailure/>"))
}

fn create_settings() -> Settings {
    Settings {
        enable_groot_monitoring: true,
        groot_server_port: 0,
        through_poses_groot_server_port: 0,
        ..Settings::default()
    }
}

fn start_monitor() -> (GrootMonitors, SocketAddr) {
    let (monitors, mut addresses) = start_monitors(create_settings());
    (monitors, addresses.remove(0).unwrap())
}

fn begin_mission(monitors: &GrootMonitors, tree: &str, target: Option<NavigationTarget>) {
    let request = MissionRequest::new(None, target, load_program(tree), Arc::default(), 0).unwrap();
    monitors.prepare_mission(&request);
    let outline = Outline::new(&request.program.instantiate(), SystemTime::now());
    monitors.begin_mission(&outline, Duration::ZERO);
}

fn set_state(monitors: &GrootMonitors, node: usize, state: NodeState) {
    monitors.add_update(Duration::from_secs(100), &StateUpdate::Node { node, state });
}

#[test]
fn the_default_tree_is_served_on_loopback_with_one_instance_for_each_subtree() {
    let (_monitors, address) = start_monitor();
    assert!(address.ip().is_loopback());
    let mut client = Client::connect(address);
    let xml = client.request_tree();
    let expected = r#"<root BTCPP_format="4" main_tree_to_execute="Main">
<BehaviorTree ID="Main" _fullpath="">
<Sequence name="a &amp; b" _uid="1">
<SubTree ID="Rest" _fullpath="Rest::2" name="Rest" _uid="2"/>
<SubTree ID="Rest" _fullpath="Rest::4" name="Rest" _uid="4"/>
</Sequence>
</BehaviorTree>
<BehaviorTree ID="Rest" _fullpath="Rest::2">
<Sleep name="Sleep" _uid="3" msec="5"/>
</BehaviorTree>
<BehaviorTree ID="Rest" _fullpath="Rest::4">
<Sleep name="Sleep" _uid="5" msec="5"/>
</BehaviorTree>
"#;
    assert!(xml.starts_with(expected) && xml.contains(r#"<Control ID="Sequence">"#), "{xml}");
    let reply = client.request(b'S', &[]);
    assert_eq!((&reply[0][..6], reply[0].len()), (&[2, b'S', 1, 2, 3, 4][..], 22));
    assert_eq!(reply[1], [1, 0, 0, 2, 0, 0, 3, 0, 0, 4, 0, 0, 5, 0, 0]);
}

#[test]
fn statuses_follow_the_mission_and_the_uuid_follows_the_tree() {
    let (monitors, address) = start_monitor();
    let mut client = Client::connect(address);
    let header = client.request(b'S', &[]).remove(0);
    begin_mission(&monitors, TREE, None);
    use NodeState::{Failure, Halted, Running, Success};
    for (node, state) in [(0, Running), (1, Success), (2, Failure), (3, Running), (3, Halted)] {
        set_state(&monitors, node, state);
    }
    assert_eq!(client.request_statuses(), [1, 2, 3, 11, 0]);
    monitors.add_update(Duration::ZERO, &StateUpdate::End(Default::default()));
    assert_eq!(client.request_statuses(), [11, 12, 13, 11, 0]);
    assert_eq!(client.request(b'S', &[])[0], header);

    begin_mission(&monitors, "<AlwaysSuccess/>", None);
    assert_eq!(client.request_statuses(), [0]);
    assert_ne!(client.request(b'S', &[])[0], header);
}

#[test]
fn the_main_blackboard_is_served_by_name_or_for_an_empty_list() {
    let (monitors, address) = start_monitor();
    begin_mission(&monitors, TREE, None);
    for (key, value) in [("count", Some("7")), ("id", Some("007")), ("a", Some("")), ("a", None)] {
        let update =
            StateUpdate::Blackboard { scope: 0, key: key.into(), value: value.map(String::from) };
        monitors.add_update(Duration::ZERO, &update);
    }
    let mut client = Client::connect(address);
    let mut request_blackboards = |names: &[u8]| -> Value {
        rmp_serde::from_slice(&client.request(b'B', &[names])[1]).unwrap()
    };
    let expected = json!({"Main": {"count": 7, "id": "007"}});
    assert_eq!(request_blackboards(b""), expected);
    assert_eq!(request_blackboards(b"Other;Main"), expected);
    assert_eq!(request_blackboards(b"Other"), json!({}));
}

#[test]
fn a_recording_keeps_the_latest_thousand_transitions() {
    let (monitors, address) = start_monitor();
    let mut client = Client::connect(address);
    assert_eq!(client.request(b'r', &[b"start"]).len(), 2);
    begin_mission(&monitors, TREE, None);
    (0..2000).for_each(|_| set_state(&monitors, 0, NodeState::Running));
    set_state(&monitors, 2, NodeState::Failure);
    let transitions = client.request(b't', &[]).remove(1);
    assert_eq!(transitions.len(), 9000);
    let [time @ .., 3, 0, 3] = &transitions[8991..] else { panic!("{transitions:?}") };
    let microseconds = time.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
    assert!((99_000_000..200_000_000).contains(&microseconds), "{microseconds}");

    assert_eq!(client.request(b'r', &[b"stop"]).len(), 1);
    set_state(&monitors, 2, NodeState::Success);
    assert!(client.request(b't', &[])[1].is_empty());
}

#[test]
fn hooks_and_malformed_requests_get_an_error_and_the_connection_survives() {
    let (_monitors, address) = start_monitor();
    let mut client = Client::connect(address);
    for letter in *b"IRUAX" {
        let reply = client.request(letter, &[b"{}"]);
        assert!(reply[0] == b"error" && String::from_utf8_lossy(&reply[1]).contains("read-only"));
    }
    for letter in *b"Br?" {
        assert_eq!(client.request(letter, &[])[0], b"error");
    }
    assert_eq!(client.exchange_frames(&[b"\x02T"])[0], b"error");
    assert_eq!(client.request(b'D', &[])[1], b"[]");
}

#[test]
fn an_oversized_request_closes_only_its_connection() {
    let (_monitors, address) = start_monitor();
    let (Client(mut stream), mut other_client) =
        (Client::connect(address), Client::connect(address));
    stream.write_all(&[&[2][..], &(1_u64 << 50).to_be_bytes()].concat()).unwrap();
    assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    assert_eq!(other_client.request_statuses().len(), 5);
}

#[test]
fn a_through_poses_mission_goes_to_its_own_monitor() {
    let (monitors, addresses) =
        start_monitors(Settings { through_poses_groot_monitoring: true, ..create_settings() });
    let [mut main, mut through_poses] =
        [0, 1].map(|index| Client::connect(addresses[index].clone().unwrap()));
    assert!(through_poses.request_tree().contains("<AlwaysFailure"));
    begin_mission(&monitors, "<AlwaysSuccess/>", Some(NavigationTarget::Poses(Vec::new())));
    set_state(&monitors, 0, NodeState::Success);
    assert_eq!(through_poses.request_statuses(), [2]);
    assert_eq!(main.request_statuses(), [0; 5]);
}

#[test]
fn no_monitor_runs_by_default_or_on_a_port_that_is_in_use() {
    let (monitors, results) = start_monitors(Settings::default());
    assert!(!monitors.is_enabled() && results.is_empty());
    let groot_server_port = start_monitor().1.port();
    let (monitors, results) = start_monitors(Settings { groot_server_port, ..create_settings() });
    assert!(!monitors.is_enabled());
    assert!(results[0].as_ref().unwrap_err().contains(&format!("port {groot_server_port}")));
}
