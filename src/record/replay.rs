//! The driver that feeds a recording to the core, and compares the decisions.

use std::path::{Path, PathBuf};

use super::node_states::NodeStates;
use super::{
    Entry, MissionTime, Outline, ReadError, Reader, StateUpdate, Step, TopicFilter,
    encode_message_pack,
};
use crate::OwnNodes;
use crate::mission::{Mission, Summary};
use crate::protocol::{Command, Level};
use crate::time::SteadyTime;

/// Longer descriptions are abbreviated, because a goal's path would fill the screen.
const MAX_DESCRIPTION_BYTES: usize = 400;

/// The result of a replay.
#[derive(Debug, Default)]
pub struct ReplayResult {
    /// The release that made the recording.
    pub release: String,
    /// The number of replayed steps.
    pub step_count: u64,
    /// The number of commands and node state changes that matched the recording.
    pub decision_count: u64,
    /// The time of the last step.
    pub elapsed: MissionTime,
    /// Whether the file was read up to its regular end. It is false for a truncated one.
    pub is_complete: bool,
    /// The mission's summary, unless the recording or the replay ends before the mission does.
    pub summary: Option<Summary>,
    /// The first difference, which is in the last step.
    pub difference: Option<Difference>,
}

/// The descriptions of two decisions that differ. A missing decision is `nothing`.
#[derive(Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Difference {
    pub recorded: String,
    pub replayed: String,
}

/// Replays the recording at `path` up to its end or its first difference. If it continues earlier
/// files, those are replayed first. `log` receives the replayed log messages of `path` alone.
pub fn replay(
    path: &Path,
    custom_nodes: OwnNodes,
    mut log: impl FnMut(MissionTime, Level, &str),
) -> Result<ReplayResult, ReadError> {
    let mut replayer = None;
    for file in list_mission_files(path)? {
        let is_last = file == path;
        let mut log = |elapsed, level, message: &str| is_last.then(|| log(elapsed, level, message));
        let result = Reader::open(&file, TopicFilter::Decisions).and_then(|mut reader| {
            let replayer = match &mut replayer {
                Some(replayer) => replayer,
                None => replayer.insert(Replayer::new(&mut reader, custom_nodes)?),
            };
            replayer.replay_file(&mut reader, |time, level, line| _ = log(time, level, line))?;
            match is_last || replayer.result.is_complete || replayer.result.difference.is_some() {
                true => Ok(replayer.result.difference.is_some()),
                false => Err(ReadError::corrupt("its end is missing")),
            }
        });
        if result.map_err(|error| if is_last { error } else { wrap_error(&file, error) })? {
            break;
        }
    }
    let Replayer { mission, result, .. } = replayer.expect("the list of files includes `path`");
    match result.step_count {
        0 if result.difference.is_none() => Err(ReadError::Empty),
        _ => Ok(ReplayResult { summary: mission.summary().cloned(), ..result }),
    }
}

/// Returns the files that hold a mission's steps, from its first one up to `last_file`.
fn list_mission_files(last_file: &Path) -> Result<Vec<PathBuf>, ReadError> {
    let mut files = vec![last_file.to_owned()];
    let mut outline = Reader::open(last_file, TopicFilter::Decisions)?.outline;
    while let Some(name) = &outline.previous_file {
        let file = last_file.with_file_name(Path::new(name).file_name().unwrap_or_default());
        let reader = Reader::open(&file, TopicFilter::Decisions);
        let previous = reader.map_err(|error| wrap_error(&file, error))?.outline;
        if previous.start_nanos != outline.start_nanos || files.contains(&file) {
            return Err(wrap_error(
                &file,
                ReadError::corrupt("it is not that part of the mission"),
            ));
        }
        files.insert(0, file);
        outline = previous;
    }
    Ok(files)
}

fn wrap_error(earlier_file: &Path, error: ReadError) -> ReadError {
    let name = earlier_file.file_name().unwrap_or_default().to_string_lossy();
    ReadError::EarlierFile(name.into(), error.into())
}

struct Replayer {
    mission: Mission,
    start_time: SteadyTime,
    /// Version 1 was recorded with another schedule of result requests, which decide nothing.
    compares_result_requests: bool,
    nodes: NodeStates,
    /// The last step's node updates that are not yet matched with the recording, in reverse order.
    unmatched: Vec<StateUpdate>,
    result: ReplayResult,
}

impl Replayer {
    /// Reconstructs the mission from the setup, which is the first entry of its first file.
    fn new(reader: &mut Reader, custom_nodes: OwnNodes) -> Result<Self, ReadError> {
        let setup = match reader.next_entry()? {
            Some((_, Entry::Setup(setup))) => setup,
            None if !reader.is_complete() => return Err(ReadError::Empty),
            _ => return Err(ReadError::Continuation),
        };
        let mission = setup.create_mission(custom_nodes);
        let mission = mission.map_err(|cause| ReadError::Setup(cause.to_string()))?;
        Ok(Self {
            nodes: NodeStates::new(mission.tree()),
            mission,
            start_time: setup.start_time(),
            compares_result_requests: reader.version() > 1,
            unmatched: Vec::new(),
            result: ReplayResult { release: setup.release, ..ReplayResult::default() },
        })
    }

