//! Priorities, the idle tree, the operator's services and restarts.

use navtree::dispatch::scheduler::SubmissionState::{
    Canceled, Failed, Queued, Rejected, Running, Succeeded, Suspended,
};
use navtree::settings::Settings;

use crate::harness::{History, Observation, format_order, run_scenario};

fn run_orders(orders: &[&str], other_keys: &str, settings: Settings) -> History {
    let missions: Vec<_> =
        orders.iter().zip(1..).map(|(keys, tag)| format_order(tag, keys)).collect();
    run_scenario(&format!("missions: [{}]\n{other_keys}", missions.join(", ")), settings, 1)
}

fn with_idle_tree() -> Settings {
    Settings { idle_tree: "idle".into(), ..Settings::default() }
}

fn with_auto_resume() -> Settings {
    Settings { auto_resume: true, ..Settings::default() }
}

#[test]
fn missions_of_one_priority_run_in_order_and_return_their_outputs() {
    let history = run_orders(&["at: 0", "at: 1"], "", Settings::default());
    assert_eq!(history.format_steps(), "1.0 1.1 1.2 1.3 2.0 2.1 2.2 2.3");
    assert_eq!(history.list_states("m2"), [Queued, Running, Succeeded]);
    let outputs = history.get_last_status("m2").outputs.as_ref().unwrap();
    assert_eq!((outputs.len(), outputs["answer"].as_f64()), (1, Some(4.0)));
    assert_eq!(history.exit_code, 0);
}

#[test]
fn a_higher_priority_suspends_a_mission_which_goes_on_before_its_equals() {
    let history = run_orders(&["at: 0", "at: 1", "at: 9, priority: 1"], "", Settings::default());
    assert_eq!(history.format_steps(), "1.0 1.1 1.2 3.0 3.1 3.2 3.3 1.2 1.3 2.0 2.1 2.2 2.3");
    assert_eq!(history.list_states("m1"), [Queued, Running, Suspended, Running, Succeeded]);
}

#[test]
fn a_suspension_and_a_restart_keep_the_time_left_on_a_timeout() {
    let missions = format!(
        "missions: [{{id: timed, tree: timed}}, {}]",
        format_order(1, "at: 3, priority: 1")
    );
    let history = run_scenario(&missions, Settings::default(), 1);
    let [end, urgent_end] = ["timed", "m1"].map(|id| history.get_last_status(id).ended_at.unwrap());
    assert!((end - urgent_end - 7.0).abs() < 0.5, "{end} {urgent_end}");

    let scenario = "missions: [{id: timed, tree: timed}]\nkills: [{at: 6.5, restart_after: 20}]";
    let end =
        run_scenario(scenario, with_auto_resume(), 1).get_last_status("timed").ended_at.unwrap();
    assert!((30.0..31.2).contains(&end), "{end}");
}

#[test]
fn a_failure_has_its_reason_and_node_and_harms_no_other_mission() {
    let missions = format!("missions: [{{id: bad, tree: failing}}, {}]", format_order(1, "at: 0"));
    let history = run_scenario(&missions, Settings::default(), 1);
    let status = history.get_last_status("bad");
    assert_eq!(
        (status.state, status.reason.as_deref(), status.exit_code),
        (Failed, Some("timed_out"), Some(1))
    );
    assert!(status.node.as_ref().unwrap().ends_with("failing.xml:1"), "{status}");
    assert_eq!(history.get_last_status("m1").state, Succeeded);
}

#[test]
fn a_cancel_ends_only_its_mission_and_is_reported_once_the_robot_is_stationary() {
    let history = run_orders(&["cancel_at: 2", "cancel_at: 1", "at: 20"], "", Settings::default());
    assert_eq!(history.format_steps(), "1.0 3.0 3.1 3.2 3.3");
    assert_eq!(history.list_states("m2"), [Queued, Canceled]);
    let (end, status) = history.list_statuses("m1").pop().unwrap();
    assert_eq!(status.state, Canceled);
    assert!(history.is_active(2.0, end) && !history.is_active(end, 20.0));
}

#[test]
fn the_idle_tree_repeats_and_yields_to_a_mission() {
    let history = run_orders(&["at: 40", "at: 90"], "", with_idle_tree());
    let count_idle_goals = |start, end| {
        let is_idle_goal = |(time, it): &&(f64, Observation)| {
            *it == Observation::OtherGoal && start < *time && *time < end
        };
        history.observations.iter().filter(is_idle_goal).count()
    };
    let end = history.get_last_status("m1").ended_at.unwrap();
    assert!(count_idle_goals(0.0, 40.0) > 2);
    assert_eq!(count_idle_goals(40.0, end), 0);
    assert!(count_idle_goals(end, 90.0) > 0);
}

