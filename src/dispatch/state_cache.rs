//! The latest state of the ROS graph, which is replayed to each new mission.

use std::collections::BTreeMap;
use std::time::Duration;

use super::topic_cache::TopicCache;
use super::transform_cache::TransformCache;
use crate::geometry::{Odometry, Pose};
use crate::protocol::{Action, EndpointTable, Event, Server};
use crate::settings::Settings;
use crate::time::{ClockStep, Freshness, SampleTime, SensorClock, SteadyTime};

pub(super) struct StateCache {
    clock: SensorClock,
    latest_events: BTreeMap<CacheKey, Event>,
    odometry: Option<Odometry>,
    odometry_freshness: Freshness,
    pub(super) transforms: TransformCache,
    topics: TopicCache,
}

/// Identifies a cached event. The variants are in replay order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum CacheKey {
    Clock,
    Server(Server),
    NavigatorClient(Action),
    Status(Action),
    Guard,
}

impl Default for StateCache {
    fn default() -> Self {
        Self {
            clock: SensorClock::new(false, Duration::ZERO),
            latest_events: BTreeMap::new(),
            odometry: None,
            odometry_freshness: Freshness::default(),
            transforms: TransformCache::default(),
            topics: TopicCache::default(),
        }
    }
}

impl StateCache {
    pub(super) fn insert(&mut self, now: SteadyTime, event: Event) {
        self.clock.on_steady(now);
        let now = self.clock.now();
        let key = match event {
            Event::Clock(stamp) => {
                // A driver sends `/clock` only under `use_sim_time`.
                if !self.clock.is_simulated() {
                    self.clock.switch_to_simulated(Settings::default().max_clock_step);
                }
                if let ClockStep::JumpBack(_) = self.clock.on_message(stamp) {
                    self.transforms.remove_dynamic();
                }
                CacheKey::Clock
            }
            Event::ServerReady(server) => CacheKey::Server(server),
            Event::ServerGone(server) => {
                return drop(self.latest_events.remove(&CacheKey::Server(server)));
            }
            Event::NavigatorClientFound(action) => CacheKey::NavigatorClient(action),
            Event::Status { action, .. } => CacheKey::Status(action),
            Event::GuardReady => CacheKey::Guard,
            Event::GuardUnavailable => return drop(self.latest_events.remove(&CacheKey::Guard)),
            Event::Transform(transform) => return self.transforms.insert(now, transform),
            Event::Message { .. } | Event::TopicStatus { .. } => {
                return self.topics.insert(now, event);
            }
            Event::Odometry(odometry) => {
                self.odometry_freshness.update(now, odometry.time);
                self.odometry = Some(odometry);
                return;
            }
            _ => return,
        };
        self.latest_events.insert(key, event);
    }

    pub(super) fn look_up_robot(&self, now: SteadyTime, settings: &Settings) -> Option<Pose> {
        let mut clock = self.clock;
        clock.on_steady(now);
        self.transforms.look_up_robot(clock.now(), settings)
    }

    pub(super) fn replay(&mut self, now: SteadyTime, endpoints: &EndpointTable) -> Vec<Event> {
        self.clock.on_steady(now);
        let now = self.clock.now();
        let odometry = self.odometry.clone().map(|odometry| {
            let time = SampleTime { age: self.odometry_freshness.age(now), ..odometry.time };
            Event::Odometry(Odometry { time, ..odometry })
        });
        let events = (self.latest_events.values().cloned().chain(odometry))
            .chain(self.transforms.replay(now))
            .chain(self.topics.replay(now));
        events.filter(|event| event.is_within(endpoints)).collect()
    }
}
