//! Tells from the velocity commands on the graph whether a controller or an operator drives.
//!
//! Commands from a node that is not Nav2's are an operator's, unless that node only relays Nav2's
//! commands, as a multiplexer or a base's own smoother does. A relay's commands overlap with
//! Nav2's. After Nav2's last, they decay to zero, or stay as they are if the controller has died.

use std::time::Duration;

use crate::geometry::Twist;
use crate::protocol::VelocitySender;
use crate::time::SteadyTime;

/// How long after Nav2's last command a relay may still follow it.
const RELAY_LATENCY: Duration = Duration::from_millis(300);
/// A foreign command that comes this long after the previous one starts a new series.
const MAX_INTERVAL: Duration = Duration::from_secs(1);
/// A new motion goal supersedes an operator's command that is older than this.
const OPERATOR_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Debug, Default)]
pub(super) struct VelocityCommands {
    /// When a server last commanded a velocity, zero included.
    last_controller_command: Option<SteadyTime>,
    /// Nav2's latest command that is not zero.
    last_nav2_motion: Option<(SteadyTime, Twist)>,
    has_nav2_commanded_zero: bool,
    /// The latest foreign command, unless it is zero.
    foreign: Option<ForeignCommand>,
}

#[derive(Clone, Copy, Debug)]
struct ForeignCommand {
    time: SteadyTime,
    twist: Twist,
    is_operator: bool,
    is_superseded: bool,
}

impl VelocityCommands {
    pub(super) fn on_command(&mut self, now: SteadyTime, sender: VelocitySender, twist: Twist) {
        let is_zero = twist == Twist::default();
        if sender == VelocitySender::Foreign {
            let is_operator = !self.is_relayed(now, twist);
            let command = ForeignCommand { time: now, twist, is_operator, is_superseded: false };
            self.foreign = (!is_zero).then_some(command);
            return;
        }
        if sender == VelocitySender::Controller {
            self.last_controller_command = Some(now);
        }
        self.has_nav2_commanded_zero = is_zero;
        if !is_zero {
            self.last_nav2_motion = Some((now, twist));
            self.foreign.iter_mut().for_each(|command| command.is_operator = false);
        }
    }

    /// Disregards an operator who has stopped publishing, until that operator's next command.
    pub(super) fn on_motion_goal_sent(&mut self, now: SteadyTime) {
        if let Some(command) = &mut self.foreign {
            command.is_superseded = now - command.time > OPERATOR_TIMEOUT;
        }
    }

    pub(super) fn last_controller_command(&self) -> Option<SteadyTime> {
        self.last_controller_command
    }

    /// Returns the time of an operator's latest command, unless that command is zero.
    pub(super) fn last_operator_command(&self) -> Option<SteadyTime> {
        let command = self.foreign?;
        (command.is_operator && !command.is_superseded).then_some(command.time)
    }

    fn is_relayed(&self, now: SteadyTime, twist: Twist) -> bool {
        let Some((nav2_time, nav2_twist)) = self.last_nav2_motion else { return false };
        let is_recent = now - nav2_time <= RELAY_LATENCY;
        match self.foreign.filter(|previous| now - previous.time <= MAX_INTERVAL) {
            Some(previous) if previous.is_operator => false,
            Some(previous) if twist == previous.twist => is_recent || !self.has_nav2_commanded_zero,
            Some(previous) => is_recent || is_decay(previous.twist, twist),
            None => is_recent && twist == nav2_twist,
        }
    }
}

fn is_decay(from: Twist, to: Twist) -> bool {
    let decays = |from: f64, to: f64| to.abs() <= from.abs() && from * to >= 0.0;
    decays(from.linear, to.linear) && decays(from.angular, to.angular)
}
