//! Keeps an action's events across a suspension of its mission.
//!
//! A suspended mission is only a snapshot, and so receives no event. Its coroutines stay in the
//! process, and the restored mission gets their state from here.

use std::collections::BTreeMap;

use crate::protocol::{PythonCallId, PythonCommand, PythonEvent, PythonOutcome};

/// The actions that their missions have not yet cancelled.
#[derive(Default)]
pub(super) struct ActionLog(BTreeMap<PythonCallId, ActionState>);

#[derive(Default)]
struct ActionState {
    is_suspended: bool,
    /// The requests with no reply, by number.
    requests: BTreeMap<u64, PythonEvent>,
    end: Option<PythonEvent>,
}

impl ActionLog {
    /// Returns the events that `command` asks to be repeated.
    pub(super) fn record_command(&mut self, command: &PythonCommand) -> Vec<PythonEvent> {
        match *command {
            PythonCommand::Call { call, is_action: true, .. } => {
                self.0.insert(call, ActionState::default());
            }
            PythonCommand::Reply { call, number, .. } => {
                self.0.entry(call).and_modify(|action| drop(action.requests.remove(&number)));
            }
            PythonCommand::Cancel { call } => drop(self.0.remove(&call)),
            PythonCommand::Close { mission } => self.0.retain(|call, _| call.0 != mission),
            PythonCommand::Suspend { call } => {
                self.0.entry(call).and_modify(|action| action.is_suspended = true);
            }
            PythonCommand::Resume { call } => {
                let Some(action) = self.0.get_mut(&call) else {
                    return vec![PythonEvent::Finished { call, outcome: PythonOutcome::Unknown }];
                };
                action.is_suspended = false;
                return match &action.end {
                    Some(end) => vec![end.clone()],
                    None => action.requests.values().cloned().collect(),
                };
            }
            PythonCommand::Open { .. } | PythonCommand::Call { .. } => {}
        }
        Vec::new()
    }

    /// Returns whether to deliver `event` now.
    pub(super) fn record_event(&mut self, event: &PythonEvent) -> bool {
        let (PythonEvent::Request { call, .. }
        | PythonEvent::Withdraw { call, .. }
        | PythonEvent::Finished { call, .. }) = event
        else {
            return true;
        };
        let Some(action) = self.0.get_mut(call) else { return true };
        match *event {
            PythonEvent::Request { number, .. } => {
                drop(action.requests.insert(number, event.clone()))
            }
            PythonEvent::Withdraw { number, .. } => drop(action.requests.remove(&number)),
            _ => action.end = Some(event.clone()),
        }
        !action.is_suspended
    }
}
