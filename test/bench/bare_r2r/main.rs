//! Both ends of the reaction benchmark in plain r2r, with nothing of navtree.
//!
//! `bare_r2r server SEED` is a NavigateToPose server that prints the time of each request. It also
//! publishes the TF and odometry of a stationary robot.
//! `bare_r2r client TIMEOUT_MS…` is the baseline: it sends the benchmark tree's requests.
//! `bare_r2r listener` is the baseline of CPU and memory: it only receives TF and odometry.
//! `bare_r2r planner POSES`, `bare_r2r sensor HZ` and `bare_r2r camera HZ` generate load.

mod loads;

use std::future::Future;
use std::ops::Range;
use std::pin::pin;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};
use futures::{FutureExt, Stream, StreamExt};
use r2r::action_msgs::msg::{GoalInfo, GoalStatus, GoalStatusArray};
use r2r::action_msgs::srv::CancelGoal;
use r2r::geometry_msgs::msg::TransformStamped;
use r2r::nav_msgs::msg::Odometry;
use r2r::nav2_msgs::action::NavigateToPose::{GetResult, Goal, SendGoal};
use r2r::std_msgs::msg::Header;
use r2r::tf2_msgs::msg::TFMessage;
use r2r::unique_identifier_msgs::msg::UUID;
use r2r::{Node, Publisher, QosProfile, ServiceRequest};

const SEND_GOAL: &str = "drive/_action/send_goal";
const GET_RESULT: &str = "drive/_action/get_result";
const CANCEL_GOAL: &str = "drive/_action/cancel_goal";
/// A goal to the origin succeeds after a random duration in this range. Any other runs until it is
/// cancelled. The range is a whole number of periods at 20 Hz and at 100 Hz.
const SHORT_GOAL_MICROS: Range<u64> = 20_000..70_000;
const SENSOR_PERIOD: Duration = Duration::from_millis(50);

fn main() -> Result<()> {
    let role = std::env::args().nth(1).unwrap_or_default();
    let node = Node::create(r2r::Context::create()?, &format!("bare_{role}"), "")?;
    let parse_argument = || std::env::args().nth(2).unwrap_or_default().parse::<u32>();
    match &*role {
        "server" => run_server(node, parse_argument()?),
        "client" => {
            let timeouts = std::env::args().skip(2).map(|ms| ms.parse().map(Duration::from_millis));
            run_client(node, &timeouts.collect::<Result<Vec<_>, _>>()?)
        }
        "listener" => run_listener(node),
        "planner" => loads::run_planner_and_controller(node, parse_argument()?),
        "sensor" => loads::publish_ranges(node, parse_argument()?),
        "camera" => loads::publish_images(node, parse_argument()?),
        _ => bail!("role `{role}` is not server, client, listener, planner, sensor or camera"),
    }
}

/// For each of `timeouts`, runs one goal to success and cancels the next after that timeout.
fn run_client(mut node: Node, timeouts: &[Duration]) -> Result<()> {
    rustix::thread::set_current_timer_slack(Some(std::num::NonZeroU64::MIN))?;
    let qos = QosProfile::services_default;
    let send_goal = node.create_client::<SendGoal::Service>(SEND_GOAL, qos())?;
    let get_result = node.create_client::<GetResult::Service>(GET_RESULT, qos())?;
    let cancel_goal = node.create_client::<CancelGoal::Service>(CANCEL_GOAL, qos())?;
    let clients = [
        Node::is_available(&send_goal)?.boxed_local(),
        Node::is_available(&get_result)?.boxed_local(),
        Node::is_available(&cancel_goal)?.boxed_local(),
    ];
    let mut availability = futures::future::try_join_all(clients);
    while (&mut availability).now_or_never().is_none() {
        node.spin_once(Duration::from_millis(4));
    }
    for timeout in timeouts.iter().flat_map(|&timeout| [None, Some(timeout)]) {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        let goal_id = UUID { uuid: uuid::Uuid::new_v4().as_bytes().into() };
        let mut goal = Goal::default();
        goal.pose.pose.position.x = if deadline.is_some() { 0.5 } else { 0.0 };
        spin_until_complete(
            &mut node,
            send_goal.request(&SendGoal::Request { goal_id: goal_id.clone(), goal })?,
        )?;
        let result = get_result.request(&GetResult::Request { goal_id: goal_id.clone() })?;
        if let Some(deadline) = deadline {
            while let Some(remaining) = deadline.checked_duration_since(Instant::now()) {
                node.spin_once(remaining);
            }
            let goal_info = GoalInfo { goal_id, ..Default::default() };
            spin_until_complete(
                &mut node,
                cancel_goal.request(&CancelGoal::Request { goal_info })?,
            )?;
        }
        spin_until_complete(&mut node, result)?;
    }
    Ok(())
}

fn run_listener(mut node: Node) -> Result<()> {
    let mut tf = node.subscribe::<TFMessage>("tf", QosProfile::sensor_data())?;
    let mut odometry = node.subscribe::<Odometry>("odom", QosProfile::sensor_data())?;
    loop {
        node.spin_once(Duration::from_secs(1));
        _ = (take_ready(&mut tf), take_ready(&mut odometry));
    }
}

fn spin_until_complete<T>(node: &mut Node, future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Some(value) = future.as_mut().now_or_never() {
            return value;
        }
        node.spin_once(Duration::from_millis(100));
    }
}

