//! A `publish` leaf.

use super::endpoint_name::NamedEndpoints;
use super::ports::DeclaredPorts;
use crate::engine::{Context, Leaf, StateWriter, Status};
use crate::failure::Failure;
use crate::protocol::{DynamicMessage, Topic};

#[derive(Clone)]
pub(super) struct Publisher {
    ports: DeclaredPorts,
    topics: NamedEndpoints<Topic>,
    /// The message that waits until this revision of the mission's progress is stored.
    held: Option<(u64, Topic, DynamicMessage)>,
    last_tick: Option<u64>,
}

impl Publisher {
    pub(super) fn new(ports: DeclaredPorts, topics: NamedEndpoints<Topic>) -> Self {
        Self { ports, topics, held: None, last_tick: None }
    }

    /// Returns the revision that must be stored before the message is published, if any.
    fn record_start(&mut self, cx: &mut Context) -> Option<u64> {
        let is_first_tick = cx.robot.has_missed_tick(&mut self.last_tick);
        // RUNNING would make a reactive parent halt the later children, and a halt cannot wait.
        let must_wait = cx.robot.durability.is_required()
            && self.ports.mapping.is_repeatable != Some(true)
            && cx.may_delay_result();
        let revision = (must_wait || is_first_tick).then(|| cx.robot.durability.record_progress());
        revision.filter(|_| must_wait)
    }

    fn publish(&mut self, cx: &mut Context) -> Result<Status, Failure> {
        let (revision, topic, message) = match self.held.take() {
            Some((revision, topic, message)) => (Some(revision), topic, message),
            None => {
                let ((_, topic), message) =
                    (self.topics.select(cx)?, self.ports.compose_message(cx)?);
                (self.record_start(cx), topic, message)
            }
        };
        if let Some(revision) = revision {
            if !cx.robot.durability.poll_stored(revision) {
                self.held = Some((revision, topic, message));
                return Ok(Status::Running);
            }
            cx.robot.durability.record_progress();
        }
        let (now, topics) = (cx.mission_time(), &mut cx.robot.topics);
        topics.publish(topic, message);
        topics.record_request(topics.sequence(), now);
        Ok(Status::Success)
    }
}

impl Leaf for Publisher {
    fn tick(&mut self, cx: &mut Context) -> Status {
        self.publish(cx).unwrap_or_else(|failure| cx.fail(failure))
    }

    fn halt(&mut self, _: &mut Context) {
        self.held = None;
    }

    /// After a final snapshot the held message is never published, so the leaf may start again.
    fn save(&self, state: &mut StateWriter) {
        let Self { held, ports: _, topics: _, last_tick: _ } = self;
        if held.is_some() && !state.robot.durability.is_final {
            state.mark_interrupted();
        }
    }
}
