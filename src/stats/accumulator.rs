//! Merges the summaries of files by tree, by node and by mission.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{
    FileStatistics, LostTime, MissionFailure, NodeStatistics, OutcomeCounts, Percentiles,
    Statistics, TimeoutStatistics, TreeStatistics,
};
use crate::failure::Reason;
use crate::record::{
    CHILD_FAILED, FailedRuns, Histogram, MissionEnd, MissionOutcome, NO_REASON, NodeRuns, Outline,
    shorten_path, to_millis,
};

/// The end of the year 9999, beyond which RFC 3339 has no dates.
const MAX_TIME: Duration = Duration::from_secs(253_402_300_799);

/// Collects [`FileStatistics`].
#[derive(Default)]
pub struct Accumulator {
    /// Files that end before this time since the Unix epoch are ignored.
    min_time: Duration,
    /// Each file's mission and time span, so that a copy of a file does not count twice.
    file_keys: BTreeSet<(MissionKey, [u64; 2])>,
    /// By the path of the main file.
    trees: BTreeMap<String, AccumulatedTree>,
}

/// A mission's start in nanoseconds, and its robot.
type MissionKey = (u64, String);
/// A node's path, and the number of earlier nodes with that path. Unlike its line or index, this
/// survives most edits of the tree.
type NodeKey = (String, usize);

#[derive(Default)]
struct AccumulatedTree {
    missions: BTreeMap<MissionKey, LastFile>,
    nodes: BTreeMap<NodeKey, AccumulatedNode>,
}

/// The last file of a mission.
struct LastFile {
    end_time: Duration,
    path: String,
    end: Option<MissionEnd>,
    failed_node: Option<String>,
    mission_id: Option<String>,
}

#[derive(Default)]
struct AccumulatedNode {
    runs: NodeRuns,
    /// The time of the latest file with runs of the node, and its index, depth, name and location.
    latest: (Duration, usize, usize, String, String),
    last_failure: Option<(Duration, String)>,
}

impl Accumulator {
    /// Creates an accumulator that ignores the files that end before `min_time`.
    pub fn new(min_time: Option<SystemTime>) -> Self {
        let min_time = min_time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        Self { min_time: min_time.unwrap_or_default(), ..Self::default() }
    }

    /// Adds the recording at `path`.
    pub fn add_file(
        &mut self,
        path: &Path,
        FileStatistics { outline, summary, .. }: FileStatistics,
    ) {
        let span_millis = summary.span_millis.unwrap_or_default();
        let end_time = (outline.start_time() + Duration::from_millis(span_millis[1])).min(MAX_TIME);
        let mission_key = (outline.start_nanos, outline.robot.clone());
        if end_time < self.min_time || !self.file_keys.insert((mission_key.clone(), span_millis)) {
            return;
        }
        let tree_path = if outline.path.is_empty() { &outline.title } else { &outline.path };
        let tree = self.trees.entry(tree_path.clone()).or_default();
        let path = path.display().to_string();
        for (index, (key, depth)) in list_node_keys(&outline).into_iter().enumerate() {
            let Some(runs) = summary.nodes.get(&index) else { continue };
            let node = tree.nodes.entry(key).or_default();
            node.runs.merge(runs);
            if end_time >= node.latest.0 {
                let recorded = &outline.nodes[index];
                let (name, location) = (recorded.name.clone(), recorded.location.clone());
                node.latest = (end_time, index, depth, name, location);
            }
            if runs.failures.keys().any(|reason| reason != CHILD_FAILED) {
                node.last_failure = node.last_failure.take().max(Some((end_time, path.clone())));
            }
        }
        let failed_node = summary.end.as_ref().and_then(|end| outline.nodes.get(end.node?));
        let failed_node = failed_node.map(|node| format!("{} ({})", node.name, node.location));
        let file = LastFile {
            end_time,
            path,
            end: summary.end,
            failed_node,
            mission_id: outline.mission_id,
        };
        let get_order = |file: &LastFile| (file.end.is_some(), file.end_time);
        if tree.missions.get(&mission_key).is_none_or(|last| get_order(last) < get_order(&file)) {
            tree.missions.insert(mission_key, file);
        }
    }

    /// Computes the statistics.
    pub fn finish(mut self) -> Statistics {
        self.trees.values_mut().for_each(AccumulatedTree::remove_resumed_runs);
        let paths: Vec<_> = self.trees.keys().map(String::as_str).collect();
        let (mut trees, mut failures) = (Vec::new(), Vec::new());
        for (path, tree) in &self.trees {
            let name = shorten_path(path, &paths);
            trees.push(tree.compute_statistics(name, path));
            failures.extend(tree.list_failures(name));
        }
        trees.sort_by_key(|tree| Reverse(tree.counts.run_count));
        failures.sort_by_key(|&(time, _)| Reverse(time));
        let failures = failures.into_iter().map(|(_, failure)| failure).collect();
        Statistics { file_count: self.file_keys.len(), trees, failures }
    }
}

