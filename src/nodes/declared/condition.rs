//! A `test` leaf: a condition on the current message of a topic.

use std::sync::Arc;
use std::time::Duration;

use super::endpoint_name::NamedEndpoints;
use super::ports::DeclaredPorts;
use crate::engine::{Context, Leaf, Status, impl_state};
use crate::failure::Failure;
use crate::nodes::task::Subscription;
use crate::protocol::Level;
use crate::time::TreeTime;

/// A mission may start before discovery has delivered a topic's first message.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct TopicCondition {
    ports: DeclaredPorts,
    subscriptions: NamedEndpoints<Subscription>,
    /// The fields and ports that `success` reads.
    condition_names: Arc<[String]>,
    /// Before this deadline, a missing first message is not logged as a warning.
    discovery_deadline: Option<TreeTime>,
    /// The last log entry about a missing reading, until a reading is available again.
    last_log_entry: Option<(Level, String)>,
}

impl TopicCondition {
    pub(super) fn new(ports: DeclaredPorts, subscriptions: NamedEndpoints<Subscription>) -> Self {
        let condition_names = ports.condition_names().into();
        Self {
            ports,
            subscriptions,
            condition_names,
            discovery_deadline: None,
            last_log_entry: None,
        }
    }

    /// Returns whether `success` holds, or the log line that says why there is no reading.
    fn evaluate(&mut self, cx: &mut Context) -> Result<Result<bool, String>, Failure> {
        let subscription = match self.subscriptions.select(cx) {
            Ok((_, subscription)) => subscription,
            Err(failure) => return Ok(Err(self.log_missing_reading(&failure.message, false, cx))),
        };
        let result = self.evaluate_topic(subscription, cx)?;
        if result.is_ok() {
            cx.robot.topics.await_change(subscription.topic, Some(self.condition_names.clone()));
        }
        Ok(result.map_err(|reason| {
            subscription.wake_on_message(cx);
            let reason = format!("{} {reason}", subscription.topic_name(cx));
            self.log_missing_reading(&reason, subscription.latest_message(cx).is_none(), cx)
        }))
    }

    /// Returns whether `success` holds, or a phrase that follows the topic's name.
    fn evaluate_topic(
        &mut self,
        subscription: Subscription,
        cx: &mut Context,
    ) -> Result<Result<bool, String>, Failure> {
        let (message, remaining) =
            match cx.robot.topics.read_current(subscription.topic, self.ports.mapping.timeout) {
                Ok((reading, remaining)) => (reading.message.clone(), remaining),
                Err(reason) => return Ok(Err(reason)),
            };
        subscription.wake_on_expiry(remaining, cx);
        self.ports.outputs.write(&message, None, cx);
        self.ports.evaluate_condition(&message, cx)
    }

    /// Logs a missing reading once, and returns its description.
    fn log_missing_reading(
        &mut self,
        reason: &str,
        awaits_first_message: bool,
        cx: &mut Context,
    ) -> String {
        let line = format!("{} has no reading: {reason}", cx.label(cx.node()));
        let deadline = *self.discovery_deadline.get_or_insert(cx.now + DISCOVERY_TIMEOUT);
        let is_discovering = cx.now < deadline && awaits_first_message;
        let entry = (if is_discovering { Level::Info } else { Level::Warn }, line.clone());
        if self.last_log_entry.as_ref() != Some(&entry) {
            cx.robot.topics.log_reading_change(entry.0, line.clone());
            self.last_log_entry = Some(entry);
        }
        line
    }
}

impl Leaf for TopicCondition {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let node = cx.node();
        let (status, missing_reading) = match self.evaluate(cx) {
            Ok(Ok(is_true)) => {
                if self.last_log_entry.take().is_some() {
                    let line = format!("{} has a reading", cx.label(node));
                    cx.robot.topics.log_reading_change(Level::Info, line);
                }
                (Status::of(is_true), None)
            }
            Ok(Err(line)) => (self.ports.mapping.when_unknown, Some(line)),
            Err(failure) => (cx.fail(failure), None),
        };
        let missing_reading = missing_reading.filter(|_| status == Status::Running);
        cx.robot.topics.set_missing_reading(node.index(), missing_reading);
        status
    }

    fn halt(&mut self, cx: &mut Context) {
        let node = cx.node();
        cx.robot.topics.set_missing_reading(node.index(), None);
    }

    impl_state!(
        unsaved: [ports, subscriptions, condition_names, discovery_deadline, last_log_entry],
    );
}
