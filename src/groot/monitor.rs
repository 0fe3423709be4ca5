//! The state that one monitor shows, and its replies to Groot2's requests.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use serde_json::Value as Json;

use super::tree_xml::{TreeXml, to_uid};
use crate::record::{MissionTime, NodeState, StateUpdate};

const PROTOCOL_VERSION: u8 = 2;
const MAX_TRANSITION_COUNT: usize = 1000;
const IDLE: u8 = 0;
/// An idle node's status is this plus its previous status.
const IDLE_OFFSET: u8 = 10;

pub(super) struct Monitor {
    tree: TreeXml,
    /// Groot2 requests the tree again when this changes.
    tree_uuid: [u8; 16],
    /// By node index.
    statuses: Vec<u8>,
    blackboard: BTreeMap<String, Json>,
    /// Times are since the Unix epoch.
    mission_start: Duration,
    /// `None` unless a client is recording.
    recording_start: Option<Duration>,
    /// Each has 6 bytes of microseconds since `recording_start`, a uid and a status.
    transitions: VecDeque<[u8; 9]>,
}

impl Monitor {
    pub(super) fn new(tree: TreeXml) -> Self {
        let [high, low] = [0, 1].map(|part| u128::from(RandomState::new().hash_one(part)));
        let uuid = uuid::Builder::from_random_bytes((high << 64 | low).to_le_bytes()).into_uuid();
        Self {
            tree_uuid: uuid.into_bytes(),
            statuses: vec![IDLE; tree.node_count],
            tree,
            blackboard: BTreeMap::new(),
            mission_start: Duration::ZERO,
            recording_start: None,
            transitions: VecDeque::new(),
        }
    }

    /// Resets the state for a mission of `tree`. The UUID changes only if the tree does.
    pub(super) fn reset(&mut self, tree: TreeXml) {
        if tree != self.tree {
            *self = Self { recording_start: self.recording_start, ..Self::new(tree) };
        }
        self.statuses.fill(IDLE);
        self.blackboard.clear();
    }

    pub(super) fn set_mission_start(&mut self, since_epoch: Duration) {
        self.mission_start = since_epoch;
    }

    pub(super) fn apply_update(&mut self, elapsed: MissionTime, update: &StateUpdate) {
        match update {
            StateUpdate::Node { node, state } => {
                let status = match state {
                    NodeState::Idle | NodeState::Halted => IDLE,
                    NodeState::Running => 1,
                    NodeState::Success => 2,
                    NodeState::Failure => 3,
                };
                self.set_status(elapsed, *node, status);
            }
            StateUpdate::End(_) => {
                (0..self.statuses.len()).for_each(|index| self.set_status(elapsed, index, IDLE));
            }
            StateUpdate::Blackboard { scope: 0, key, value: Some(text) } => {
                let number =
                    text.parse().ok().filter(|it: &serde_json::Number| it.to_string() == *text);
                self.blackboard
                    .insert(key.clone(), number.map_or(text.as_str().into(), Json::Number));
            }
            StateUpdate::Blackboard { scope: 0, key, value: None } => {
                _ = self.blackboard.remove(key)
            }
            _ => {}
        }
    }

    fn set_status(&mut self, elapsed: MissionTime, index: usize, status: u8) {
        let (Some(stored), Some(uid)) = (self.statuses.get_mut(index), to_uid(index)) else {
            return;
        };
        *stored = match (status, *stored) {
            (IDLE, IDLE | IDLE_OFFSET..) => return,
            (IDLE, previous) => IDLE_OFFSET + previous,
            _ => status,
        };
        // An update arrives late, so it may precede the start of the recording.
        let time = self.mission_start + elapsed;
        let Some(offset) = self.recording_start.and_then(|start| time.checked_sub(start)) else {
            return;
        };
        let mut transition = [status; 9];
        transition[..6].copy_from_slice(&offset.as_micros().to_le_bytes()[..6]);
        transition[6..8].copy_from_slice(&uid.to_le_bytes());
        if self.transitions.len() == MAX_TRANSITION_COUNT {
            self.transitions.pop_front();
        }
        self.transitions.push_back(transition);
    }

    /// Returns the frames of the reply to `request`. `now` is the time since the Unix epoch.
    pub(super) fn respond(&mut self, now: Duration, request: &[&[u8]]) -> Vec<Vec<u8>> {
        let result = match *request {
            [&[_, letter, ref id @ ..], ref arguments @ ..] if id.len() == 4 => {
                let header = [&[PROTOCOL_VERSION, letter], id, &self.tree_uuid].concat();
                let body = self.create_reply_body(now, letter, arguments);
                body.map(|body| [header].into_iter().chain(body).collect())
            }
            _ => Err("the request's header must have 6 bytes"),
        };
        result.unwrap_or_else(|message| vec![b"error".into(), message.into()])
    }

    fn create_reply_body(
        &mut self,
        now: Duration,
        letter: u8,
        arguments: &[&[u8]],
    ) -> Result<Option<Vec<u8>>, &'static str> {
        Ok(Some(match (letter, arguments) {
            (b'T', _) => self.tree.text.clone().into(),
            (b'S', _) => {
                let uids = (0..).map_while(to_uid).map(u16::to_le_bytes);
                let entries = uids.zip(&self.statuses);
                entries.flat_map(|([low, high], &status)| [low, high, status]).collect()
            }
            (b'B', [names]) => self.encode_blackboards(&String::from_utf8_lossy(names)),
            (b'r', [b"start"]) => {
                self.recording_start = Some(now);
                self.transitions.clear();
                now.as_micros().to_string().into()
            }
            (b'r', [b"stop"]) => {
                self.recording_start = None;
                return Ok(None);
            }
            (b't', _) => self.transitions.drain(..).flatten().collect(),
            // Listing the hooks changes nothing, and there are none.
            (b'D', _) => b"[]".into(),
            (b'B', _) => return Err("expected a second frame with the blackboards' names"),
            (b'r', _) => return Err("expected a second frame with `start` or `stop`"),
            (b'I' | b'R' | b'U' | b'A' | b'X', _) => {
                return Err("navtree's monitor is read-only: it has no hooks or breakpoints");
            }
            _ => return Err("unknown request type"),
        }))
    }

    /// Encodes the main tree's blackboard as MessagePack, if `names` lists it or is empty.
    fn encode_blackboards(&self, names: &str) -> Vec<u8> {
        let id = &self.tree.main_tree_id;
        let is_requested = names.is_empty() || names.split(';').any(|name| name == id);
        let blackboards = BTreeMap::from_iter(is_requested.then_some((id, &self.blackboard)));
        rmp_serde::to_vec(&blackboards).expect("writing to a Vec cannot fail")
    }
}