impl AccumulatedTree {
    /// Removes each run that a kill has cut off, if its mission has a later one.
    fn remove_resumed_runs(&mut self) {
        let mut last_starts = HashMap::new();
        for ((start, robot), file) in &self.missions {
            last_starts.extend(file.mission_id.clone().map(|id| ((robot.clone(), id), *start)));
        }
        self.missions.retain(|(start, robot), file| match (&file.end, &file.mission_id) {
            (None, Some(id)) => last_starts[&(robot.clone(), id.clone())] == *start,
            _ => true,
        });
    }

    fn compute_statistics(&self, name: &str, path: &str) -> TreeStatistics {
        let (mut counts, mut success_millis) = (OutcomeCounts::default(), Histogram::default());
        let mut days = BTreeMap::<_, OutcomeCounts>::new();
        for LastFile { end_time, end, .. } in self.missions.values() {
            let outcome = end.as_ref().map(|end| end.outcome);
            counts.add_runs(outcome, 1);
            let date = format_time(*end_time)[.."YYYY-MM-DD".len()].to_owned();
            days.entry(date).or_default().add_runs(outcome, 1);
            if let Some(MissionEnd { outcome: MissionOutcome::Succeeded, seconds, .. }) = end {
                success_millis.record(to_millis(*seconds));
            }
        }
        let mut failures = BTreeMap::<_, FailedRuns>::new();
        for (reason, runs) in self.nodes.values().flat_map(|node| &node.runs.failures) {
            if reason != CHILD_FAILED {
                failures.entry(reason.clone()).or_default().merge(*runs);
            }
        }
        let mut nodes: Vec<_> = self.nodes.iter().collect();
        nodes.sort_by_key(|(_, node)| node.latest.1);
        TreeStatistics {
            name: name.into(),
            path: path.into(),
            counts,
            success_seconds: Percentiles::from_thousandths(&success_millis),
            days,
            lost_time: list_lost_time(&failures),
            nodes: nodes
                .into_iter()
                .map(|((path, _), node)| node.compute_statistics(path))
                .collect(),
        }
    }

    fn list_failures(&self, name: &str) -> impl Iterator<Item = (Duration, MissionFailure)> {
        self.missions.iter().filter_map(move |((_, robot), file)| {
            let reason = match &file.end {
                None => "unfinished",
                Some(end) if end.outcome != MissionOutcome::Failed => return None,
                Some(end) => end.reason.as_deref().unwrap_or(NO_REASON),
            };
            let failure = MissionFailure {
                time: format_time(file.end_time),
                tree: name.into(),
                robot: robot.clone(),
                mission_id: file.mission_id.clone(),
                reason: reason.into(),
                node: file.failed_node.clone(),
                verdict: file.end.as_ref().map(|end| end.verdict.clone()),
                file: file.path.clone(),
            };
            Some((file.end_time, failure))
        })
    }
}

impl AccumulatedNode {
    fn compute_statistics(&self, path: &str) -> NodeStatistics {
        let (NodeRuns { success_millis, halt_count, failures, timeout }, mut counts) =
            (&self.runs, OutcomeCounts::default());
        counts.add_runs(Some(MissionOutcome::Succeeded), success_millis.count());
        counts.add_runs(Some(MissionOutcome::Cancelled), *halt_count);
        failures
            .values()
            .for_each(|runs| counts.add_runs(Some(MissionOutcome::Failed), runs.count));
        let timeout = timeout.as_ref().and_then(|timeout| {
            Some(TimeoutStatistics {
                seconds: Percentiles::from_thousandths(&timeout.duration_millis)?,
                expired_count: failures.get(Reason::TimedOut.name()).map_or(0, |runs| runs.count),
                used_fraction: Percentiles::from_thousandths(&timeout.used_per_mille),
            })
        });
        let (_, _, depth, name, location) = self.latest.clone();
        NodeStatistics {
            name,
            path: path.into(),
            depth,
            location,
            counts,
            success_seconds: Percentiles::from_thousandths(success_millis),
            lost_time: list_lost_time(failures),
            last_failure_file: self.last_failure.clone().map(|(_, file)| file),
            timeout,
        }
    }
}

/// Returns the key and the depth of each node of `outline`.
fn list_node_keys(outline: &Outline) -> Vec<(NodeKey, usize)> {
    let (mut keys, mut path_counts) = (Vec::<(NodeKey, usize)>::new(), HashMap::new());
    for node in &outline.nodes {
        let (path, depth) = match keys.get(node.parent) {
            Some(((parent_path, _), depth)) => (format!("{parent_path}/{}", node.name), depth + 1),
            None => (node.name.clone(), 0),
        };
        let count = path_counts.entry(path.clone()).or_insert(0);
        keys.push(((path, *count), depth));
        *count += 1;
    }
    keys
}

fn list_lost_time(failures: &BTreeMap<String, FailedRuns>) -> Vec<LostTime> {
    let mut failures: Vec<_> = failures.iter().collect();
    failures.sort_by_key(|(_, runs)| Reverse((runs.millis, runs.count)));
    let create_lost_time = |(reason, runs): (&String, &FailedRuns)| LostTime {
        reason: reason.clone(),
        count: runs.count,
        seconds: runs.millis as f64 / 1000.0,
    };
    failures.into_iter().map(create_lost_time).collect()
}

fn format_time(since_epoch: Duration) -> String {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since_epoch).to_string()
}