    fn replay_file(
        &mut self,
        reader: &mut Reader,
        mut log: impl FnMut(MissionTime, Level, &str),
    ) -> Result<(), ReadError> {
        // A continuation file starts with the current state, which is no decision.
        let mut is_in_snapshot = reader.outline.previous_file.is_some();
        while self.result.difference.is_none()
            && let Some((elapsed, entry)) = reader.next_entry()?
        {
            self.result.difference = match entry {
                Entry::Step(_) if !self.unmatched.is_empty() => {
                    self.compare_node_update(None, &reader.outline)
                }
                Entry::Step(step) => {
                    (is_in_snapshot, self.result.elapsed) = (false, elapsed);
                    self.result.step_count += 1;
                    let now = self.start_time + elapsed;
                    self.replay_step(now, step, |level, message| log(elapsed, level, message))
                }
                Entry::Update(_) if is_in_snapshot => None,
                Entry::Update(StateUpdate::End(end)) if self.unmatched.is_empty() => {
                    let summary = self.mission.summary();
                    (summary.map(Summary::exit_code) != Some(end.exit_code)).then(|| {
                        Difference::new(Some(end.verdict), summary.map(Summary::format_result))
                    })
                }
                Entry::Update(update) => self.compare_node_update(Some(update), &reader.outline),
                Entry::Setup(_) => {
                    return Err(ReadError::corrupt("it has a second `/setup` message"));
                }
            };
        }
        self.result.is_complete = reader.is_complete();
        Ok(())
    }

    fn replay_step(
        &mut self,
        now: SteadyTime,
        step: Step,
        mut log: impl FnMut(Level, &str),
    ) -> Option<Difference> {
        let mut commands = Vec::new();
        self.mission.step(now, step.event, &mut commands);
        let is_compared = |command: &Command| {
            self.compares_result_requests || !matches!(command, Command::RequestResult { .. })
        };
        let mut commands = commands.into_iter().filter(is_compared);
        let activity: Vec<_> = self.mission.drain_activity().collect();
        self.nodes.collect_updates(&activity, &mut self.unmatched);
        self.unmatched.reverse();
        let mut recorded = step.commands.into_iter().filter(is_compared);
        loop {
            let replayed = commands.next();
            if let Some(Command::Log(level, message)) = &replayed {
                log(*level, message);
                continue;
            }
            match [recorded.next(), replayed] {
                [None, None] => return None,
                [Some(old), Some(new)] if is_same_command(&old, &new) => {
                    self.result.decision_count += 1
                }
                pair => {
                    let [old, new] = pair.map(|command| Some(format!("{:?}", command?)));
                    return Some(Difference::new(old, new));
                }
            }
        }
    }

    fn compare_node_update(
        &mut self,
        recorded: Option<StateUpdate>,
        outline: &Outline,
    ) -> Option<Difference> {
        let replayed = self.unmatched.pop();
        if recorded == replayed {
            self.result.decision_count += 1;
            return None;
        }
        let format_update = |update| match update? {
            StateUpdate::Node { node, state } => {
                Some(format!("{}: {state:?}", outline.format_node(node)))
            }
            _ => None,
        };
        Some(Difference::new(format_update(recorded), format_update(replayed)))
    }
}

/// Compares two commands, treating NaN as equal to itself.
fn is_same_command(old: &Command, new: &Command) -> bool {
    let encode = |command| {
        let mut bytes = Vec::new();
        encode_message_pack(command, &mut bytes);
        bytes
    };
    old == new || encode(old) == encode(new)
}

impl Difference {
    fn new(recorded: Option<String>, replayed: Option<String>) -> Self {
        let pair = [recorded, replayed].map(|text| text.unwrap_or("nothing".into()));
        let common_length =
            pair[0].bytes().zip(pair[1].bytes()).take_while(|(a, b)| a == b).count();
        let [recorded, replayed] = pair.map(|text| abbreviate(&text, common_length));
        Self { recorded, replayed }
    }
}

/// Shortens `text` to its start and the part around the byte `index`.
fn abbreviate(text: &str, index: usize) -> String {
    let slice = |from: usize, length: usize| {
        &text[text.floor_char_boundary(from)..text.floor_char_boundary(from + length)]
    };
    let quarter = MAX_DESCRIPTION_BYTES / 4;
    match text.len() {
        ..=MAX_DESCRIPTION_BYTES => text.into(),
        _ if index < 3 * quarter => format!("{}…", slice(0, MAX_DESCRIPTION_BYTES)),
        _ => format!("{}…{}…", slice(0, 2 * quarter), slice(index - quarter, 2 * quarter)),
    }
}
