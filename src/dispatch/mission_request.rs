//! A mission request, and its conversion to Nav2's feedback and result.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::failure::Reason;
use crate::literal::Target;
use crate::load::Program;
use crate::mission::{Mission, MissionResult, MissionSnapshot, RestoreError, Summary};
use crate::navigator_keys::get_waypoint_statuses;
use crate::protocol::{
    EndpointTable, Goal, GoalId, GoalResult, GoalStatus, NavigationFeedback, NewGoal, Path,
    WaypointStatus, WaypointStatuses,
};
use crate::settings::Settings;

/// The destination that a client requests.
#[derive(Clone, Debug, PartialEq)]
pub enum NavigationTarget {
    /// The pose of a NavigateToPose goal.
    Pose(Target),
    /// The poses of a NavigateThroughPoses goal.
    Poses(Vec<Target>),
}

/// The reason why a goal is aborted. The values are the last digits of Nav2's error codes in Kilted
/// and later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum NavigationErrorCode {
    Unknown = 0,
    BadTree = 1,
    NoTransform = 2,
    TimedOut = 3,
}

impl NavigationErrorCode {
    /// Creates an ABORTED result. `is_through_poses` selects NavigateThroughPoses's range of codes
    /// instead of NavigateToPose's.
    pub fn to_goal_result(self, is_through_poses: bool, error_msg: String) -> GoalResult {
        let error_code = 9000 + 100 * u16::from(is_through_poses) + self as u16;
        GoalResult { error_code, error_msg, ..GoalStatus::Aborted.into() }
    }
}

/// The reason why a mission cannot be created from a request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MissionRequestError {
    /// The tree reads this blackboard key, which neither the goal nor the inputs set.
    #[error("the tree requires the input `{0}`, which the request does not set")]
    MissingInput(String),
}

/// Who has asked for a mission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissionKind {
    /// A navigation goal, `~/start` or the command line. It outranks the other kinds.
    Direct,
    /// A submission. Its progress is stored, and whatever displaces it only suspends it.
    Submitted,
    /// `idle_tree`.
    Idle,
}

/// The inputs from which a mission is created.
#[derive(Clone, Debug)]
pub struct MissionRequest {
    /// The id of the client's goal, or `None` if there is no action client.
    pub id: Option<GoalId>,
    /// The compiled tree.
    pub program: Arc<Program>,
    /// The node's parameters.
    pub settings: Arc<Settings>,
    /// The tree's endpoints. A driver may replace them with a table that extends this one.
    pub endpoints: Arc<EndpointTable>,
    /// The seed from which the mission generates its goal ids.
    pub seed: u128,
    /// The target poses and their blackboard key.
    pub goal: Option<NewGoal>,
    /// Who has asked for the mission.
    pub kind: MissionKind,
    /// The id under which the mission was submitted, if it was.
    pub submission_id: Option<String>,
    /// Where the mission goes on. It fits `program`.
    snapshot: Option<Arc<MissionSnapshot>>,
    is_through_poses: bool,
}

impl MissionRequest {
    /// Returns the blackboard keys that a served tree may expect its goal to set.
    pub fn goal_keys(settings: &Settings) -> Vec<String> {
        let mut keys = [false, true].map(|is_list| get_goal_key(settings, is_list).into()).to_vec();
        keys.dedup();
        keys
    }

    /// Creates a request. Returns an error if `program` reads an input that `target` does not set.
    pub fn new(
        id: Option<GoalId>,
        target: Option<NavigationTarget>,
        program: Arc<Program>,
        settings: Arc<Settings>,
        seed: u128,
    ) -> Result<Self, MissionRequestError> {
        let awaited_keys = program.awaited_inputs();
        let is_through_poses = matches!(target, Some(NavigationTarget::Poses(_)));
        let goal = target.map(|target| {
            let list_key =
                if settings.goals_key.is_empty() { "goals" } else { &settings.goals_key };
            let is_list = is_through_poses || awaited_keys == [list_key];
            let key = get_goal_key(&settings, is_list);
            let poses = match target {
                NavigationTarget::Pose(pose) => vec![pose],
                NavigationTarget::Poses(poses) => poses,
            };
            NewGoal { key: key.into(), poses, is_list }
        });
        match awaited_keys.iter().find(|&key| goal.as_ref().is_none_or(|goal| goal.key != *key)) {
            Some(key) => Err(MissionRequestError::MissingInput(key.to_string())),
            None => Ok(Self {
                id,
                endpoints: Arc::new(program.endpoints().clone()),
                program,
                settings,
                seed,
                goal,
                kind: MissionKind::Direct,
                submission_id: None,
                snapshot: None,
                is_through_poses,
            }),
        }
    }

    /// Returns whether the request comes from a NavigateThroughPoses goal.
    pub fn is_through_poses(&self) -> bool {
        self.is_through_poses
    }

    /// Returns the snapshot from which the mission goes on.
    pub fn snapshot(&self) -> Option<&Arc<MissionSnapshot>> {
        self.snapshot.as_ref()
    }

    /// Makes the mission go on from `snapshot`. Returns an error if that does not fit its tree.
    pub(super) fn set_snapshot(
        &mut self,
        snapshot: Option<Arc<MissionSnapshot>>,
    ) -> Result<(), RestoreError> {
        snapshot.iter().try_for_each(|snapshot| self.create_mission().restore(snapshot))?;
        self.snapshot = snapshot;
        Ok(())
    }

