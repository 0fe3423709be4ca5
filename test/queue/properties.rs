//! Submissions, suspensions, cancels, pauses and kills at random moments, on a slow or failing disk.

use fastrand::Rng;
use navtree::dispatch::scheduler::SubmissionState::{Canceled, Rejected, Succeeded};
use navtree::settings::Settings;
use rayon::prelude::*;

use crate::harness::{History, format_order, run_scenario};

/// The time within which the robot is stationary after a kill or a pause, in seconds.
const STOP_TIME: f64 = 1.0;

struct TestCase {
    scenario: String,
    settings: Settings,
    mission_count: usize,
    max_flush_time: f64,
    can_disk_fail: bool,
}

fn generate_case(seed: u64) -> TestCase {
    let mut rng = Rng::with_seed(seed);
    let (mission_count, can_disk_fail) = (rng.usize(1..=4), rng.u8(..4) == 0);
    let max_flush_time = [0.005, 0.3, 2.0][rng.usize(..3)];
    let missions = (1..=mission_count).map(|tag| {
        let cancel = if rng.u8(..4) == 0 { ", cancel_at: 0s..40s" } else { "" };
        format_order(tag, &format!("at: 0s..25s, priority: {}{cancel}", rng.u8(..3)))
    });
    let missions = missions.collect::<Vec<_>>().join(", ");
    let kills = vec!["{at: 0s..45s, restart_after: 0s..3s}"; rng.usize(..5)].join(", ");
    let mut calls = vec!["{at: 0s..45s, service: pause}"; rng.usize(..2)];
    calls.extend(vec!["{at: 0s..45s, service: resume}"; rng.usize(..6)]);
    calls.push("{at: 60s, service: resume}");
    let scenario = format!(
        "missions: [{missions}]\nkills: [{kills}]\noperator: [{}]\n\
         disk: {{flush_takes: 0s..{max_flush_time}s, failure_chance: {}}}",
        calls.join(", "),
        if can_disk_fail { 0.2 } else { 0.0 },
    );
    let idle_tree = if rng.bool() { "idle" } else { "" }.into();
    let settings = Settings { auto_resume: rng.bool(), idle_tree, ..Settings::default() };
    TestCase { scenario, settings, mission_count, max_flush_time, can_disk_fail }
}

fn check_mission(case: &TestCase, history: &History, tag: usize) {
    let statuses = history.list_statuses(&format!("m{tag}"));
    let steps: Vec<_> = history.list_steps().filter(|step| step.1 == tag).collect();
    let (_, last) = statuses.last().expect("each request is answered");
    let is_acknowledged = statuses.iter().any(|(_, status)| status.state != Rejected);
    assert!(
        matches!(last.state, Succeeded | Canceled) || !is_acknowledged && case.can_disk_fail,
        "{last}"
    );
    if let Some((end, first_result)) = statuses
        .iter()
        .find(|(_, it)| matches!(it.state, Succeeded | Canceled) && it.stored.is_none())
    {
        assert_eq!(first_result, last, "a stored result is final");
        assert!(steps.iter().all(|(time, ..)| time <= end), "m{tag} runs after its end");
    }
    let count_goals = |index| steps.iter().filter(|step| step.2 == index).count();
    assert!(count_goals(1) <= 1 && count_goals(3) <= 1, "m{tag} grasps twice");
    assert!(
        last.state != Succeeded || count_goals(0) > 0 && count_goals(2) > 0,
        "m{tag} skips a drive"
    );
    // A grasp waits for the commit that has every earlier step, so no kill can undo those.
    for [(_, _, earlier), (_, _, later)] in steps.array_windows() {
        assert!(later >= earlier, "m{tag} repeats step {later} after step {earlier}");
    }
}

fn check_stops(case: &TestCase, history: &History) {
    let [kills, restarts, pauses, resumes] =
        ["executor is killed", "executor restarts", "calls `~/pause`", "calls `~/resume`"]
            .map(|text| history.list_log_times(text));
    let find_next = |times: &[f64], start: f64| {
        times.iter().copied().find(|time| *time >= start).unwrap_or(f64::MAX)
    };
    let admissions = history.list_log_times(": queued");
    for &kill in &kills {
        let mut release = find_next(&restarts, kill);
        if !case.settings.auto_resume {
            let is_waiting = history.list_log_times("nothing moves until").contains(&release);
            // With no unfinished mission, a new one is a request to move.
            let admission = if is_waiting { f64::MAX } else { find_next(&admissions, release) };
            release = find_next(&resumes, release).min(admission);
        }
        assert!(!history.is_active(kill + STOP_TIME, release), "motion after the kill at {kill}");
    }
    for &pause in &pauses {
        let kill = find_next(&kills, pause);
        let is_stored = !case.can_disk_fail && kill > pause + 2.0 * case.max_flush_time;
        let release = find_next(&resumes, pause).min(if is_stored { f64::MAX } else { kill });
        assert!(
            !history.is_active(pause + STOP_TIME, release),
            "motion after the pause at {pause}"
        );
    }
    assert_ne!(history.exit_code, 3, "a stop is not confirmed");
}

/// NAVTREE_QUEUE_CASES sets the number of seeds.
#[test]
fn no_mission_is_lost_or_repeated_and_nothing_moves_unasked() {
    let case_count =
        std::env::var("NAVTREE_QUEUE_CASES").map_or(100, |count| count.parse().unwrap());
    (0..case_count).into_par_iter().for_each(|seed| {
        let case = generate_case(seed);
        let result = std::panic::catch_unwind(|| {
            let history = run_scenario(&case.scenario, case.settings.clone(), seed);
            let result = std::panic::catch_unwind(|| {
                (1..=case.mission_count).for_each(|tag| check_mission(&case, &history, tag));
                check_stops(&case, &history);
            });
            assert!(result.is_ok(), "{}", history.format_log());
        });
        assert!(
            result.is_ok(),
            "seed {seed}, auto_resume {}:\n{}",
            case.settings.auto_resume,
            case.scenario
        );
    });
}
