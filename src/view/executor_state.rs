//! What the live page shows between missions: the robot, the queue and the rejected requests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::time::{Instant, SystemTime};

use serde_json::{Value as Json, json};

use crate::record::{ExecutorStatus, ExecutorUpdate, truncate_text};

const MAX_REJECTION_COUNT: usize = 50;
const MAX_ENDED_MISSION_COUNT: usize = 50;
const MAX_LISTED_MISSION_COUNT: usize = 200;
const MAX_TEXT_BYTES: usize = 2000;

/// A mission's priority, its time of submission in microseconds, and its id.
type Rank = (Reverse<i64>, u64, String);

#[derive(Default)]
pub(super) struct ExecutorState {
    status: Option<(Instant, ExecutorStatus)>,
    /// Oldest first, each as its Unix time and its reason.
    rejections: VecDeque<(f64, String)>,
    /// The latest status of each unfinished mission, in the order in which they run.
    unfinished_missions: BTreeMap<Rank, Json>,
    ranks: BTreeMap<String, Rank>,
    /// Oldest first.
    ended_missions: VecDeque<Json>,
    /// Incremented at each change of the rejections or the missions.
    list_version: u64,
}

impl ExecutorState {
    pub(super) fn apply_update(&mut self, update: &ExecutorUpdate) {
        match update {
            ExecutorUpdate::Status(status) => {
                self.status = Some((Instant::now(), status.clone()));
                return;
            }
            ExecutorUpdate::Rejection(time, reason) => {
                let time = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
                if self.rejections.len() == MAX_REJECTION_COUNT {
                    self.rejections.pop_front();
                }
                let reason = truncate_text(reason.clone(), MAX_TEXT_BYTES);
                self.rejections.push_back((time.as_secs_f64(), reason));
            }
            ExecutorUpdate::MissionStatus(json) => {
                if let Ok(status @ Json::Object(_)) = serde_json::from_str(json) {
                    self.insert_mission(status);
                }
            }
        }
        self.list_version += 1;
    }

    /// Returns the JSON for a page. It has the lists only if they differ from `sent_version`, which
    /// is then updated.
    pub(super) fn format_json(&self, has_mission: bool, sent_version: &mut Option<u64>) -> String {
        let mut event = json!({"has_mission": has_mission});
        if let Some((time, status)) = &self.status {
            event["status"] = json!(status);
            event["status_age"] = time.elapsed().as_secs().into();
        }
        if sent_version.replace(self.list_version) != Some(self.list_version) {
            let listed = self.unfinished_missions.values().take(MAX_LISTED_MISSION_COUNT);
            event["unlisted_count"] = (self.unfinished_missions.len() - listed.len()).into();
            event["missions"] = listed.chain(&self.ended_missions).cloned().collect();
            event["rejections"] = json!(self.rejections);
        }
        event.to_string()
    }

    fn insert_mission(&mut self, mut status: Json) {
        for key in ["outputs", "message"] {
            let text = match status.get(key) {
                None | Some(Json::Null) => continue,
                Some(Json::String(text)) => text.clone(),
                Some(other) => other.to_string(),
            };
            status[key] = truncate_text(text, MAX_TEXT_BYTES).into();
        }
        let id = status["id"].as_str().unwrap_or_default().to_owned();
        if let Some(rank) = self.ranks.remove(&id) {
            self.unfinished_missions.remove(&rank);
        }
        // Requests without a valid id all have the empty one.
        self.ended_missions.retain(|mission| id.is_empty() || mission["id"] != *id);
        if matches!(status["state"].as_str(), Some("queued" | "running" | "suspended")) {
            let priority = Reverse(status["priority"].as_i64().unwrap_or(0));
            let time = status["submitted_at"].as_f64().unwrap_or(0.0) * 1e6;
            let rank = (priority, time as u64, id.clone());
            self.ranks.insert(id, rank.clone());
            self.unfinished_missions.insert(rank, status);
        } else {
            if self.ended_missions.len() == MAX_ENDED_MISSION_COUNT {
                self.ended_missions.pop_front();
            }
            self.ended_missions.push_back(status);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_queue_lists_the_missions_that_run_first_and_counts_the_others() {
        let mut state = ExecutorState::default();
        let statuses = (0..1000).map(|index| (index, "queued")).chain([(999, "canceled")]);
        for (index, name) in statuses {
            let status = json!({"id": format!("m{index}"), "state": name, "priority": index});
            state.apply_update(&ExecutorUpdate::MissionStatus(status.to_string()));
        }
        let event: Json = state.format_json(false, &mut None).parse().unwrap();
        let missions = event["missions"].as_array().unwrap();
        assert_eq!((missions.len(), event["unlisted_count"].as_u64()), (201, Some(799)));
        assert_eq!([&missions[0]["id"], &missions[200]["id"]], ["m998", "m999"]);
    }
}
