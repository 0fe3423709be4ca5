//! What each kind of leaf does after its executor was killed.

use std::task::Poll;

use navtree::engine::{
    Branch, Context, Control, Kind, Leaf, Node, NodeType, RestoreError, StateReader, StateWriter,
    Status, TickResult,
};
use navtree::failure::{Failure, Reason};
use navtree::nodes::task::{Task, TaskPoll, create_repeatable_task_leaf, create_task_leaf};
use navtree::protocol::{Command, Goal};
use serde_json::json;

use super::create_case;
use super::runner::Runner;
use crate::harness::ms;
use crate::{DETOUR, DIRECT, assert_millis, with_timeout};

/// Runs `children` until `time`, stores a snapshot, and restarts 500 ms later.
fn restart_at(children: &str, time: u64) -> Runner {
    let mut runner = Runner::start(&create_case(children), 5);
    runner.run_until(time).store_snapshot().restart(500);
    runner
}

#[test]
fn a_drive_is_sent_again_and_no_finished_leaf_is() {
    for (drive, action) in [(DETOUR, "navigate_to_pose"), (DIRECT, "follow_path")] {
        restart_at(&format!("<Open/><Notify/>{drive}<Lift/>"), 3000)
            .assert_success()
            .assert_position(4.0, 0.0)
            .assert_counts(&[("open", 1), ("notify", 1), (action, 2), ("lift", 1)]);
    }
}

#[test]
fn a_goal_in_a_robot_frame_stays_where_it_was_fixed() {
    let goal = r#"goal="0;base_link;3;0;0;0;0;0;1""#;
    let pipeline = format!(
        r#"<PipelineSequence><RateController hz="2"><ComputePathToPose {goal} path="{{path}}"/>
           </RateController><FollowPath path="{{path}}"/></PipelineSequence>"#
    );
    for tree in [format!("<NavigateDetour {goal}/>"), format!("<NavigateDirect {goal}/>"), pipeline]
    {
        restart_at(&tree, 3000).assert_success().assert_position(3.0, 0.0);
    }
}

