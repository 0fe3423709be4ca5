//! The supervisor's part in a stop: it waits for the standstill, raises the alarm, and commands
//! zero velocity when no server will.

use std::time::Duration;

use super::ordering::GoalOrdering;
use super::standstill::{StandstillMonitor, StopResult};
use super::tracked::{Origin, TrackedGoal};
use super::{STOP_CONFIRMED, STOP_NOT_CONFIRMED, Supervisor};
use crate::geometry::Twist;
use crate::literal::format_duration;
use crate::protocol::{Command, CommandQueue, Event, Level, MotionRole, VelocitySender};
use crate::time::SteadyTime;

/// A server that has commanded a velocity this recently is alive, even if it does not answer.
const COMMAND_MAX_AGE: Duration = Duration::from_millis(500);

impl Supervisor {
    /// Returns the sources that could confirm a stop, if none of them is fresh.
    pub(crate) fn missing_motion_sensors(&self) -> Option<String> {
        (!self.sensors.has_fresh_source()).then(|| self.sensors.describe_sources(&self.settings))
    }

    /// Returns whether a motion of ours may be live, or its stop has no result yet.
    pub(crate) fn is_stop_pending(&self) -> bool {
        self.unconfirmed.is_none() && (self.stop.is_some() || self.has_live_motion())
    }

    /// Starts to wait for the standstill after a goal that only a dead executor knew.
    pub(super) fn inherit_stop(&mut self, now: SteadyTime) {
        let (name, ordering) =
            ("the executor's last goal".into(), self.foreign_goals.next_ordering());
        self.stop = Some(StandstillMonitor::new(now, &self.sensors, name, ordering));
    }

    /// Makes all timeouts run on the steady clock, so that a paused simulator cannot keep a
    /// process from exiting.
    pub(super) fn stop_following_simulator(&mut self) {
        self.follows_simulator = false;
    }

    /// Starts to wait for the standstill after `goal`.
    pub(super) fn expect_standstill(&mut self, now: SteadyTime, goal: &TrackedGoal) {
        let name = goal.name();
        self.stop = Some(StandstillMonitor::new(now, &self.sensors, name, goal.ordering));
    }

    pub(super) fn on_sensor_event(&mut self, now: SteadyTime, event: &Event) {
        let Some(sample) = self.sensors.handle(event, self.is_awaiting_sensors()) else { return };
        if self.unconfirmed.is_none() || !self.goals.iter().all(TrackedGoal::is_gone) {
            self.late_stop = None;
        } else if self.late_stop.is_none() {
            let ordering = self.foreign_goals.next_ordering();
            self.late_stop =
                Some(StandstillMonitor::new(now, &self.sensors, String::new(), ordering));
        }
        // A stop that a sample has confirmed stays so until the next step reports it.
        for stop in
            self.stop.iter_mut().filter(|stop| !stop.is_stationary()).chain(&mut self.late_stop)
        {
            stop.on_sample(now, sample, &self.sensors, &self.settings);
        }
    }

    pub(super) fn on_velocity_command(
        &mut self,
        now: SteadyTime,
        sender: VelocitySender,
        twist: Twist,
    ) {
        self.velocity_commands.on_command(now, sender, twist);
        if sender == VelocitySender::Controller && self.unconfirmed.is_none() {
            self.burst.abort();
        }
    }

    pub(super) fn stop_deadline(&self) -> SteadyTime {
        // A goal that is on its way may yet be rejected, and then the stop is still owed.
        let stop = self.stop.as_ref().filter(|_| !self.has_live_motion());
        stop.map_or(SteadyTime::NEVER, |stop| {
            stop.deadline(&self.sensors, &self.settings, self.follows_simulator)
        })
    }

