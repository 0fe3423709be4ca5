//! The poses of the robot and of its goals, from TF.

use std::mem;
use std::sync::Arc;

use super::fixed_goals::FixedGoals;
use super::goal_usage::GoalUsage;
use crate::failure::{Failure, Reason};
use crate::geometry::{Pose, Quaternion, Transform, compose};
use crate::literal::Target;
use crate::protocol::Path;
use crate::settings::Settings;
use crate::tf::{Isometry, LookupError, Query, Trail, TrailCursor, TransformBuffer, strip_slash};
use crate::time::{SensorTime, Stamp};

/// Below this distance in metres, the bearing to a goal is only noise.
const MIN_BEARING_DISTANCE: f64 = 0.01;

/// Poses in the global frame, from transforms that are not stale.
///
/// The latest value of each transform counts, so a localiser that publishes seldom does not hold
/// the robot's pose back. A stamped pose is transformed at its stamp.
#[derive(Debug)]
pub struct Frames {
    settings: Arc<Settings>,
    buffer: TransformBuffer,
    pub(crate) trail: Trail,
    pub(crate) fixed_goals: FixedGoals,
    pub(crate) goal_usage: GoalUsage,
    pub(crate) now: SensorTime,
    pub(crate) is_awaited: bool,
    is_tick_requested: bool,
}