    /// Creates a mission that has received no event.
    pub fn create_mission(&self) -> Mission {
        let mut mission = Mission::with_activity_log(
            self.program.instantiate(),
            self.settings.clone(),
            self.endpoints.clone(),
            self.seed,
        );
        if self.kind == MissionKind::Submitted {
            mission.require_durable_starts();
        }
        if let Some(snapshot) = &self.snapshot {
            mission.restore(snapshot).expect("`set_snapshot` has restored it once");
        }
        mission
    }

    /// Computes the feedback for `mission`. Returns `None` if it has no goal, or TF has no pose of
    /// the robot.
    pub fn compute_progress(&self, mission: &mut Mission) -> Option<NavigationFeedback> {
        let (current_pose, goal) = (mission.frames().robot_pose()?, mission.goal()?);
        // Nav2's trees remove passed poses from the blackboard entry.
        let stored_poses =
            mission.tree().get(&goal.key).and_then(|poses| poses.downcast::<Vec<Target>>());
        let remaining_poses = stored_poses.unwrap_or(&goal.poses).clone();
        let (remaining_path, number_of_poses_remaining) =
            match mission.robot().goals.remaining_motion() {
                Some(Goal::FollowPath { path, .. }) => (path, remaining_poses.len()),
                Some(Goal::NavigateThroughPoses { poses, .. }) => {
                    (poses.clone(), poses.poses.len())
                }
                _ => (
                    mission
                        .frames()
                        .place(&remaining_poses)
                        .unwrap_or(Path::empty(&self.settings.global_frame)),
                    remaining_poses.len(),
                ),
            };
        let distance_remaining =
            remaining_path.poses.first().map_or(0.0, |next| current_pose.distance(*next))
                + remaining_path.length();
        let speed = mission.robot().twist.linear.abs();
        let seconds =
            if speed > self.settings.standstill_speed { distance_remaining / speed } else { 0.0 };
        Some(NavigationFeedback {
            current_pose,
            navigation_time: mission.goal_duration(),
            estimated_time_remaining: Duration::try_from_secs_f64(seconds).unwrap_or_default(),
            number_of_recoveries: mission.robot().recovery_count,
            distance_remaining,
            number_of_poses_remaining,
            waypoint_statuses: self.list_waypoint_statuses(mission),
        })
    }

    /// Returns the status of each waypoint, if the served action's messages have that list.
    fn list_waypoint_statuses(&self, mission: &Mission) -> Option<WaypointStatuses> {
        let has_list =
            self.is_through_poses && self.settings.nav2_distribution.has_waypoint_statuses();
        let goal = mission.goal().filter(|_| has_list)?;
        let statuses = get_waypoint_statuses(mission.tree(), &self.settings).cloned();
        Some(statuses.unwrap_or_else(|| WaypointStatuses::new(&goal.poses)))
    }

    pub(super) fn create_restart_request(&self, previous_mission: &Mission) -> Self {
        Self {
            seed: self.seed.wrapping_add(1),
            goal: previous_mission.goal().cloned(),
            ..self.clone()
        }
    }

    pub(super) fn create_goal_result(
        &self,
        summary: &Summary,
        mission: &Mission,
        is_cancel_requested: bool,
    ) -> GoalResult {
        let mut result = self.convert_summary(summary, mission, is_cancel_requested);
        if let Some(statuses) = self.list_waypoint_statuses(mission) {
            let final_status = match result.status {
                GoalStatus::Succeeded => WaypointStatus::Completed,
                _ => WaypointStatus::Failed,
            };
            let list = statuses.encode(final_status, &self.settings.global_frame);
            result.fields = json!({"waypoint_statuses": list}).into();
        }
        result
    }

    fn convert_summary(
        &self,
        summary: &Summary,
        mission: &Mission,
        is_cancel_requested: bool,
    ) -> GoalResult {
        let create_aborted_result = |code: NavigationErrorCode| {
            code.to_goal_result(self.is_through_poses, summary.format_result())
        };
        match &summary.result {
            _ if summary.unconfirmed_stop.is_some() => {
                create_aborted_result(NavigationErrorCode::Unknown)
            }
            MissionResult::Succeeded => GoalStatus::Succeeded.into(),
            MissionResult::Cancelled(_) if is_cancel_requested => GoalStatus::Canceled.into(),
            MissionResult::Cancelled(_) | MissionResult::Signal(_) | MissionResult::Preempted => {
                GoalResult { error_code: 0, ..create_aborted_result(NavigationErrorCode::Unknown) }
            }
            MissionResult::NotStarted(_) => create_aborted_result(NavigationErrorCode::Unknown),
            MissionResult::Failed { failure, .. } => {
                let result =
                    create_aborted_result(match failure.as_ref().map(|failure| failure.reason) {
                        Some(Reason::TimedOut) => NavigationErrorCode::TimedOut,
                        Some(Reason::NoTransform) => NavigationErrorCode::NoTransform,
                        _ => NavigationErrorCode::Unknown,
                    });
                let keys = self.settings.error_code_keys.iter();
                let min_code = keys
                    .filter_map(|key| mission.tree().get(key)?.as_number())
                    .map(|code| code as u16)
                    .filter(|code| *code > 0)
                    .min();
                let failure_code =
                    failure.as_ref().map(|failure| failure.code).filter(|code| *code > 0);
                GoalResult {
                    error_code: min_code.or(failure_code).unwrap_or(result.error_code),
                    ..result
                }
            }
        }
    }
}

/// Returns the blackboard key that gets a goal's pose or, if `is_list`, its list of poses.
fn get_goal_key(settings: &Settings, is_list: bool) -> &str {
    match (&*settings.goal_key, &*settings.goals_key) {
        (_, key) if is_list && !key.is_empty() => key,
        ("", _) if is_list => "goals",
        ("", _) => "goal",
        (key, _) => key,
    }
}
