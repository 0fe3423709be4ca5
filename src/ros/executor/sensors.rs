//! Reads TF and odometry without waking for each message.
//!
//! A wake-up costs several times as much as reading a message, and a robot publishes hundreds a
//! second. TF and odometry therefore have no listener, and are polled when the thread is
//! already awake.

use std::time::Duration;

use anyhow::Result;

use super::events::ExecutorEvent;
use crate::dispatch::Dispatcher;
use crate::ros::middleware::{EventLoop, SensorSubscriptions, TopicNames, subscribe_to_sensors};
use crate::settings::Settings;
use crate::time::SteadyTime;

/// The polling interval while the mission is waiting for TF or odometry.
const FAST_POLL_INTERVAL: Duration = Duration::from_millis(5);
/// The minimum polling interval at other times.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(40);
/// The maximum polling interval during a mission, slightly above the default tick period.
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(60);

pub(super) struct Sensors {
    /// `None` with `use_sim_time`: that clock may run fast, and wakes the thread at each step
    /// anyway.
    subscriptions: Option<SensorSubscriptions>,
    last_read: SteadyTime,
    /// Whether the last read has left messages unread.
    has_backlog: bool,
}

impl Sensors {
    pub(super) fn open(
        event_loop: &mut EventLoop<ExecutorEvent>,
        names: &TopicNames,
        settings: &Settings,
    ) -> Result<Self> {
        let subscriptions = match settings.use_sim_time {
            true => subscribe_to_sensors(event_loop, names, settings).map(|()| None)?,
            false => Some(SensorSubscriptions::open(event_loop.node(), names, settings)?),
        };
        Ok(Self { subscriptions, last_read: SteadyTime::ZERO, has_backlog: false })
    }

    /// Lends the subscriptions until [`Self::finish_read`], if a read is due.
    pub(super) fn start_read(
        &mut self,
        now: SteadyTime,
        dispatcher: &Dispatcher,
    ) -> Option<SensorSubscriptions> {
        let interval =
            if dispatcher.is_awaiting_sensors() { FAST_POLL_INTERVAL } else { MIN_POLL_INTERVAL };
        let is_due = self.has_backlog || now >= self.last_read + interval;
        self.subscriptions.take_if(|_| is_due).inspect(|_| self.last_read = now)
    }

    pub(super) fn finish_read(&mut self, subscriptions: SensorSubscriptions, has_backlog: bool) {
        (self.subscriptions, self.has_backlog) = (Some(subscriptions), has_backlog);
    }

    /// Returns when to poll next. Without a mission, the guard's heartbeat wakes the thread often
    /// enough.
    pub(super) fn next_wake(&self, dispatcher: &Dispatcher) -> SteadyTime {
        match self.subscriptions {
            Some(_) if self.has_backlog => SteadyTime::ZERO,
            Some(_) if dispatcher.is_awaiting_sensors() => self.last_read + FAST_POLL_INTERVAL,
            Some(_) if dispatcher.state().is_some() => self.last_read + MAX_POLL_INTERVAL,
            _ => SteadyTime::NEVER,
        }
    }
}
