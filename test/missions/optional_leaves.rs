//! Declared leaves with `optional: true`.

use navtree::failure::Reason;
use navtree::protocol::{Event, GoalStatus, Server};

use crate::harness::TestCase;
use crate::{DETOUR, NAVIGATE, assert_millis, fallback, sequence, with_timeout};

const LEAVES: &str = "Dance: {action: fun/Dance, name: dance, optional: true},
    Beep: {service: fun/Beep, name: beep, optional: true},
    MustDance: {action: fun/Dance, name: dance}";

fn create_case(xml: &str) -> TestCase {
    TestCase::new(xml).with_declarations(LEAVES)
}

/// Creates a case in which no declared server is ever discovered.
fn create_absent_case(xml: &str) -> TestCase {
    create_case(xml).filter(|_, event| match event {
        Event::ServerReady(Server::Action(action)) => action.is_nav2(),
        Event::ServerReady(Server::Service(_)) => false,
        _ => true,
    })
}

#[test]
fn an_absent_server_delays_no_start_and_fails_its_leaf_at_once() {
    for leaf in ["<Dance/>", "<Beep/>"] {
        let run = create_absent_case(&sequence(DETOUR, leaf)).run();
        let run = run.assert_failure(Reason::ServerLost);
        let [drive] = run.assert_sent([NAVIGATE]);
        assert_millis(drive.sent_at, 0..=10);
        assert!(run.failure().message.contains("is absent or not active"), "{run}");
        let delay = run.assert_logged("is absent") - run.assert_logged("NavigateDetour succeeded");
        assert_millis(delay, 0..=0);
        assert!(run.service_calls().is_empty(), "{run}");
    }
}

#[test]
fn an_early_leaf_waits_for_discovery_until_the_server_timeout() {
    let run = create_absent_case(&fallback("<Dance/>", DETOUR)).run().assert_success();
    assert_millis(run.assert_sent([NAVIGATE])[0].sent_at, 4000..=4010);
    let run = create_case("<Dance/>")
        .with_faults("{kind: down, server: behaviors, for: 2s}")
        .run()
        .assert_success();
    assert_millis(run.goals[0].sent_at, 2000..=2100);
}

#[test]
fn a_halt_cancels_a_sent_goal_and_sends_no_other() {
    let tree = with_timeout(500, "<Dance/>");
    let run = create_case(&tree).run().assert_failure(Reason::TimedOut);
    assert_eq!(run.goals[0].status, GoalStatus::Canceled);
    create_absent_case(&tree).run().assert_failure(Reason::TimedOut).assert_sent([]);
}

#[test]
fn a_server_that_another_leaf_requires_delays_the_start() {
    let run = create_absent_case(&sequence("<Dance/>", "<MustDance/>")).run();
    run.assert_logged("waiting for the action dance");
    assert!(run.find_log_times("the mission starts").is_empty(), "{run}");
}
