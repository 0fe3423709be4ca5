//! Odometry and TF, with their faults.

use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::StackOutput;
use crate::geometry::{Odometry, Pose, Quaternion, Transform, Twist};
use crate::sim::fault_schedule::FaultSchedule;
use crate::sim::world::{Base, to_relative_pose};
use crate::sim::{FaultKind, Frames, Scenario};
use crate::time::SampleTime;

/// The standard deviation of [`FaultKind::PoseNoise`], in metres and radians.
const POSE_NOISE: f64 = 0.01;
/// The largest offset of [`FaultKind::JumpingTf`] along each axis, in metres.
const MAX_JUMP: f64 = 0.2;
/// The interval between the localiser's transforms, in steps.
const LOCALISER_INTERVAL: u32 = 4;

/// The odometry and TF publishers. Keeps the last measurements, which a stuck sensor repeats.
#[derive(Debug)]
pub(super) struct Sensors {
    rng: Rng,
    frames: Frames,
    odom_origin: Pose,
    odometry: Option<Odometry>,
    localiser: Option<(Pose, Duration)>,
    base: Option<(Pose, Duration)>,
}

impl Sensors {
    pub(super) fn new(scenario: &Scenario, seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(!seed),
            frames: scenario.frames.clone(),
            odom_origin: scenario.odom_origin,
            odometry: None,
            localiser: None,
            base: None,
        }
    }

    fn add_noise(&mut self, Pose { x, y, yaw }: Pose) -> Pose {
        // The Box-Muller transform.
        let mut sample = || {
            POSE_NOISE * (-2.0 * (1.0 - self.rng.f64()).ln()).sqrt() * (TAU * self.rng.f64()).cos()
        };
        Pose { x: x + sample(), y: y + sample(), yaw: yaw + sample() }
    }

    fn add_jump(&mut self, Pose { x, y, yaw }: Pose) -> Pose {
        let mut sample = || MAX_JUMP * (2.0 * self.rng.f64() - 1.0);
        Pose { x: x + sample(), y: y + sample(), yaw }
    }

    /// Publishes the odometry and the transforms that are due in step number `step`.
    pub(super) fn publish(
        &mut self,
        step: u32,
        now: Duration,
        base: &Base,
        faults: &FaultSchedule,
        outputs: &mut VecDeque<StackOutput>,
    ) {
        let is_active = |kind| faults.is_active(kind, now);
        // The robot was powered on before time zero, so its first stamps count as advancing.
        let time =
            |stamp| SampleTime { stamp: Some(stamp), age: (step == 0).then_some(Duration::ZERO) };
        let mut pose = to_relative_pose(self.odom_origin, base.pose);
        if is_active(FaultKind::PoseNoise) {
            pose = self.add_noise(pose);
        }

        let twist = if is_active(FaultKind::NoTwist) { Twist::default() } else { base.twist };
        let is_silent = is_active(FaultKind::SilentOdometry)
            || is_active(FaultKind::NoOdometryAtRest) && !base.has_recent_command(now);
        if !is_silent {
            let odometry =
                match self.odometry.take().filter(|_| is_active(FaultKind::StuckOdometry)) {
                    Some(last) => Odometry { time: SampleTime { age: None, ..last.time }, ..last },
                    None => Odometry {
                        twist,
                        pose: Some(pose),
                        frame: self.frames.odom.clone(),
                        time: time(now),
                    },
                };
            outputs.push_back(StackOutput::Odometry(self.odometry.insert(odometry).clone()));
        }

        if is_active(FaultKind::SilentTf) {
            return;
        }
        let is_stale = is_active(FaultKind::StaleTf);
        let mut publish =
            |parent: &Arc<str>, child: &Arc<str>, last: &mut Option<(Pose, Duration)>, pose| {
                let (pose, stamp) = *last.insert(last.filter(|_| is_stale).unwrap_or((pose, now)));
                outputs.push_back(StackOutput::Transform(Transform {
                    parent: parent.clone(),
                    child: child.clone(),
                    translation: [pose.x, pose.y, 0.0],
                    rotation: Quaternion::from_yaw(pose.yaw),
                    is_static: false,
                    time: time(stamp),
                }));
            };
        if step.is_multiple_of(LOCALISER_INTERVAL) {
            let is_jumping = is_active(FaultKind::JumpingTf);
            let origin =
                if is_jumping { self.add_jump(self.odom_origin) } else { self.odom_origin };
            publish(&self.frames.map, &self.frames.odom, &mut self.localiser, origin);
        }
        publish(&self.frames.odom, &self.frames.base, &mut self.base, pose);
    }
}