#[test]
fn an_operators_cancel_ends_every_mission_and_holds_the_idle_tree() {
    let calls = "operator: [{at: 3, service: cancel}, {at: 20, service: resume}]";
    let history = run_orders(&["at: 0", "at: 0", "at: 30"], calls, with_idle_tree());
    assert_eq!(["m1", "m2"].map(|id| history.get_last_status(id).state), [Canceled; 2]);
    assert!(!history.is_active(4.0, 20.0) && history.is_active(20.0, 30.0));
}

#[test]
fn a_pause_holds_a_mission_of_higher_priority_too() {
    let calls = "operator: [{at: 2, service: pause}, {at: 20, service: resume}]";
    let history = run_orders(&["at: 0", "at: 5, priority: 1"], calls, Settings::default());
    assert!(!history.is_active(3.0, 20.0));
    assert_eq!(history.format_steps(), "1.0 2.0 2.1 2.2 2.3 1.0 1.1 1.2 1.3");
}

#[test]
fn nothing_moves_after_a_restart_until_a_resume() {
    let keys = "kills: [{at: 9}]\noperator: [{at: 30, service: resume}]";
    let history = run_orders(&["at: 0", "at: 15, priority: 1"], keys, with_idle_tree());
    assert!(!history.is_active(10.0, 30.0));
    assert_eq!(history.format_steps(), "1.0 1.1 1.2 2.0 2.1 2.2 2.3 1.2 1.3");
}

#[test]
fn the_idle_tree_does_not_restart_by_itself_after_a_kill() {
    let history = run_orders(&["at: 30"], "kills: [{at: 3}]", with_idle_tree());
    assert!(history.is_active(0.0, 3.0) && !history.is_active(4.0, 30.0));
    assert_eq!(history.get_last_status("m1").state, Succeeded);
}

#[test]
fn auto_resume_goes_on_after_a_restart_but_keeps_an_operators_pause() {
    let history = run_orders(&["at: 0"], "kills: [{at: 9}]", with_auto_resume());
    assert_eq!(history.format_steps(), "1.0 1.1 1.2 1.2 1.3");
    let keys = "kills: [{at: 9}]\noperator: [{at: 2, service: pause}, {at: 30, service: resume}]";
    let history = run_orders(&["at: 0"], keys, with_auto_resume());
    assert!(!history.is_active(3.0, 30.0));
    assert_eq!(history.get_last_status("m1").state, Succeeded);
}

#[test]
fn an_operators_pause_or_cancel_outlasts_a_restart_with_an_empty_queue() {
    for auto_resume in [false, true] {
        let keys =
            "kills: [{at: 3}]\noperator: [{at: 1, service: pause}, {at: 30, service: resume}]";
        let history =
            run_orders(&["at: 10"], keys, Settings { auto_resume, ..Settings::default() });
        assert!(!history.is_active(0.0, 30.0) && history.is_active(30.0, 31.0));
        let keys = "kills: [{at: 3}]\noperator: [{at: 1, service: cancel}]";
        let history = run_orders(&["at: 30"], keys, Settings { auto_resume, ..with_idle_tree() });
        assert!(!history.is_active(2.0, 30.0));
    }
}

#[test]
fn the_queue_waits_for_a_resume_after_a_take_over() {
    let keys = "faults: [{kind: operator_cancel, from: 2s}]\noperator: [{at: 30, service: resume}]";
    let history = run_orders(&["at: 0", "at: 0"], keys, Settings::default());
    assert_eq!(history.get_last_status("m1").reason.as_deref(), Some("cancelled_elsewhere"));
    assert!(!history.is_active(3.0, 30.0));
    assert_eq!(history.get_last_status("m2").state, Succeeded);
}

#[test]
fn a_mission_that_cannot_be_stored_is_rejected() {
    let history = run_orders(&["at: 0"], "disk: {failure_chance: 1}", Settings::default());
    assert_eq!(history.list_states("m1"), [Rejected]);
    assert_eq!(history.get_last_status("m1").reason.as_deref(), Some("not_stored"));
    assert_eq!(history.format_steps(), "");
}

#[test]
fn a_slow_disk_delays_a_grasp_but_no_cancel() {
    let history = run_orders(&["at: 0"], "disk: {flush_takes: 20s}", Settings::default());
    let times: Vec<_> = history.list_steps().map(|(time, ..)| time).collect();
    assert!(
        times[0] >= 20.0 && times[1] >= times[0] + 20.0 && times[2] < times[1] + 3.0,
        "{times:?}"
    );
    let history = run_orders(&["cancel_at: 22"], "disk: {flush_takes: 20s}", Settings::default());
    assert!(history.is_active(21.0, 22.0) && !history.is_active(22.5, 400.0));
}
