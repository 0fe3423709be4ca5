//! The scripted behaviour of the servers and topics that declared leaves use.

use std::num::NonZeroU64;
use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::DurationRange;
use crate::protocol::DynamicMessage;
use crate::sim::deserialize::{
    deserialize_bool, deserialize_duration, deserialize_mapping, deserialize_message,
    deserialize_some_duration, deserialize_some_message,
};

/// The scripted response of an action or a service to one request.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a server, with keys like `takes` and `result`")]
pub struct ServerScript {
    /// The duration of an action's goal, or the delay of a service's response.
    #[serde(rename = "takes")]
    pub duration: Option<DurationRange>,
    /// The error code with which the goal aborts after that duration. `None` makes it succeed.
    #[serde(rename = "abort")]
    pub abort_code: Option<u16>,
    /// Whether an action rejects the goal.
    #[serde(rename = "reject", deserialize_with = "deserialize_bool")]
    pub is_rejecting: bool,
    /// The fields of the result or the response.
    #[serde(deserialize_with = "deserialize_some_message")]
    pub result: Option<DynamicMessage>,
    /// The feedback that an action publishes for the goal.
    pub feedback: Vec<FeedbackScript>,
}

/// One entry of a server's `feedback`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "feedback, with keys like `at` and `message`")]
pub struct FeedbackScript {
    /// The time of the first message, from the goal's acceptance.
    #[serde(rename = "at", default, deserialize_with = "deserialize_duration")]
    pub start_time: Duration,
    /// The period with which the message is repeated until the next entry. `None` publishes it once.
    #[serde(rename = "every", default, deserialize_with = "deserialize_some_duration")]
    pub period: Option<Duration>,
    /// The fields of the message.
    #[serde(deserialize_with = "deserialize_message")]
    pub message: DynamicMessage,
}

/// One entry of `messages`: a message and its publication schedule.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Publication {
    /// The topic, as the tree names it.
    pub topic: String,
    /// An action, a service or a topic. The entry starts whenever the tree sends something to it,
    /// and its times count from then. With `None`, they count from the start of the run.
    #[serde(rename = "after", default)]
    pub trigger: Option<String>,
    /// The only request to `trigger` that starts the entry, from 1. `None` is every request.
    #[serde(rename = "nth", default)]
    pub request_number: Option<NonZeroU64>,
    /// The time of the first message.
    #[serde(rename = "at", default)]
    pub start_time: DurationRange,
    /// The period with which the message is repeated. `None` publishes it once.
    #[serde(rename = "every", default, deserialize_with = "deserialize_some_duration")]
    pub period: Option<Duration>,
    /// The time at which the repetition stops. The publisher stays on the graph.
    #[serde(rename = "until", default, deserialize_with = "deserialize_some_duration")]
    pub end_time: Option<Duration>,
    /// The time at which the topic's publisher leaves the graph. A later entry starts a new
    /// publisher.
    #[serde(rename = "dies", default, deserialize_with = "deserialize_some_duration")]
    pub exit_time: Option<Duration>,
    /// Whether the publisher that this entry starts is transient-local.
    #[serde(rename = "latched", default)]
    pub is_latched: bool,
    /// The fields of the message.
    #[serde(deserialize_with = "deserialize_message")]
    pub message: DynamicMessage,
}

impl Publication {
    /// Returns whether the start time depends on the seed or on the tree.
    pub(in crate::sim) fn has_variable_start(&self) -> bool {
        self.trigger.is_some() || self.start_time.min < self.start_time.max
    }
}

impl<'de> Deserialize<'de> for Publication {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Keys(#[serde(with = "Publication")] Publication);
        deserialize_mapping(deserializer, |Keys(entry)| {
            if entry.request_number.is_some() && entry.trigger.is_none() {
                Err("`nth` has no effect without `after`".into())
            } else {
                Ok(entry)
            }
        })
    }
}
