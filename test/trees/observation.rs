//! The library interface for tree observers and custom node types.

use std::time::Duration;

use navtree::Options;
use navtree::Status::{Running, Success};
use navtree::engine::{
    Activity, Builder, Context, Input, Kind, Leaf, Node, NodeType, Output, Port, Status, Value,
};

use crate::harness::{TreeHarness, tree_time};

fn drain_status_changes(harness: &mut TreeHarness) -> Vec<String> {
    let activity: Vec<_> = harness.tree.drain_activity().collect();
    let change = |(node, activity)| match activity {
        Activity::Changed { to, .. } => Some(format!("{} {to}", harness.tree.name(node))),
        _ => None,
    };
    activity.into_iter().filter_map(change).collect()
}

#[test]
fn an_observer_sees_each_status_change_once_and_the_remaining_time() {
    let mut harness = TreeHarness::new(
        "<Timeout msec='100'><Sleep msec='{rest}' _skipIf='(rest := 60) == 0'/></Timeout>",
    );
    harness.tree.enable_activity_log();
    harness.tick(10);
    harness.tick(20);
    assert_eq!(drain_status_changes(&mut harness), ["Timeout RUNNING", "Sleep RUNNING"]);
    assert_eq!(
        Vec::from_iter(harness.tree.countdowns().map(|(_, countdown)| countdown.deadline)),
        [tree_time(110), tree_time(70)]
    );
    harness.tick(70);
    assert_eq!(
        drain_status_changes(&mut harness),
        ["Sleep SUCCESS", "Sleep IDLE", "Timeout SUCCESS", "Timeout IDLE"]
    );
    assert_eq!(harness.tree.countdowns().count(), 0);
}

#[derive(Clone)]
struct Scale(u32, Input<Duration>, Option<Output>);

impl Leaf for Scale {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let scaled = cx.read(&self.1).unwrap() * self.0;
        self.2.unwrap().write(Value::object(scaled), cx);
        Success
    }
}

#[test]
fn a_type_made_at_run_time_passes_objects_between_ports() {
    let ports = vec![Port::new::<Duration>("from", ""), Port::new::<Duration>("to", "").output()];
    let factor = 3;
    let build =
        move |node: &mut Builder| Node::leaf(Scale(factor, node.input("from"), node.output("to")));
    let triple = NodeType::declared(Kind::Action, "Triple".into(), String::new(), ports, build);
    let options = Options {
        nodes: vec![Box::leak(triple.into())],
        deferred_inputs: vec!["base".into()],
        ..Options::default()
    };
    let mut harness = TreeHarness::with_options(
        "<Sequence><Triple from='{base}' to='{rest}'/><Sleep msec='{rest}'/></Sequence>",
        &options,
    );
    harness.tree.set("base", Value::object(Duration::from_secs(2)));
    assert_eq!([0, 5999, 6000].map(|now| harness.tick(now)), [Running, Running, Success]);
    assert_eq!(harness.get_value("rest"), "6s");
}