impl Frames {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            buffer: TransformBuffer::default(),
            trail: Trail::default(),
            fixed_goals: FixedGoals::default(),
            goal_usage: GoalUsage::default(),
            now: SensorTime::ZERO,
            is_awaited: false,
            is_tick_requested: false,
        }
    }

    /// Returns the robot's pose in the global frame, if TF has a fresh one.
    pub fn robot_pose(&mut self) -> Option<Pose> {
        self.pose_of(self.settings.robot_base_frame.clone())
    }

    /// Returns the robot's pose in the global frame, or a `no_transform` failure.
    pub fn placed_robot(&mut self) -> Result<Pose, Failure> {
        self.try_pose_of(&self.settings.robot_base_frame)
    }

    /// Returns the pose of `frame` in the global frame.
    pub fn pose_of(&mut self, frame: Arc<str>) -> Option<Pose> {
        self.look_up(&self.settings.global_frame, &frame, None).ok().map(Isometry::project_to_plane)
    }

    /// Returns the pose of `frame` in the global frame, or a `no_transform` failure.
    pub fn try_pose_of(&self, frame: &str) -> Result<Pose, Failure> {
        self.look_up_in_global(frame, None).map(Isometry::project_to_plane)
    }

    /// Returns `targets` as a path in the global frame, or a `no_transform` failure. A target with
    /// no heading faces away from the previous target, or from the robot.
    pub fn place(&mut self, targets: &[Target]) -> Result<Path, Failure> {
        let mut poses: Vec<Pose> = Vec::new();
        for target in targets {
            let mut pose = self.try_global_pose(target)?;
            if target.orientation.is_none() {
                let from = poses.last().copied().map_or_else(|| self.placed_robot(), Ok)?;
                pose.yaw = compute_heading(from, pose);
            }
            poses.push(pose);
        }
        Ok(Path { frame: self.settings.global_frame.clone(), poses: poses.into() })
    }

    /// Returns whether TF has a valid transform between two frames.
    pub fn can_transform(&mut self, parent: &str, child: &str) -> bool {
        self.look_up(parent, child, None).is_ok()
    }

    /// Returns `target` in the global frame. If it has no heading, it gets that of its frame.
    pub fn global_pose(&mut self, target: &Target) -> Option<Pose> {
        self.try_global_pose(target).ok()
    }

    /// Returns the pose that [`Self::global_pose`] does, or a `no_transform` failure.
    pub fn try_global_pose(&self, target: &Target) -> Result<Pose, Failure> {
        let orientation = target.orientation.or(Some(Quaternion::from_yaw(0.0)));
        let global = self.try_transform_to_global(&Target { orientation, ..target.clone() })?;
        Ok(Pose::from(&global))
    }

    /// Returns `target` in `frame`, or a `no_transform` failure. An empty `frame` is the global one.
    pub(crate) fn try_pose_in(&self, frame: &str, target: &Target) -> Result<Pose, Failure> {
        if target.frame.as_deref() == Some(frame) {
            return Ok(target.into());
        }
        let global = self.try_global_pose(target)?;
        if self.is_global(frame) {
            return Ok(global);
        }
        let origin = self.look_up(frame, &self.settings.global_frame, None);
        let origin = origin.map_err(|error| self.describe_error(frame, error))?;
        Ok(compose(origin.project_to_plane(), global))
    }

    /// Returns `pose` as a target in `frame`. An empty `frame` is the global one.
    pub(crate) fn create_target(&self, frame: &Arc<str>, pose: Pose) -> Target {
        Target { frame: (!self.is_global(frame)).then(|| frame.clone()), ..pose.into() }
    }

    fn is_global(&self, frame: &str) -> bool {
        frame.is_empty() || strip_slash(frame) == strip_slash(&self.settings.global_frame)
    }

    /// Returns `target` in the global frame, in three dimensions, or `None` if TF has no valid
    /// transform for its frame and stamp.
    pub fn transform_to_global(&mut self, target: &Target) -> Option<Target> {
        self.try_transform_to_global(target).ok()
    }

    /// Returns `target` in the global frame, in three dimensions, or a `no_transform` failure that
    /// names the missing or stale transform.
    pub fn try_transform_to_global(&self, target: &Target) -> Result<Target, Failure> {
        let global_frame = strip_slash(&self.settings.global_frame);
        let Some(frame) = target.frame.as_deref().filter(|it| strip_slash(it) != global_frame)
        else {
            return Ok(Target { frame: None, stamp: None, ..*target });
        };
        let rotation = target.orientation.unwrap_or(Quaternion::from_yaw(0.0));
        let pose =
            self.look_up_in_global(frame, target.stamp)? * Isometry::new(target.position, rotation);
        if !pose.is_finite() {
            return Err(self.describe_error(frame, LookupError::NotFinite));
        }
        let orientation = target.orientation.map(|_| pose.rotation());
        Ok(Target { frame: None, position: pose.translation(), orientation, stamp: None })
    }

    /// Transforms each of `targets` to the global frame, if TF has a valid transform for it. A
    /// target that stayed in a frame of the robot would move on with each new plan, and never be
    /// reached.
    pub fn transform_all_to_global(&mut self, targets: &mut [Target]) {
        for target in targets {
            if let Some(global) = self.transform_to_global(target) {
                *target = global;
            }
        }
    }

    /// Returns whether the frame of `target` moves when the robot's base does.
    pub fn is_attached_to_base(&self, target: &Target) -> bool {
        let base_frame = &self.settings.robot_base_frame;
        target
            .frame
            .as_ref()
            .is_some_and(|frame| self.buffer.is_attached_to_base(frame, base_frame))
    }

    /// Requests a tick at the next transform.
    pub fn await_transform(&mut self) {
        self.is_awaited = true;
    }

    pub(crate) fn take_tick_request(&mut self) -> bool {
        mem::take(&mut self.is_tick_requested)
    }

    /// Sets the mission's goal. If the robot is driving to the previous one, this requests a tick.
    pub(crate) fn set_mission_goal(&mut self, poses: &[Target]) {
        self.is_tick_requested |= self.goal_usage.set_goal(poses);
    }

    /// Records the robot's trail from now on, until the cursor is dropped.
    pub(crate) fn start_trail(&mut self) -> TrailCursor {
        let pose = self.robot_pose();
        self.trail.create_cursor(self.now, pose)
    }

    pub(crate) fn update(&mut self, transform: Transform) {
        self.is_tick_requested |= mem::take(&mut self.is_awaited);
        self.buffer.insert(self.now, &transform);
        if self.trail.is_recording()
            && self.buffer.is_ancestor(&transform.child, &self.settings.robot_base_frame)
            && let Some(pose) = self.robot_pose()
        {
            self.trail.record(self.now, pose);
        }
    }

    /// Removes the dynamic transforms. Static ones stay, because they are never sent again.
    pub(crate) fn clear(&mut self) {
        self.buffer.remove_dynamic();
    }

    fn look_up(
        &self,
        target: &str,
        source: &str,
        stamp: Option<Stamp>,
    ) -> Result<Isometry, LookupError> {
        let Settings { robot_base_frame: base_frame, max_transform_age, .. } = &*self.settings;
        let query = Query { now: self.now, base_frame, max_base_age: *max_transform_age, stamp };
        self.buffer.look_up(target, source, query)
    }

    fn look_up_in_global(&self, frame: &str, stamp: Option<Stamp>) -> Result<Isometry, Failure> {
        let result = self.look_up(&self.settings.global_frame, frame, stamp);
        result.map_err(|error| self.describe_error(frame, error))
    }

    fn describe_error(&self, frame: &str, error: LookupError) -> Failure {
        let detail = match error {
            LookupError::Disconnected => String::new(),
            LookupError::NotFinite => ": a value is not finite, or a rotation is zero".into(),
            LookupError::Edge { parent, child, cause } => format!(": {parent} -> {child} {cause}"),
        };
        let message =
            format!("no transform from {} to {frame}{detail}", self.settings.global_frame);
        Failure::new(Reason::NoTransform, message)
    }
}

