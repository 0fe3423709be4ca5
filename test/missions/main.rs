//! Tests of whole missions on virtual time, checked against what the simulated servers observed.
//!
//! Message latency is 1 ms each way, the controller period is 50 ms, and the robot drives at 0.5
//! m/s from (0, 0). Unless a test specifies otherwise, the mission starts at time zero.

mod arrival;
mod clocks;
mod crashes;
mod declared;
mod dispatching;
mod endpoints;
mod feedback;
mod finally;
mod foreign_goals;
mod harness;
mod logic;
mod nav2_nodes;
mod nav2_servers;
mod nav2_utilities;
mod navigation;
mod optional_leaves;
mod patterns;
mod pause_while;
mod pauses;
mod persistence;
mod poses;
mod promises;
mod python;
mod results;
mod standstill;
mod startup;
mod stops;
mod strategies;
mod ticks;
mod topics;
mod transforms;
mod wait_and_retry;

use std::ops::RangeInclusive;
use std::time::Duration;

use navtree::protocol::Action;

const NAVIGATE: Action = Action::NAVIGATE_TO_POSE;
const FOLLOW: Action = Action::FOLLOW_PATH;
const WAIT: Action = Action::WAIT;

/// The interval between the first and the last zero velocity command after an alarm.
const ZERO_VELOCITY_BURST_DURATION: Duration = Duration::from_millis(270);

/// `DIRECT` and `DETOUR` each take about 9 s.
const DIRECT: &str = r#"<NavigateDirect goal="4;0"/>"#;
const DETOUR: &str = r#"<NavigateDetour goal="4;0"/>"#;

fn with_timeout(millis: u64, child: &str) -> String {
    format!(r#"<Timeout msec="{millis}">{child}</Timeout>"#)
}

fn fallback(first: &str, second: &str) -> String {
    format!("<Fallback>{first}{second}</Fallback>")
}

fn sequence(first: &str, second: &str) -> String {
    format!("<Sequence>{first}{second}</Sequence>")
}

fn race(first: &str, second: &str) -> String {
    format!(r#"<Parallel success_count="1" failure_count="1">{first}{second}</Parallel>"#)
}

fn retry(attempts: i32, child: &str) -> String {
    format!(r#"<RetryUntilSuccessful num_attempts="{attempts}">{child}</RetryUntilSuccessful>"#)
}

#[track_caller]
fn assert_millis(time: Duration, range: RangeInclusive<u128>) {
    assert!(range.contains(&time.as_millis()), "{time:?} is not within {range:?} ms");
}