struct Server {
    status: Publisher<GoalStatusArray>,
    /// The latest goal.
    goal: GoalStatus,
    success_deadline: Option<Instant>,
    rng: fastrand::Rng,
    result_requests: Vec<ServiceRequest<GetResult::Service>>,
}

fn run_server(mut node: Node, seed: u32) -> Result<()> {
    let qos = QosProfile::services_default;
    let mut goals = node.create_service::<SendGoal::Service>(SEND_GOAL, qos())?;
    let mut results = node.create_service::<GetResult::Service>(GET_RESULT, qos())?;
    let mut cancels = node.create_service::<CancelGoal::Service>(CANCEL_GOAL, qos())?;
    let latched = QosProfile::default().keep_last(1).transient_local();
    let status = node.create_publisher("drive/_action/status", latched)?;
    // rclcpp's client waits for this publisher.
    type Feedback = r2r::nav2_msgs::action::NavigateToPose::FeedbackMessage;
    let _feedback = node.create_publisher::<Feedback>("drive/_action/feedback", qos())?;
    let tf = node.create_publisher::<TFMessage>("tf", QosProfile::default())?;
    let odometry = node.create_publisher::<Odometry>("odom", QosProfile::default())?;
    let mut server = Server {
        status,
        goal: Default::default(),
        success_deadline: None,
        rng: fastrand::Rng::with_seed(seed.into()),
        result_requests: vec![],
    };
    let mut next_sensor_time = Instant::now();
    loop {
        let wake_time =
            server.success_deadline.map_or(next_sensor_time, |end| end.min(next_sensor_time));
        node.spin_once(wake_time.saturating_duration_since(Instant::now()));
        while let Some(request) = take_ready(&mut goals) {
            server.accept_goal(request)?;
        }
        while let Some(request) = take_ready(&mut cancels) {
            log_event("cancel");
            let goals_canceling = vec![request.message.goal_info.clone()];
            let is_latest = goals_canceling[0].goal_id == server.goal.goal_info.goal_id;
            _ = request.respond(CancelGoal::Response { return_code: 0, goals_canceling });
            if is_latest {
                server.set_status(GoalStatus::STATUS_CANCELED as _)?;
            }
        }
        while let Some(request) = take_ready(&mut results) {
            server.result_requests.push(request);
            server.respond_to_result_requests();
        }
        if server.success_deadline.take_if(|end| *end <= Instant::now()).is_some() {
            log_event("success");
            server.set_status(GoalStatus::STATUS_SUCCEEDED as _)?;
        }
        if next_sensor_time <= Instant::now() {
            next_sensor_time += SENSOR_PERIOD;
            tf.publish(&build_transforms())?;
            odometry.publish(&build_odometry())?;
        }
    }
}

impl Server {
    fn accept_goal(&mut self, request: ServiceRequest<SendGoal::Service>) -> Result<()> {
        let is_short = request.message.goal.pose.pose.position.x == 0.0;
        log_event(if is_short { "short" } else { "long" });
        self.success_deadline = is_short
            .then(|| Instant::now() + Duration::from_micros(self.rng.u64(SHORT_GOAL_MICROS)));
        self.goal.goal_info.goal_id = request.message.goal_id.clone();
        _ = request.respond(SendGoal::Response { accepted: true, ..Default::default() });
        self.set_status(GoalStatus::STATUS_EXECUTING as _)
    }

    fn set_status(&mut self, status: i8) -> Result<()> {
        self.goal.status = status;
        self.respond_to_result_requests();
        Ok(self.status.publish(&GoalStatusArray { status_list: vec![self.goal.clone()] })?)
    }

    fn respond_to_result_requests(&mut self) {
        let GoalStatus { goal_info, status } = &self.goal;
        let is_live = *status == GoalStatus::STATUS_EXECUTING as i8;
        let is_latest = |request: &GetResult::Request| request.goal_id == goal_info.goal_id;
        for request in self.result_requests.extract_if(.., |r| !(is_live && is_latest(&r.message)))
        {
            let status = if is_latest(&request.message) { *status } else { 0 };
            _ = request.respond(GetResult::Response { status, ..Default::default() });
        }
    }
}

fn take_ready<T>(stream: &mut (impl Stream<Item = T> + Unpin)) -> Option<T> {
    stream.next().now_or_never().flatten()
}

fn get_unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn log_event(kind: &str) {
    println!("{kind} {}", get_unix_time().as_nanos());
}

fn build_header(frame_id: &str) -> Header {
    Header { stamp: r2r::Clock::to_builtin_time(&get_unix_time()), frame_id: frame_id.into() }
}

fn build_transforms() -> TFMessage {
    let transforms = [("map", "odom"), ("odom", "base_link")].map(|(parent, child)| {
        let mut transform = TransformStamped {
            header: build_header(parent),
            child_frame_id: child.into(),
            ..Default::default()
        };
        transform.transform.rotation.w = 1.0;
        transform
    });
    TFMessage { transforms: transforms.into() }
}

fn build_odometry() -> Odometry {
    let mut odometry = Odometry {
        header: build_header("odom"),
        child_frame_id: "base_link".into(),
        ..Default::default()
    };
    odometry.pose.pose.orientation.w = 1.0;
    odometry
}
