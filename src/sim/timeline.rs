//! The log messages of navtree and of the robot, on one time axis.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::{SimulationEvent, StackOutput};
use crate::protocol::Level;

/// A log message in the timeline.
#[derive(Debug, Serialize)]
pub(crate) struct TimelineEntry<'a> {
    pub(crate) seconds: f64,
    source: &'static str,
    level: &'static str,
    text: Cow<'a, str>,
}

impl<'a> TimelineEntry<'a> {
    /// Returns the entry for `event`, if that is a log message above the debug level.
    pub(crate) fn from_event(time: Duration, event: SimulationEvent<'a>) -> Option<Self> {
        let (source, level, text) = match event {
            SimulationEvent::Log(level, text) => ("navtree", level, text),
            SimulationEvent::GroundTruth(StackOutput::Log(level, text)) => {
                ("robot", *level, text.as_str())
            }
            _ => return None,
        };
        let seconds = time.as_secs_f64();
        (level > Level::Debug).then(|| Self {
            seconds,
            source,
            level: level.name(),
            text: text.into(),
        })
    }

    /// Creates an entry for an event that neither navtree nor the robot logs.
    pub(crate) fn from_text(time: Duration, source: &'static str, text: String) -> Self {
        Self { seconds: time.as_secs_f64(), source, level: Level::Info.name(), text: text.into() }
    }

    pub(crate) fn into_owned(self) -> TimelineEntry<'static> {
        TimelineEntry { text: self.text.into_owned().into(), ..self }
    }
}

impl fmt::Display for TimelineEntry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seconds, source, level, text } = self;
        write!(f, "{seconds:8.3}  {source:7}  {level:5}  {text}")
    }
}