#[test]
fn a_route_continues_with_its_remaining_poses() {
    let mut runner = restart_at(r#"<NavigateDetour via="1;0|2;-2" goal="4;0"/>"#, 4000);
    runner.assert_success().assert_position(4.0, 0.0);
    let goal = runner.find_last_goal("navigate_through_poses");
    let Goal::NavigateThroughPoses { poses, .. } = goal else { panic!("{goal:?}") };
    assert_eq!(poses.poses.iter().map(|pose| pose.x).collect::<Vec<_>>(), [2.0, 4.0]);
}

#[test]
fn a_path_continues_with_its_remaining_poses() {
    let tree = r#"<ComputePathToPose goal="4;0" path="{path}"/><FollowPath path="{path}"/>"#;
    let mut runner = restart_at(tree, 5000);
    runner.assert_success().assert_counts(&[("compute_path_to_pose", 1), ("follow_path", 2)]);
    let Goal::FollowPath { path, .. } = runner.find_last_goal("follow_path") else { panic!() };
    assert!(path.poses[0].x > 1.5, "{}", path.poses[0]);
}

#[test]
fn a_leaf_that_may_have_had_its_effect_fails_as_interrupted() {
    for (leaf, name) in [
        ("<Lift/>", "lift"),
        ("<Sweep/>", "sweep"),
        ("<Spin/>", "spin"),
        (r#"<BackUp backup_dist="0.3" backup_speed="0.1"/>"#, "backup"),
        ("<UndockRobot/>", "undock_robot"),
    ] {
        restart_at(leaf, 500).assert_failure(Reason::Interrupted).assert_counts(&[(name, 1)]);
    }
}

#[test]
fn a_call_is_sent_again_only_if_it_is_repeatable() {
    let restart_call = |leaf| {
        let delay = "{kind: delay, message: service_reply, by: 300ms}";
        let mut runner = Runner::start(&create_case(leaf).with_faults(delay), 5);
        runner.run_until(200).restart(500);
        runner
    };
    restart_call("<Open/>").assert_failure(Reason::Interrupted).assert_counts(&[("open", 1)]);
    restart_call("<Query/>").assert_success().assert_counts(&[("query", 2)]);
    let clear = r#"<ClearCostmapAroundRobot service_name="clear"/>"#;
    restart_call(clear).assert_success().assert_counts(&[("clear", 2)]);
}

#[test]
fn a_repeatable_action_is_sent_again() {
    for (leaf, name) in [
        ("<Scan/>", "scan"),
        (r#"<AlignWithTarget target="-2;1"/>"#, "spin"),
        (r#"<ApproachTarget target="3;0"/>"#, "navigate_to_pose"),
        (r#"<WaitAndRetry duration="100" goal="2;0"/>"#, "navigate_to_pose"),
    ] {
        restart_at(leaf, 700).assert_success().assert_counts(&[(name, 2)]);
    }
}

#[test]
fn an_interruption_can_be_handled_and_runs_no_halt_hook() {
    let tree = r#"<Finally><Fallback><Lift _onHalted="halted := 1"/><LastFailure reason="{reason}"/>
        </Fallback><Notify/></Finally>"#;
    let mut runner = restart_at(tree, 500);
    runner.assert_success().assert_counts(&[("notify", 1)]);
    assert_eq!(json!(runner.mission.outputs()), json!({"reason": "interrupted"}));
}

#[test]
fn timeouts_and_waits_keep_their_remaining_time() {
    let wait = r#"<Wait wait_duration="10"/>"#;
    for tree in
        [&with_timeout(10_000, "<AlwaysRunning/>"), "<Confirm/>", r#"<Escalate msec="10s"/>"#]
    {
        let mut runner = Runner::start(&create_case(tree), 5);
        runner.run_until(4000).store_snapshot().restart(60_000).assert_failure(Reason::TimedOut);
        assert_eq!(runner.mission.summary().unwrap().duration, ms(10_000));
        assert_millis(runner.now, 70_000..=70_100);
    }
    let mut runner = restart_at(wait, 4000);
    let Goal::Wait(remaining) = *runner.assert_success().find_last_goal("wait") else { panic!() };
    assert_millis(remaining, 6000..=6100);
}

#[test]
fn the_first_tick_waits_for_the_readings_of_conditions() {
    let tree = format!(
        "<ReactiveSequence><Inverter><IsEmergencyStopPressed/></Inverter>
         <Sequence><Open/>{DETOUR}</Sequence></ReactiveSequence>"
    );
    let create_runner = |timing: &str| {
        let yaml =
            format!("messages: [{{topic: emergency_stop, message: {{data: false}}, {timing}}}]");
        Runner::start(&create_case(&tree).with_scenario_yaml(&yaml), 5)
    };
    create_runner("every: 900ms")
        .run_until(3000)
        .restart(700)
        .assert_success()
        .assert_counts(&[("open", 1)]);

    let mut runner = create_runner("every: 900ms, until: 3s");
    runner.run_until(3000).restart(700).run_until(20_000).assert_counts(&[("navigate_to_pose", 1)]);
    assert!(runner.to_string().contains("ready: the mission continues"), "{runner}");
}

#[test]
fn a_restored_mission_sends_nothing_that_its_conditions_forbid() {
    let tree = format!("<PauseWhile><IsEmergencyStopPressed/>{DETOUR}</PauseWhile>");
    let messages =
        "messages: [{topic: emergency_stop, message: {data: false}, every: 100ms, until: 3s},
        {topic: emergency_stop, message: {data: true}, at: 3.1s, every: 100ms, until: 9s},
        {topic: emergency_stop, message: {data: false}, at: 9.1s, every: 100ms}]";
    let mut runner = Runner::start(&create_case(&tree).with_scenario_yaml(messages), 5);
    runner.run_until(3000).restart(500).run_until(6000).store_snapshot().restart(500);
    runner.assert_success().assert_counts(&[("navigate_to_pose", 2)]);
    assert_eq!(runner.list_requests("navigate_to_pose")[1].0, ms(9100));
}

#[test]
fn an_escalation_is_published_again() {
    let mut runner = restart_at("<Escalate/>", 500);
    runner.run_for(500);
    let [(_, first), (_, second)] = runner.list_requests("~/escalation")[..] else {
        panic!("{runner}")
    };
    assert!(matches!(first, Command::Publish { .. }) && first == second);
}

/// Succeeds at its 40th tick.
#[derive(Clone, Default)]
struct Counter<const SAVES: bool>(u32);

impl<const SAVES: bool> Counter<SAVES> {
    fn count_tick(&mut self) -> bool {
        self.0 += 1;
        self.0 == 40
    }
}

impl Leaf for Counter<false> {
    fn tick(&mut self, _: &mut Context) -> Status {
        if self.count_tick() { Status::Success } else { Status::Running }
    }

    fn halt(&mut self, _: &mut Context) {
        assert!(self.0 > 0, "a leaf is halted before its first tick");
    }
}

impl Leaf for Counter<true> {
    fn tick(&mut self, _: &mut Context) -> Status {
        if self.count_tick() { Status::Success } else { Status::Running }
    }

    fn save(&self, state: &mut StateWriter) {
        state.write("count", &self.0);
    }

    fn restore(&mut self, state: &mut StateReader) -> Result<(), RestoreError> {
        self.0 = state.read("count")?.unwrap_or_default();
        Ok(())
    }
}

impl Task for Counter<false> {
    fn poll(&mut self, _: &mut Context) -> TaskPoll {
        if self.count_tick() { Poll::Ready(Ok(())) } else { Poll::Pending }
    }

    fn halt(&mut self, _: &mut Context) -> Option<Failure> {
        None
    }
}

impl Control for Counter<false> {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.tick(0, cx)
    }
}

#[test]
fn a_rust_node_is_interrupted_unless_it_says_how_to_continue() {
    static TYPES: [NodeType; 5] = [
        NodeType::new(Kind::Action, "Unsaved", "", |_| Node::leaf(Counter::<false>(0))),
        NodeType::new(Kind::Action, "Saved", "", |_| Node::leaf(Counter::<true>(0))),
        NodeType::new(Kind::Action, "Once", "", |_| create_task_leaf(|_| Ok(Counter::<false>(0)))),
        NodeType::new(Kind::Action, "Again", "", |_| {
            create_repeatable_task_leaf(|_| Ok(Counter::<false>(0)))
        }),
        NodeType::new(Kind::Decorator, "Wrap", "", |_| Node::control(Counter::<false>(0))),
    ];
    let restart = |tree| {
        let mut test_case = create_case(tree);
        test_case.options.nodes = TYPES.iter().collect();
        let mut runner = Runner::start(&test_case, 5);
        runner.run_until(1000).store_snapshot().restart(500);
        runner
    };
    for tree in ["<Unsaved/>", "<Once/>", "<Wrap><Unsaved/></Wrap>", "<Wrap><Saved/></Wrap>"] {
        restart(tree).assert_failure(Reason::Interrupted);
    }
    assert_millis(restart("<Saved/>").assert_success().mission.duration(), 1900..=1950);
    assert_millis(restart("<Again/>").assert_success().mission.duration(), 2950..=2950);
    restart(r#"<Fallback><Unsaved/><AlwaysSuccess/></Fallback>"#).assert_success();
}
