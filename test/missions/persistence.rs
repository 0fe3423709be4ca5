//! Snapshots: a mission that is suspended or killed continues where it was.

mod durable_starts;
mod format;
mod outputs;
mod preemption;
mod properties;
mod restarts;
mod runner;
mod saved_state;

use crate::harness::TestCase;

const LEAVES: &str = "Open: {service: std_srvs/Trigger, name: open, outputs: {reply: message}},
    Query: {service: std_srvs/Trigger, name: query, repeatable: true},
    Lift: {action: a/Lift, name: lift, motion: false},
    Scan: {action: a/Scan, name: scan, motion: false, repeatable: true},
    Sweep: {action: a/Sweep, name: sweep},
    Notify: {publish: std_msgs/Empty, name: notify},
    Blink: {publish: std_msgs/Empty, name: blink, repeatable: true},
    Confirm: {wait_for: std_msgs/Empty, name: confirm, timeout: 10s}";

/// Creates a test case whose tree is a Sequence of `children`, which may use [`LEAVES`].
fn create_case(children: &str) -> TestCase {
    TestCase::new(&format!("<Sequence>{children}</Sequence>")).with_declarations(LEAVES)
}