    pub(super) fn monitor_stop(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        let Some(stop) = &self.stop else { return };
        let is_operator_driving = !self.has_live_motion()
            && self.velocity_commands.last_operator_command() >= Some(stop.start);
        let (level, line) = match stop.result(
            now,
            self.stop_deadline(),
            &self.sensors,
            &self.settings,
        ) {
            Some(StopResult::Confirmed(after)) => {
                let after = format_duration(after);
                (
                    Level::Info,
                    format!(
                        "{STOP_CONFIRMED}: the robot was stationary {after} after the goal's end"
                    ),
                )
            }
            _ if self.foreign_goals.has_motion_after(stop.last_motion) => {
                (Level::Warn, "another client has taken over, so the stop is not checked".into())
            }
            _ if is_operator_driving => {
                let line =
                    "an operator's velocity commands have taken over, so the stop is not checked";
                (Level::Warn, line.into())
            }
            Some(StopResult::Unconfirmed(cause)) => {
                let last_motion = stop.last_motion;
                self.stop = None;
                self.fail_to_stop(now, cause, out);
                return self.cancel_late_child_goals(now, last_motion, out);
            }
            None => return,
        };
        self.stop = None;
        out.log(level, line);
    }

    /// Cancels the goals that were accepted during our navigation but appeared only after it. They
    /// could be another client's, so this is a last resort.
    fn cancel_late_child_goals(
        &mut self,
        now: SteadyTime,
        parent: GoalOrdering,
        out: &mut CommandQueue,
    ) {
        while let Some((action, id, ordering)) = self.foreign_goals.take_late_child_goal(parent) {
            out.push(Command::InsertIntoJournal { action, id });
            self.track(now, action, id, Origin::Adopted, ordering).cancel(now, out);
            if let Some(goal) = self.goals.last_mut() {
                goal.repeat_requests(now, &mut self.ids, out);
            }
        }
    }

    pub(super) fn fail_to_stop(&mut self, now: SteadyTime, cause: String, out: &mut CommandQueue) {
        out.log(Level::Error, format!("{STOP_NOT_CONFIRMED}: {cause}"));
        if self.unconfirmed.is_none() {
            self.start_zero_burst(now);
        }
        self.unconfirmed.get_or_insert(cause);
    }

    /// Returns when a server that commands the base counts as dead, and the index of its goal.
    pub(super) fn next_controller_death(&self) -> Option<(SteadyTime, usize)> {
        let live = || self.goals.iter().enumerate().filter(|(_, goal)| goal.may_move_base());
        // A navigator drives through child goals, and a declared action may.
        let has_drive_goal = live().any(|(_, goal)| goal.role == MotionRole::Velocity);
        let commands_velocity = |goal: &TrackedGoal| {
            goal.role == MotionRole::Velocity || !goal.action.is_nav2() && !has_drive_goal
        };
        let deaths = live().filter(|(_, goal)| commands_velocity(goal));
        let deaths = deaths
            .filter_map(|(index, goal)| Some((self.liveness.unresponsive_at(goal.action)?, index)));
        deaths.min().map(|(time, index)| (time.max(self.controller_command_expiry()), index))
    }

    /// Stops the base if its controller has died: the base may keep the last command for ever.
    pub(super) fn monitor_controller(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        while let Some((time, index)) = self.next_controller_death()
            && now >= time
        {
            let action = self.goals[index].action;
            self.liveness.mark_reported(action);
            let server = &self.endpoints.action(action).name;
            self.on_controller_death(now, &format!("{server} does not answer"), out);
        }
    }

    pub(super) fn on_controller_death(
        &mut self,
        now: SteadyTime,
        cause: &str,
        out: &mut CommandQueue,
    ) {
        if now >= self.controller_command_expiry() && self.start_zero_burst(now) {
            out.log(Level::Warn, format!("{cause}: sending zero velocity to the base"));
        }
    }

    pub(super) fn send_zero_velocity(&mut self, now: SteadyTime, out: &mut CommandQueue) {
        if self.velocity_commands.last_operator_command().is_some() {
            self.burst.abort();
        } else {
            self.burst.step(now, out);
        }
    }

    fn controller_command_expiry(&self) -> SteadyTime {
        let last_command = self.velocity_commands.last_controller_command();
        last_command.map_or(SteadyTime::ZERO, |time| time + COMMAND_MAX_AGE)
    }

    /// Returns whether it has started: not without a `stop_topic`, and never against an operator.
    fn start_zero_burst(&mut self, now: SteadyTime) -> bool {
        let may_send = !self.settings.stop_topic.is_empty()
            && self.velocity_commands.last_operator_command().is_none();
        if may_send {
            self.burst.start(now);
        }
        may_send
    }
}
