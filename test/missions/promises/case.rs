//! A generated test case: a tree, its faults and the relevant settings.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use navtree::engine::NodeType;
use navtree::geometry::Pose;
use navtree::protocol::Event;
use navtree::sim::Scenario;

use crate::harness::{Clock, ExecutorFault, TestCase, load_python_types, ms, parse_scenario};

/// Goal poses: three near, one far, one occupied and one off the map.
pub(crate) const GOALS: [Pose; 6] = [
    pose_at(0.4, 0.0),
    pose_at(0.8, -0.3),
    pose_at(-0.5, 0.2),
    pose_at(2.5, -1.0),
    pose_at(0.0, 2.0),
    pose_at(40.0, 0.0),
];

static SCENARIO: LazyLock<Scenario> = LazyLock::new(|| {
    parse_scenario("{odom_origin: 1;2;30deg, dock: 0.6;0.4, obstacles: [{at: 0;2, radius: 0.5}]}")
});

/// Leaves that send one goal, as (action name, XML).
pub(crate) const TASKS: [(&str, &str); 8] = [
    ("spin", r#"<Spin spin_dist="1.2"/>"#),
    ("backup", r#"<BackUp backup_dist="0.2" backup_speed="0.2"/>"#),
    ("wait", r#"<Wait wait_duration="0.6"/>"#),
    ("sweep", "<Sweep/>"),
    ("lift", "<Lift/>"),
    ("dock_robot", "<DockRobot/>"),
    ("assisted_teleop", r#"<AssistedTeleop is_recovery="true"/>"#),
    ("follow_object", "<FollowObject/>"),
];
const DECLARATIONS: &str = "Sweep: {action: a/action/Sweep, name: sweep}, \
                        Lift: {action: a/action/Lift, name: lift, motion: false}, \
                        IsHeld: {test: std_msgs/Bool, name: hold, success: data, timeout: 1h}";

static PYTHON_TYPES: LazyLock<Vec<&NodeType>> =
    LazyLock::new(|| load_python_types(include_str!("leaves.py"), DECLARATIONS));

const fn pose_at(x: f64, y: f64) -> Pose {
    Pose { x, y, yaw: 0.0 }
}

#[derive(Clone)]
pub(crate) struct PropertyCase {
    pub(crate) body: Node,
    /// The tree's outer timeout, in multiples of [`PropertyCase::TIMER_PERIOD`].
    pub(crate) timer_count: u32,
    /// Whether the tree keeps running after `body`, so that only its timeout ends it.
    pub(crate) is_endless: bool,
    /// Entries of a scenario's `faults`.
    pub(crate) faults: Vec<String>,
    pub(crate) executor_fault: Option<(Duration, ExecutorFault)>,
    /// The start time and duration of each pause.
    pub(crate) pauses: Vec<(Duration, Duration)>,
    /// If there are any, `body` runs under a PauseWhile whose condition changes at these times,
    /// first to true.
    pub(crate) hold_times: Vec<Duration>,
    /// If set, `use_sim_time` is enabled.
    pub(crate) clock: Option<Clock>,
    /// If set, `body` runs under an emergency stop whose periodic topic stops publishing at this
    /// time.
    pub(crate) topic_silence_time: Option<Duration>,
    pub(crate) tick_rate: f64,
    pub(crate) has_stop_topic: bool,
    /// Whether the driver detects a server restart. DDS discovery does not always report one.
    pub(crate) detects_restarts: bool,
    pub(crate) seed: u64,
}

/// A generated tree node. Goals are indices into [`GOALS`], and times are in milliseconds.
#[derive(Clone, Debug)]
pub(crate) enum Node {
    Direct(usize),
    Detour(usize),
    DetourVia(usize, usize),
    WaitAndRetry(u64, Option<usize>),
    /// Replans at the given rate and follows each new path. The `u32` is encoded in the goal's yaw,
    /// so that a sent path identifies its leaf.
    Pipeline(usize, f64, u32),
    /// An index into [`TASKS`].
    Task(usize),
    /// A leaf of `leaves.py` that drives to the goal.
    PythonDrive(&'static str, usize),
    /// A coroutine that runs the leaf with this index into [`TASKS`].
    PythonTask(usize),
    /// A leaf of `leaves.py` that sends no goal.
    PythonLeaf(&'static str),
    Timer(u64),
    Constant(&'static str),
    Timeout(u64, Box<Node>),
    /// A timeout expressed as a Parallel with a timer.
    Race(u64, Box<Node>),
    /// A control or decorator: its tag with attributes, and its children.
    Branch(&'static str, Vec<Node>),
}

impl PropertyCase {
    pub(crate) const TIMER_PERIOD: Duration = ms(130);

    pub(crate) fn timeout(&self) -> Duration {
        Self::TIMER_PERIOD * self.timer_count
    }

    pub(crate) fn to_test_case(&self) -> TestCase {
        let xml = self.to_xml();
        let mut test_case =
            TestCase::new(&xml).with_scenario(&SCENARIO).with_faults(&self.faults.join(","));
        test_case = test_case.with_declarations(DECLARATIONS);
        if xml.contains("<Python") {
            test_case.options.nodes = PYTHON_TYPES.clone();
        }
        for &(at, duration) in &self.pauses {
            test_case.scheduled_events.extend([(at, Event::Pause), (at + duration, Event::Resume)]);
        }
        if let Some(silence_time) = self.topic_silence_time {
            let messages = format!(
                "[{{topic: emergency_stop, message: {{data: false}}, every: 50ms, until: {}ms}}]",
                silence_time.as_millis()
            );
            test_case.scenario.messages = yaml_serde::from_str(&messages).unwrap();
        }
        if !self.hold_times.is_empty() {
            let times = [Duration::ZERO].into_iter().chain(self.hold_times.iter().copied());
            test_case.scenario.messages.extend(times.enumerate().map(|(index, time)| {
                let (millis, data) = (time.as_millis(), index % 2 == 1);
                let entry = format!("{{topic: hold, at: {millis}ms, message: {{data: {data}}}}}");
                yaml_serde::from_str(&entry).unwrap()
            }));
        }
        test_case.settings.tick_rate = self.tick_rate;
        test_case.settings.stop_topic = if self.has_stop_topic { "auto" } else { "" }.into();
        let (executor_fault, clock) = (self.executor_fault, self.clock.clone());
        TestCase {
            executor_fault,
            clock,
            detects_restarts: self.detects_restarts,
            seed: self.seed,
            ..test_case
        }
    }

    /// Returns the tree's XML. On the steady clock, the timeout is a monitor that counts timer
    /// periods, so any delayed tick makes it late. On `/clock` it is one Timeout, because the
    /// clock's step error would accumulate.
    fn to_xml(&self) -> String {
        let (body, timer_count, timer_period) =
            (&self.body, self.timer_count, Self::TIMER_PERIOD.as_millis());
        let body = match self.is_endless {
            true => format!(
                "<Sequence><Fallback>{body}<AlwaysSuccess/></Fallback><AlwaysRunning/></Sequence>"
            ),
            false => body.to_string(),
        };
        let body = match self.hold_times.is_empty() {
            true => body,
            false => format!("<PauseWhile><IsHeld/>{body}</PauseWhile>"),
        };
        let body = match self.topic_silence_time {
            Some(_) => format!(
                "<ReactiveSequence><Inverter><IsEmergencyStopPressed/></Inverter>{body}</ReactiveSequence>"
            ),
            None => body,
        };
        match self.clock {
            Some(_) => {
                format!(r#"<Timeout msec="{}">{body}</Timeout>"#, self.timeout().as_millis())
            }
            None => format!(
                r#"<Parallel success_count="1" failure_count="1"><RetryUntilSuccessful num_attempts="{timer_count}"><TimeoutTimer msec="{timer_period}"/></RetryUntilSuccessful>{body}</Parallel>"#
            ),
        }
    }
}

impl Node {
    /// Returns the longest duration that this node's timeouts allow `sent_goal` (action name, goal
    /// index), or `None` if this node cannot send it. A Timeout always applies, but a Parallel
    /// reacts to its timer only if `is_ticked`.
    pub(crate) fn max_timeout(
        &self,
        sent_goal: (&str, Option<usize>),
        is_ticked: bool,
    ) -> Option<Duration> {
        let (action, goal) = sent_goal;
        match self {
            Self::Direct(goal_index)
            | Self::Detour(goal_index)
            | Self::PythonDrive(_, goal_index)
            | Self::DetourVia(goal_index, _) => {
                (Some(*goal_index) == goal).then_some(Duration::MAX)
            }
            Self::WaitAndRetry(_, goal_index) => {
                let may_drive = goal.is_some() && (goal_index.is_none() || *goal_index == goal);
                (action == "wait" || may_drive).then_some(Duration::MAX)
            }
            Self::Pipeline(goal_index, ..) => (action == "compute_path_to_pose"
                || Some(*goal_index) == goal)
                .then_some(Duration::MAX),
            Self::Task(task) | Self::PythonTask(task) => {
                (TASKS[*task].0 == action).then_some(Duration::MAX)
            }
            Self::Timer(_) | Self::Constant(_) | Self::PythonLeaf(_) => None,
            Self::Race(_, child) if !is_ticked => child.max_timeout(sent_goal, false),
            Self::Timeout(timeout, child) | Self::Race(timeout, child) => child
                .max_timeout(sent_goal, is_ticked)
                .map(|child_timeout| child_timeout.min(ms(*timeout))),
            Self::Branch(tag, children) => {
                // While its condition runs, WhileDoElse neither ticks nor halts a branch.
                let is_ticked = is_ticked && *tag != "WhileDoElse";
                children.iter().filter_map(|child| child.max_timeout(sent_goal, is_ticked)).max()
            }
        }
    }

    /// Returns whether the first tick must send a request to a server.
    pub(crate) fn starts_with_request(&self) -> bool {
        match self {
            Self::Direct(_) | Self::Detour(_) | Self::DetourVia(..) => true,
            Self::Pipeline(..) => true,
            Self::PythonDrive(..) | Self::PythonTask(_) | Self::PythonLeaf(_) => false,
            Self::Task(task) => TASKS[*task].0 != "wait",
            Self::WaitAndRetry(..) | Self::Timer(_) | Self::Constant(_) => false,
            Self::Timeout(_, child) | Self::Race(_, child) => child.starts_with_request(),
            // A sibling may end a Parallel in the tick that started it.
            Self::Branch(tag, children) => {
                !tag.starts_with("Parallel")
                    && !tag.starts_with("Delay")
                    && children[0].starts_with_request()
            }
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_pose = |goal: &usize| format!("{};{}", GOALS[*goal].x, GOALS[*goal].y);
        match self {
            Self::Direct(goal) => write!(f, r#"<NavigateDirect goal="{}"/>"#, format_pose(goal)),
            Self::Detour(goal) => write!(f, r#"<NavigateDetour goal="{}"/>"#, format_pose(goal)),
            Self::DetourVia(goal, via) => {
                write!(
                    f,
                    r#"<NavigateDetour goal="{}" via="{}"/>"#,
                    format_pose(goal),
                    format_pose(via)
                )
            }
            Self::WaitAndRetry(time, None) => write!(f, r#"<WaitAndRetry duration="{time}"/>"#),
            Self::WaitAndRetry(time, Some(goal)) => {
                write!(
                    f,
                    r#"<WaitAndRetry duration="{time}" goal="{}" attempts="2"/>"#,
                    format_pose(goal)
                )
            }
            Self::Pipeline(goal, hz, number) => write!(
                f,
                r#"<PipelineSequence><RateController hz="{hz}"><ComputePathToPose goal="{};0.{number:09}" path="{{path{number}}}"/></RateController><FollowPath path="{{path{number}}}" controller_id="FollowPath"/></PipelineSequence>"#,
                format_pose(goal)
            ),
            Self::Task(task) => f.write_str(TASKS[*task].1),
            Self::PythonDrive(tag, goal) => write!(f, r#"<{tag} goal="{}"/>"#, format_pose(goal)),
            Self::PythonTask(task) => write!(f, r#"<PythonTask action="{}"/>"#, TASKS[*task].0),
            Self::PythonLeaf(tag) => write!(f, "<{tag}/>"),
            Self::Timer(time) => write!(f, r#"<TimeoutTimer msec="{time}"/>"#),
            Self::Constant(tag) => write!(f, "<{tag}/>"),
            Self::Timeout(time, child) => write!(f, r#"<Timeout msec="{time}">{child}</Timeout>"#),
            Self::Race(time, child) => write!(
                f,
                r#"<Parallel success_count="1" failure_count="1">{child}<Timeout msec="{time}"><AlwaysRunning/></Timeout></Parallel>"#
            ),
            Self::Branch(tag, children) => {
                write!(f, "<{tag}>")?;
                children.iter().try_for_each(|child| child.fmt(f))?;
                write!(f, "</{}>", tag.split(' ').next().unwrap_or(tag))
            }
        }
    }
}

impl fmt::Debug for PropertyCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            body, timer_count, is_endless, faults, executor_fault, clock, tick_rate, ..
        } = self;
        let Self { pauses, has_stop_topic, detects_restarts, seed, .. } = self;
        writeln!(
            f,
            "{body:?}\nfaults: {faults:?}\nexecutor_fault: {executor_fault:?}, clock: {clock:?}"
        )?;
        writeln!(f, "hold_times: {:?}", self.hold_times)?;
        writeln!(f, "pauses: {pauses:?}, topic_silence_time: {:?}", self.topic_silence_time)?;
        write!(
            f,
            "timer_count: {timer_count}, is_endless: {is_endless}, tick_rate: {tick_rate}, "
        )?;
        write!(
            f,
            "has_stop_topic: {has_stop_topic}, detects_restarts: {detects_restarts}, seed: {seed}"
        )
    }
}
