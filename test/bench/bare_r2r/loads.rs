//! Load generators: long paths and high-rate topics.

use std::time::{Duration, Instant};

use anyhow::Result;
use r2r::action_msgs::msg::{GoalInfo, GoalStatus, GoalStatusArray};
use r2r::action_msgs::srv::CancelGoal;
use r2r::geometry_msgs::msg::PoseStamped;
use r2r::nav2_msgs::action::{ComputePathToPose, FollowPath};
use r2r::sensor_msgs::msg::{Image, Range};
use r2r::{Node, QosProfile};

use crate::{build_header, log_event, take_ready};

/// One tick period at 100 Hz. A random delay up to this spreads the messages over all tick phases.
const MAX_JITTER: Duration = Duration::from_millis(10);

/// Publishes a different range below 1 m in each message, as a noisy sensor does.
pub(crate) fn publish_ranges(mut node: Node, rate_hz: u32) -> Result<()> {
    let publisher = node.create_publisher::<Range>("range", QosProfile::sensor_data())?;
    let period = Duration::from_secs(1) / rate_hz;
    let (mut rng, mut period_start) = (fastrand::Rng::with_seed(0), Instant::now());
    loop {
        let range = rng.f32();
        publisher.publish(&Range {
            header: build_header("base_link"),
            range,
            ..Default::default()
        })?;
        period_start += period;
        let publish_time = period_start + period.min(MAX_JITTER).mul_f64(rng.f64());
        std::thread::sleep(publish_time.saturating_duration_since(Instant::now()));
    }
}

/// Publishes an image of 1 MB, `rate_hz` times a second.
pub(crate) fn publish_images(mut node: Node, rate_hz: u32) -> Result<()> {
    let publisher = node.create_publisher::<Image>("image", QosProfile::default().keep_last(1))?;
    let mut image =
        Image { width: 1000, height: 1000, data: vec![0; 1_000_000], ..Default::default() };
    fastrand::fill(&mut image.data);
    let mut publish_time = Instant::now();
    loop {
        image.header = build_header("camera");
        publisher.publish(&image)?;
        publish_time += Duration::from_secs(1) / rate_hz;
        std::thread::sleep(publish_time.saturating_duration_since(Instant::now()));
    }
}

/// Serves a planner that returns a different path each time, and a controller that never succeeds.
pub(crate) fn run_planner_and_controller(mut node: Node, pose_count: u32) -> Result<()> {
    let qos = QosProfile::services_default;
    let [planner, controller] = ["compute_path_to_pose", "follow_path"]
        .map(|action| move |part| format!("{action}/_action/{part}"));
    let mut plan_goals =
        node.create_service::<ComputePathToPose::SendGoal::Service>(&planner("send_goal"), qos())?;
    let mut plan_results = node
        .create_service::<ComputePathToPose::GetResult::Service>(&planner("get_result"), qos())?;
    let _unused = node.create_service::<CancelGoal::Service>(&planner("cancel_goal"), qos())?;
    let status_qos = || QosProfile::default().transient_local();
    let _planner_status =
        node.create_publisher::<GoalStatusArray>(&planner("status"), status_qos())?;
    let mut follow_goals =
        node.create_service::<FollowPath::SendGoal::Service>(&controller("send_goal"), qos())?;
    let mut follow_results =
        node.create_service::<FollowPath::GetResult::Service>(&controller("get_result"), qos())?;
    let mut cancels =
        node.create_service::<CancelGoal::Service>(&controller("cancel_goal"), qos())?;
    let status = node.create_publisher(&controller("status"), status_qos())?;

    let mut plan = ComputePathToPose::GetResult::Response::default();
    (plan.status, plan.result.path.header.frame_id) =
        (GoalStatus::STATUS_SUCCEEDED as _, "map".into());
    let mut pose = PoseStamped { header: plan.result.path.header.clone(), ..Default::default() };
    for _ in 0..pose_count {
        pose.pose.position.x += 0.05;
        plan.result.path.poses.push(pose.clone());
    }
    let (mut active_goal, mut pending_results) = (None, Vec::new());
    loop {
        node.spin_once(Duration::from_secs(1));
        if let Some(request) = take_ready(&mut plan_goals) {
            request.respond(ComputePathToPose::SendGoal::Response {
                accepted: true,
                ..Default::default()
            })?;
        }
        if let Some(request) = take_ready(&mut plan_results) {
            plan.result.path.poses[0].pose.position.y += 0.001;
            request.respond(plan.clone())?;
        }
        let mut terminated_goal = None;
        if let Some(request) = take_ready(&mut follow_goals) {
            log_event("path");
            terminated_goal = active_goal
                .replace(request.message.goal_id.clone())
                .zip(Some(GoalStatus::STATUS_ABORTED as i8));
            request
                .respond(FollowPath::SendGoal::Response { accepted: true, ..Default::default() })?;
        } else if let Some(request) = take_ready(&mut cancels) {
            terminated_goal = active_goal.take().zip(Some(GoalStatus::STATUS_CANCELED as i8));
            let goals_canceling = vec![request.message.goal_info.clone()];
            request.respond(CancelGoal::Response { return_code: 0, goals_canceling })?;
        }
        pending_results.extend(take_ready(&mut follow_results));
        let code = terminated_goal.as_ref().map_or(0, |(_, code)| *code);
        for request in pending_results
            .extract_if(.., |request| Some(&request.message.goal_id) != active_goal.as_ref())
        {
            request
                .respond(FollowPath::GetResult::Response { status: code, ..Default::default() })?;
        }
        if let Some((goal_id, _)) = terminated_goal {
            let entry =
                GoalStatus { goal_info: GoalInfo { goal_id, ..Default::default() }, status: code };
            status.publish(&GoalStatusArray { status_list: vec![entry] })?;
        }
    }
}
