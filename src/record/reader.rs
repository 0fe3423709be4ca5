//! Decodes a recording of any version.

use std::collections::VecDeque;
use std::fs::File;
use std::path::Path;

use serde::Deserialize;

use super::container::{ContainerReader, Message};
use super::version_1::Version1Upgrader;
use super::{
    FileSummary, MissionTime, OUTLINE_TOPIC, Outline, ReadError, SETUP_TOPIC, STEPS_TOPIC,
    SUMMARY_TOPIC, Setup, StateUpdate, Step,
};

/// One message of a recording, after its outline.
#[derive(Debug)]
#[expect(missing_docs)]
pub enum Entry {
    Setup(Box<Setup>),
    Step(Step),
    Update(StateUpdate),
}

/// Which messages a reader decodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TopicFilter {
    /// What a replay compares: the setup, the steps, the node states and the mission's end.
    Decisions,
    /// All state updates.
    Updates,
}

/// An open recording.
pub struct Reader {
    /// The structure of the recorded tree.
    pub outline: Outline,
    container: ContainerReader,
    filter: TopicFilter,
    /// `Some` for the updates of a file of version 1.
    upgrader: Option<Version1Upgrader>,
    upgraded: VecDeque<(MissionTime, StateUpdate)>,
}

impl Reader {
    /// Opens `path` and reads up to the outline. `filter` selects the entries to decode.
    pub fn open(path: &Path, filter: TopicFilter) -> Result<Self, ReadError> {
        let mut container = ContainerReader::new(File::open(path)?)?;
        let outline: Outline = match container.next_message()? {
            Some(Message { topic: OUTLINE_TOPIC, data, .. }) => parse_json(data)?,
            Some(_) => return Err(ReadError::Foreign),
            None => return Err(ReadError::Empty),
        };
        if !outline.is_ordered() {
            return Err(ReadError::corrupt("a node or a scope of `/outline` precedes its parent"));
        }
        let needs_upgrade = container.version == 1 && filter == TopicFilter::Updates;
        let upgrader = needs_upgrade.then(|| Version1Upgrader::new(&outline));
        Ok(Self { outline, container, filter, upgrader, upgraded: VecDeque::new() })
    }

    /// Returns the next entry and its time, or `None` at the end of the file, even a truncated one.
    pub fn next_entry(&mut self) -> Result<Option<(MissionTime, Entry)>, ReadError> {
        while self.upgraded.is_empty() {
            let entry = self.read_entry()?;
            let Some(upgrader) = &mut self.upgrader else { return Ok(entry) };
            if let Some((elapsed, Entry::Update(update))) = entry {
                upgrader.add_update(elapsed, update, &self.outline, &mut self.upgraded);
            } else {
                upgrader.flush(&self.outline, &mut self.upgraded);
                break;
            }
        }
        Ok(self.upgraded.pop_front().map(|(elapsed, update)| (elapsed, Entry::Update(update))))
    }

    /// Returns the version of the file's format.
    pub(super) fn version(&self) -> u32 {
        self.container.version
    }

    /// Returns whether the file has been read up to its regular end. It is false for a truncated one.
    pub fn is_complete(&self) -> bool {
        self.container.is_complete
    }

    /// Returns the summary that a complete file stores at its end, without reading the rest.
    pub fn read_stored_summary(mut self) -> Option<(Outline, FileSummary)> {
        self.container.seek_to_summary().ok().filter(|&has_summary| has_summary)?;
        let message = self.container.next_message().ok()??;
        let summary: FileSummary =
            parse_json(message.data).ok().filter(|_| message.topic == SUMMARY_TOPIC)?;
        summary.is_within(&self.outline).then_some((self.outline, summary))
    }

    fn read_entry(&mut self) -> Result<Option<(MissionTime, Entry)>, ReadError> {
        while let Some(Message { topic, log_time, data }) = self.container.next_message()? {
            let entry = match (topic, self.filter) {
                (STEPS_TOPIC, TopicFilter::Decisions) => {
                    let mut deserializer =
                        rmp_serde::Deserializer::from_read_ref(data).with_human_readable();
                    Entry::Step(Step::deserialize(&mut deserializer).map_err(ReadError::corrupt)?)
                }
                (SETUP_TOPIC, TopicFilter::Decisions) => Entry::Setup(parse_json(data)?),
                (SETUP_TOPIC, _) if let Some(upgrader) = &mut self.upgrader => {
                    upgrader.read_setup(&parse_json(data)?, &mut self.outline);
                    continue;
                }
                (SETUP_TOPIC | STEPS_TOPIC | SUMMARY_TOPIC, _) => continue,
                ("/node" | "/end", _) | (_, TopicFilter::Updates) => {
                    let update: StateUpdate = parse_json(data)?;
                    let node_count = self.outline.nodes.len();
                    if let Some(node) = update.node().filter(|&node| node >= node_count) {
                        let cause = format!("{topic} names node {node} of only {node_count}");
                        return Err(ReadError::Corrupt(cause));
                    }
                    Entry::Update(update)
                }
                _ => continue,
            };
            let elapsed = log_time.saturating_sub(self.outline.start_nanos);
            return Ok(Some((MissionTime::from_nanos(elapsed), entry)));
        }
        Ok(None)
    }
}

fn parse_json<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Result<T, ReadError> {
    serde_json::from_slice(data).map_err(ReadError::corrupt)
}
