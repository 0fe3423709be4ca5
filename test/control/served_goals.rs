//! The table of served goals, as an action client sees it.

use std::time::Duration;

use navtree::dispatch::control::{ControlDriver, Request};
use navtree::dispatch::served_goals::ServedAction::{NavigateThroughPoses, NavigateToPose};
use navtree::dispatch::served_goals::{GoalServer, ServedAction, ServedGoals};
use navtree::protocol::GoalStatus::{Aborted, Canceled, Canceling, Executing, Succeeded, Unknown};
use navtree::protocol::{
    CancelReply, GoalId, GoalResult, GoalStatus, NavigationFeedback, Stamp, StatusEntry,
};
use navtree::time::SteadyTime;
use uuid::Uuid;

use crate::harness::{Caller, Harness};

#[derive(Debug, PartialEq)]
enum Output {
    Status(ServedAction, Vec<GoalStatus>),
    Feedback(ServedAction, GoalId),
    Result(Caller, GoalStatus),
}

#[derive(Default)]
struct TestServer(Vec<Output>);

impl TestServer {
    fn take_outputs(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.0)
    }
}

impl GoalServer for TestServer {
    type ResultCaller = Caller;

    fn publish_status(&mut self, action: ServedAction, goals: Vec<StatusEntry>) {
        self.0.push(Output::Status(action, goals.iter().map(|goal| goal.status).collect()));
    }

    fn publish_feedback(
        &mut self,
        action: ServedAction,
        id: GoalId,
        _: &str,
        _: &NavigationFeedback,
    ) {
        self.0.push(Output::Feedback(action, id));
    }

    fn send_result(&mut self, caller: Caller, result: &GoalResult) {
        self.0.push(Output::Result(caller, result.status));
    }
}

fn create_id(number: u128) -> GoalId {
    GoalId(Uuid::from_u128(number))
}

/// Returns a table with the executing NavigateToPose goal `id`, and a server with no output.
fn create_table(id: GoalId) -> (ServedGoals<Caller>, TestServer) {
    let mut goals = ServedGoals::default();
    goals.accept(NavigateToPose, id, Stamp::ZERO, &mut TestServer::default());
    (goals, TestServer::default())
}

#[test]
fn an_id_is_new_unless_it_is_nil_or_in_the_table() {
    let (mut goals, mut server) = create_table(create_id(1));
    assert_eq!([0, 1, 2].map(|number| goals.is_new_id(create_id(number))), [false, false, true]);
    goals.finish(create_id(1), &Succeeded.into(), &mut server);
    assert!(!goals.is_new_id(create_id(1)));
}

#[test]
fn each_result_request_gets_one_response_after_the_terminal_status() {
    let id = create_id(1);
    let (mut goals, mut server) = create_table(id);
    goals.request_result(id, 1, &mut server);
    goals.request_result(id, 2, &mut server);
    goals.request_result(create_id(2), 3, &mut server);
    assert_eq!(server.take_outputs(), [Output::Result(3, Unknown)]);
    goals.finish(id, &Succeeded.into(), &mut server);
    goals.request_result(id, 4, &mut server);
    let expected = [
        Output::Status(NavigateToPose, vec![Succeeded]),
        Output::Result(1, Succeeded),
        Output::Result(2, Succeeded),
        Output::Result(4, Succeeded),
    ];
    assert_eq!(server.take_outputs(), expected);
}

#[test]
fn only_a_live_goal_can_be_cancelled_and_it_stays_live_until_it_finishes() {
    let id = create_id(1);
    let (mut goals, mut server) = create_table(id);
    assert_eq!(goals.request_cancel(create_id(2)), CancelReply::UnknownGoal);
    assert_eq!([id, id].map(|id| goals.request_cancel(id)), [CancelReply::Accepted; 2]);
    goals.request_result(id, 1, &mut server);
    goals.publish_status(NavigateToPose, &mut server);
    assert_eq!(server.take_outputs(), [Output::Status(NavigateToPose, vec![Canceling])]);
    assert_eq!(goals.list_live_goals(NavigateToPose), [(id, Stamp::ZERO)]);
    goals.finish(id, &Canceled.into(), &mut server);
    assert_eq!(server.0.last(), Some(&Output::Result(1, Canceled)));
    assert_eq!(goals.request_cancel(id), CancelReply::NotCancelable);
    assert_eq!(goals.list_live_goals(NavigateToPose), []);
}

#[test]
fn each_action_lists_only_its_own_goals() {
    let (mut goals, mut server) = create_table(create_id(1));
    let accepted = Duration::from_secs(5);
    goals.accept(NavigateThroughPoses, create_id(2), accepted, &mut server);
    goals.finish(create_id(1), &Aborted.into(), &mut server);
    let expected = [
        Output::Status(NavigateThroughPoses, vec![Executing]),
        Output::Status(NavigateToPose, vec![Aborted]),
    ];
    assert_eq!(server.take_outputs(), expected);
    assert_eq!(goals.list_live_goals(NavigateThroughPoses), [(create_id(2), accepted)]);
}

#[test]
fn old_results_are_removed_but_an_old_live_goal_is_not() {
    let (mut goals, mut server) = create_table(create_id(1));
    for id in (2..=200).map(create_id) {
        goals.accept(NavigateToPose, id, Stamp::ZERO, &mut server);
        goals.finish(id, &Succeeded.into(), &mut server);
    }
    let retained: Vec<_> =
        (1..=200).filter(|&number| !goals.is_new_id(create_id(number))).collect();
    assert_eq!(retained, Vec::from_iter([1].into_iter().chain(136..=200)));
}

#[test]
fn feedback_is_published_at_10_hz_until_the_mission_of_the_goal_ends() {
    let (mut node, id) = Harness::start_driving();
    let (mut goals, mut server) = create_table(id);
    for _ in 0..100 {
        let now = node.driver.now();
        let wake = goals.publish_due_feedback(now, &mut node.dispatcher, &mut server);
        assert!(now < wake && wake <= now + Duration::from_millis(100));
        node.run_for(10);
    }
    let outputs = server.take_outputs();
    assert_eq!(outputs.len(), 10);
    assert!(outputs.iter().all(|output| *output == Output::Feedback(NavigateToPose, id)));

    node.send_request(Request::CancelGoal(id));
    node.run_for(2000);
    let wake = goals.publish_due_feedback(node.driver.now(), &mut node.dispatcher, &mut server);
    assert_eq!((wake, server.take_outputs()), (SteadyTime::NEVER, Vec::new()));
}

#[test]
fn a_mission_without_a_served_goal_has_no_feedback() {
    let (mut node, _) = Harness::start_driving();
    let (mut goals, mut server) = create_table(create_id(100));
    let wake = goals.publish_due_feedback(node.driver.now(), &mut node.dispatcher, &mut server);
    assert_eq!((wake, server.take_outputs()), (SteadyTime::NEVER, Vec::new()));
}