/// Returns the bearing of `to` from `from`, or the yaw of `from` if the two coincide.
pub fn compute_heading(from: Pose, to: Pose) -> f64 {
    if from.distance(to) < MIN_BEARING_DISTANCE { from.yaw } else { from.bearing(to) }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_2;
    use std::time::Duration;

    use super::*;
    use crate::literal::Places;

    fn edge(parent: &str, child: &str, x: f64, yaw: f64, is_static: bool) -> Transform {
        let (parent, child) = (parent.into(), child.into());
        Transform {
            parent,
            child,
            translation: [x, 0.0, 0.0],
            rotation: Quaternion::from_yaw(yaw),
            is_static,
            time: Default::default(),
        }
    }

    fn frames() -> Frames {
        let mut frames = Frames::new(Arc::default());
        frames.update(edge("/map", "odom", 1.0, FRAC_PI_2, true));
        frames.update(edge("odom", "base_link", 2.0, 0.0, false));
        frames
    }

    #[test]
    fn a_goal_in_the_robots_frame_is_transformed_to_the_map() {
        let ahead = Target::parse("0;base_link;3;0;0;0;0;0;1", &Places::default()).unwrap();
        assert_eq!(frames().global_pose(&ahead).unwrap().to_string(), "(1.00, 5.00, 90°)");
    }

    #[test]
    fn clearing_keeps_static_transforms() {
        let mut frames = frames();
        assert!(frames.robot_pose().is_some());
        frames.clear();
        assert_eq!(frames.robot_pose(), None);
        frames.update(edge("odom", "base_link", 4.0, 0.0, false));
        assert_eq!(frames.robot_pose().unwrap().to_string(), "(1.00, 4.00, 90°)");
    }

    #[test]
    fn the_pose_expires_after_max_transform_age() {
        for (max_age, has_pose) in [(1, false), (3, true)] {
            let mut frames = frames();
            let max_transform_age = Duration::from_secs(max_age);
            frames.settings = Arc::new(Settings { max_transform_age, ..Settings::default() });
            frames.now = frames.now + Duration::from_secs(2);
            assert_eq!(frames.robot_pose().is_some(), has_pose);
        }
    }

    #[test]
    fn a_transform_with_nan_gives_no_pose() {
        let mut frames = frames();
        assert!(frames.robot_pose().is_some());
        frames.update(edge("odom", "base_link", f64::NAN, 0.0, false));
        assert_eq!(frames.robot_pose(), None);
    }
}
