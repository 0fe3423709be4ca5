//! The messages that a new mission starts with.

use crate::protocol::Event;
use crate::robot::Topics;
use crate::time::SensorTime;

/// The latest message and the publisher status of each topic.
#[derive(Default)]
pub(super) struct TopicCache(Topics);

impl TopicCache {
    pub(super) fn insert(&mut self, now: SensorTime, event: Event) {
        self.0.set_sensor_time(now);
        self.0.insert(event, |_| false);
    }

    pub(super) fn replay(&self, now: SensorTime) -> impl Iterator<Item = Event> {
        self.0.replay(now)
    }
}
