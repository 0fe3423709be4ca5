//! Invariants on the base: its ground-truth velocity at a confirmed stop, and zero velocity
//! commands.

use std::time::Duration;

use navtree::geometry::Twist;
use navtree::protocol::{Command, Event, MotionRole, VelocitySender};
use navtree::sim::{FaultKind, ProcessHealth, ServerProcess, StackOutput};

use super::{CheckResult, InvariantChecker};
use crate::harness::{FIRST_EXECUTOR, NEVER, TraceEntry, ms};

/// The period of the simulator's physics.
const PHYSICS_PERIOD: Duration = ms(50);

impl InvariantChecker<'_> {
    /// Returns whether the base was stationary for `duration` between `start_time` and `end_time`.
    pub(super) fn was_stationary(
        &self,
        start_time: Duration,
        end_time: Duration,
        duration: Duration,
    ) -> bool {
        // Noisy poses cannot distinguish a speed just below a threshold from one just above it.
        let margin = if self.has_fault(FaultKind::PoseNoise) { 3.0 } else { 1.0 };
        let velocities = &self.history.velocities;
        let end_times = velocities.iter().skip(1).map(|&(time, _)| time).chain([NEVER]);
        let mut stationary_since = None;
        velocities.iter().zip(end_times).any(|(&(start, twist), end)| {
            let is_stationary =
                twist.linear.abs() < 0.02 * margin && twist.angular.abs() < 0.05 * margin;
            stationary_since = is_stationary.then(|| stationary_since.unwrap_or(start));
            // A step's velocity applies to the preceding period.
            stationary_since.is_some_and(|stationary_since| {
                stationary_since.saturating_sub(PHYSICS_PERIOD).max(start_time) + duration
                    <= end.min(end_time)
            })
        })
    }

    pub(super) fn check_stationary_at_confirmation(&self) -> CheckResult {
        // Another client may start a motion at that moment, which noise hides for a few samples.
        let latency = if self.has_fault(FaultKind::PoseNoise) {
            6 * PHYSICS_PERIOD
        } else {
            2 * PHYSICS_PERIOD
        };
        for time in self.history.find_log_times("stop confirmed") {
            let is_frozen = self.history.lifetimes[FIRST_EXECUTOR].frozen_at <= time;
            ensure!(
                is_frozen
                    || self.was_stationary(time.saturating_sub(latency), time, Duration::ZERO),
                "a stop is confirmed at {time:?}, while the robot moves"
            );
        }
        Ok(())
    }

    pub(super) fn check_zero_velocity_has_no_conflict(&self) -> CheckResult {
        let (mut has_alarm, mut last_command) = ([false; 3], [[None; 2]; 3]);
        for (time, entry) in &self.history.trace {
            match *entry {
                TraceEntry::Received(client, Event::VelocityCommand { sender, twist }) => {
                    let is_foreign = sender == VelocitySender::Foreign;
                    let is_released = is_foreign && twist == Twist::default();
                    last_command[client][usize::from(is_foreign)] = (!is_released).then_some(*time);
                }
                // An idle guard receives no velocity commands.
                TraceEntry::Started(client) => last_command[client] = [None; 2],
                TraceEntry::Sent(client, Command::Log(_, ref line)) => {
                    has_alarm[client] |= line.starts_with("stop not confirmed");
                }
                TraceEntry::Sent(client, Command::ZeroVelocity) => {
                    ensure!(self.case.has_stop_topic, "zero velocity is sent with no stop topic");
                    let [controller, operator] = last_command[client];
                    ensure!(
                        has_alarm[client] || controller.is_none_or(|last| *time > last + ms(400)),
                        "zero velocity conflicts with a healthy controller at {time:?}"
                    );
                    // An operator whose commands overlap a controller's is indistinguishable from a
                    // multiplexer.
                    let overlaps =
                        |last: Duration| controller.is_some() && self.joystick_start_time() <= last;
                    ensure!(
                        operator.is_none() || controller.is_some_and(overlaps),
                        "zero velocity conflicts with an operator at {time:?}"
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn check_zero_velocity_after_controller_crash(&self) -> CheckResult {
        let has_other_driver = [FaultKind::Joystick, FaultKind::TakeOver, FaultKind::Bystander]
            .into_iter()
            .any(|kind| self.has_fault(kind));
        if !self.case.has_stop_topic || has_other_driver {
            return Ok(());
        }
        let mut changes = self.history.trace.iter().filter_map(|(time, entry)| match *entry {
            TraceEntry::GroundTruth(StackOutput::Health(ServerProcess::Controller, health)) => {
                Some((*time, health))
            }
            _ => None,
        });
        let Some((crash_time, ProcessHealth::Down)) = changes.next() else { return Ok(()) };
        let deadline = crash_time + ms(2000);
        let was_driving = self.history.goals.iter().any(|goal| {
            goal.role == MotionRole::Velocity
                && ServerProcess::from(goal.action) == ServerProcess::Controller
                && goal.ended_at == crash_time
                && self.is_responsible_for(FIRST_EXECUTOR, goal, crash_time)
        });
        let has_restarted = changes.next().is_some_and(|(time, _)| time <= deadline);
        let is_replaced = self.history.received_events(FIRST_EXECUTOR).any(|(time, event)| {
            matches!(event, Event::VelocityCommand { .. }) && crash_time < time && time <= deadline
        });
        let is_delayed =
            self.has_network_fault(ServerProcess::Controller, Duration::ZERO, deadline);
        let has_zero = self.history.commands().any(|(time, _, command)| {
            (crash_time.saturating_sub(ms(2000))..=deadline).contains(&time)
                && *command == Command::ZeroVelocity
        });
        ensure!(
            has_zero
                || !was_driving
                || has_restarted
                || is_replaced
                || is_delayed
                || !self.is_undisturbed(deadline),
            "the controller crashes at {crash_time:?}, and the base has no zero velocity by {deadline:?}"
        );
        Ok(())
    }

    fn joystick_start_time(&self) -> Duration {
        let joysticks =
            self.history.faults.iter().filter(|fault| fault.kind == FaultKind::Joystick);
        joysticks.map(|fault| fault.timing.start.min).min().unwrap_or(NEVER)
    }
}
