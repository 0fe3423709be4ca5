//! The transforms that a new mission starts with.

use std::sync::Arc;

use super::MissionRequest;
use crate::geometry::{Pose, Transform};
use crate::protocol::Event;
use crate::settings::Settings;
use crate::tf::{Query, TransformBuffer};
use crate::time::SensorTime;

/// The TF tree and its recent history.
#[derive(Default)]
pub(super) struct TransformCache {
    buffer: TransformBuffer,
    base_frame: Arc<str>,
    goal_frames: Vec<Arc<str>>,
}

impl TransformCache {
    pub(super) fn insert(&mut self, now: SensorTime, transform: Transform) {
        self.buffer.insert(now, &transform);
    }

    pub(super) fn remove_dynamic(&mut self) {
        self.buffer.remove_dynamic();
    }

    /// Returns whether TF contains `frame`, or no transform has been received.
    pub(super) fn may_contain_frame(&self, frame: &str) -> bool {
        self.buffer.is_empty() || self.buffer.contains_frame(frame)
    }

    /// Returns the robot's pose in the global frame, if TF has a fresh one.
    pub(super) fn look_up_robot(&self, now: SensorTime, settings: &Settings) -> Option<Pose> {
        let Settings { global_frame, robot_base_frame: base_frame, .. } = settings;
        let query =
            Query { now, base_frame, max_base_age: settings.max_transform_age, stamp: None };
        Some(self.buffer.look_up(global_frame, base_frame, query).ok()?.project_to_plane())
    }

    /// Selects the frames whose history [`Self::replay`] includes for the mission of `request`.
    pub(super) fn select_frames(&mut self, request: &MissionRequest) {
        let poses = request.goal.iter().flat_map(|goal| &goal.poses);
        self.goal_frames = poses.filter_map(|pose| pose.frame.clone()).collect();
        self.base_frame = request.settings.robot_base_frame.clone();
    }

    /// Returns the latest transforms, and the keyframes that cover earlier stamps.
    pub(super) fn replay(&self, now: SensorTime) -> impl Iterator<Item = Event> {
        let transforms = self.buffer.export(now, &self.base_frame, &self.goal_frames);
        transforms.into_iter().map(Event::Transform)
    }
}
