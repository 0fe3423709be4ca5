//! Computes a mission's expected start time and timeout expiry from the events that it received.

use std::time::Duration;

use navtree::protocol::{Command, Event, Server};
use navtree::time::SampleTime;

use super::case::PropertyCase;
use crate::harness::{FIRST_EXECUTOR, History, NEVER};

const MAX_CLOCK_STEP: Duration = Duration::from_secs(5);

/// Returns when the first executor's mission started.
pub(crate) fn find_start_time(history: &History) -> Duration {
    let is_start = |command: &Command| matches!(command, Command::Log(_, line) if line.ends_with("the mission starts"));
    let start = history
        .commands()
        .find(|&(_, client, command)| client == FIRST_EXECUTOR && is_start(command));
    start.map_or(NEVER, |(time, ..)| time)
}

/// Returns when the first executor had discovered every endpoint that its tree uses, with sensor
/// stamps that had advanced within `max_age`.
pub(crate) fn find_ready_time(
    case: &PropertyCase,
    history: &History,
    max_age: Duration,
) -> Duration {
    let mut servers = history.needs.clone();
    servers.retain(|server| !matches!(server, Server::Topic(_)));
    let needs_pose = servers.remove(&Server::Transforms);
    let has_motion = servers.iter().any(|server| {
        matches!(*server, Server::Action(action) if history.servers.action(action).role.is_motion())
    });
    if servers.is_empty() && !needs_pose && case.clock.is_none() {
        return Duration::ZERO;
    }
    // For odometry, the base transform and the localiser's: the stamp, and when it last advanced.
    let (mut sources, mut clock) = ([(None, None); 3], None);
    for (time, event) in history.received_events(FIRST_EXECUTOR) {
        let mut record = |index: usize, sample: SampleTime| {
            let (stamp, advanced_at) = &mut sources[index];
            let has_advanced = sample.age.is_some() || stamp.is_some() && sample.stamp > *stamp;
            // Without a maximum age, any transform may provide the first pose.
            if has_advanced || max_age == NEVER && index > 0 {
                *advanced_at = Some(time);
            }
            *stamp = sample.stamp;
        };
        match event {
            Event::ServerReady(server) => _ = servers.remove(server),
            Event::Odometry(odometry) => record(0, odometry.time),
            Event::Transform(transform) => {
                record(1 + usize::from(&*transform.parent == "map"), transform.time)
            }
            Event::Clock(new) if clock.replace(*new) > Some(*new) => {
                sources[1..].fill((None, None))
            }
            _ => {}
        }
        let [odometry, base, localiser] =
            sources.map(|(_, advanced_at)| advanced_at.is_some_and(|at| time - at <= max_age));
        let has_sensors = (!has_motion || odometry || base || max_age == NEVER)
            && (!needs_pose || base && localiser);
        if servers.is_empty() && has_sensors && clock.is_some() == case.clock.is_some() {
            return time;
        }
    }
    NEVER
}

/// Returns the earliest and latest time at which `duration` has elapsed on the tree's clock since
/// `start_time`. The two differ because a clock message at `start_time`, or a pause at the expiry,
/// may be handled in either order.
pub(crate) fn compute_expiry_range(
    case: &PropertyCase,
    history: &History,
    start_time: Duration,
    duration: Duration,
) -> [Duration; 2] {
    let pauses = history.pauses(FIRST_EXECUTOR);
    [true, false].map(|is_earliest| {
        if case.clock.is_none() {
            let later_pauses = pauses.iter().filter(|&&(_, resume)| resume > start_time);
            return later_pauses.fold(
                start_time.saturating_add(duration).min(NEVER),
                |deadline, &(pause, resume)| {
                    let is_extended = pause < deadline || pause == deadline && !is_earliest;
                    if is_extended {
                        (deadline + (resume - pause.max(start_time))).min(NEVER)
                    } else {
                        deadline
                    }
                },
            );
        }
        let messages = &history.clock_messages;
        let first = messages
            .partition_point(|&(time, _)| time < start_time || time == start_time && !is_earliest);
        let mut elapsed = Duration::ZERO;
        for &[(_, last), (time, stamp)] in messages[first.saturating_sub(1)..].array_windows() {
            elapsed += stamp
                .checked_sub(last)
                .filter(|&step| step <= MAX_CLOCK_STEP)
                .filter(|_| !pauses.iter().any(|&(pause, resume)| pause < time && time <= resume))
                .unwrap_or_default();
            if elapsed >= duration {
                return time;
            }
        }
        NEVER
    })
}

/// Returns when `client` first sent a goal or a service request.
pub(crate) fn find_first_request_time(history: &History, client: usize) -> Duration {
    let is_request =
        |command: &Command| matches!(command, Command::SendGoal { .. } | Command::Call { .. });
    let first =
        history.commands().find(|(_, sender, command)| *sender == client && is_request(command));
    first.map_or(NEVER, |(time, ..)| time)
}
