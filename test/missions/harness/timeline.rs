//! Formats a history as a timeline, for the message of a failed test.

use std::fmt;

use navtree::protocol::{Command, Event};
use navtree::sim::{GoalSender, StackOutput};

use super::{History, TraceEntry};

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (time, entry) in &self.trace {
            let line = match entry {
                TraceEntry::GroundTruth(StackOutput::GoalAccepted { action, id, origin }) => {
                    let prefix = if let GoalSender::Child(_) = origin { "child " } else { "" };
                    format!(
                        "ground truth: {prefix}{} begins on action {}",
                        id.to_short_string(),
                        action.0
                    )
                }
                TraceEntry::GroundTruth(StackOutput::GoalEnded { id, result, .. }) => {
                    format!(
                        "ground truth: {} ends {} {}",
                        id.to_short_string(),
                        result.status,
                        result.error_code
                    )
                }
                TraceEntry::GroundTruth(StackOutput::Health(process, health)) => {
                    format!("ground truth: {process} is {health:?}")
                }
                TraceEntry::Received(client, Event::Status { action, goals }) => {
                    let list: String = goals
                        .iter()
                        .map(|goal| format!(" {}={}", goal.id.to_short_string(), goal.status))
                        .collect();
                    format!("{client} receives list {}:{list}", action.0)
                }
                TraceEntry::Received(client, Event::GoalResult { id, result, .. })
                    if self.find(*id).is_some() =>
                {
                    format!("{client} receives result {} {}", id.to_short_string(), result.status)
                }
                TraceEntry::Received(client, Event::GoalReply { id, accepted }) => {
                    format!(
                        "{client} receives {} accepted: {}",
                        id.to_short_string(),
                        accepted.is_some()
                    )
                }
                TraceEntry::Received(client, Event::CancelReply { id, reply }) => {
                    format!("{client} receives cancel of {}: {reply:?}", id.to_short_string())
                }
                TraceEntry::Sent(client, Command::Log(_, line))
                    if !line.starts_with("TimeoutTimer") =>
                {
                    format!("{client} logs: {line}")
                }
                TraceEntry::Received(client, event @ (Event::Pause | Event::Resume)) => {
                    format!("{client} receives {event:?}")
                }
                TraceEntry::Sent(client, Command::ZeroVelocity) => {
                    format!("{client} sends zero velocity")
                }
                TraceEntry::Sent(client, Command::RemoveFromJournal { id }) => {
                    format!("{client} removes {} from the journal", id.to_short_string())
                }
                TraceEntry::Exited(client, Some(summary)) => {
                    format!("{client} exits: {}", summary.format_result())
                }
                TraceEntry::GroundTruth(_) | TraceEntry::Received(..) | TraceEntry::Sent(..) => {
                    continue;
                }
                _ => format!("{entry:?}"),
            };
            writeln!(f, "{:8.3} {line}", time.as_secs_f64())?;
        }
        Ok(())
    }
}
