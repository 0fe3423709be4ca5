//! A pose requires fresh transforms, and a goal is transformed to the global frame only once.

use std::time::Duration;

use navtree::failure::Reason;
use navtree::geometry::{Quaternion, Transform};
use navtree::protocol::Event;
use navtree::time::SampleTime;

use crate::harness::{TestCase, ms};
use crate::{DETOUR, NAVIGATE, fallback, sequence, with_timeout};

const AHEAD: &str = "0;base_link;1.2;0;0;0;0;0;1";
const FOLLOW_PATH: &str = r#"<FollowPath path="{path}"/>"#;
const IS_AT_START: &str = r#"<GoalReached goal="0;0"/>"#;

/// Returns a translation by `x` from `parent` to `child`, which is static if `stamp` is `None`.
pub(crate) fn create_transform(
    parent: &str,
    child: &str,
    x: f64,
    stamp: Option<Duration>,
) -> Event {
    Event::Transform(Transform {
        parent: parent.into(),
        child: child.into(),
        translation: [x, 0.0, 0.0],
        rotation: Quaternion::from_yaw(0.0),
        is_static: stamp.is_none(),
        time: SampleTime { stamp, age: None },
    })
}

fn find_transform<'a>(event: &'a mut Event, child: &str) -> Option<&'a mut Transform> {
    match event {
        Event::Transform(transform) if *transform.child == *child => Some(transform),
        _ => None,
    }
}

fn delay_by(millis: u64, tree: &str) -> String {
    sequence(&format!(r#"<Sleep msec="{millis}"/>"#), tree)
}

fn create_planner(goal: &str) -> String {
    format!(r#"<ComputePathToPose goal="{goal}" path="{{path}}"/>"#)
}

fn create_pipeline(goal: &str) -> String {
    let throttle = format!(r#"<RateController hz="2">{}</RateController>"#, create_planner(goal));
    format!("<PipelineSequence>{throttle}{FOLLOW_PATH}</PipelineSequence>")
}

/// Inserts `base_footprint` between `odom` and `base_link`.
fn insert_footprint(_: Duration, event: &mut Event) -> bool {
    if let Some(transform) = find_transform(event, "base_link") {
        transform.child = "base_footprint".into();
    }
    true
}

#[test]
fn a_stale_pose_proves_neither_goal_reached_nor_an_arrival() {
    let outage = "{kind: silent_tf, from: 100ms, for: 1h}";
    let drive = r#"<DriveOnHeading dist_to_travel="2" speed="0.5"/>"#;
    let run = TestCase::new(&sequence(drive, IS_AT_START)).with_faults(outage).run();
    let message = run.assert_failure(Reason::NoTransform).failure().message.clone();
    assert!(message.contains("odom -> base_link is 4."), "{message}");

    let test_case = TestCase::new(r#"<NavigateDetour goal="0.9;0"/>"#).with_faults(outage);
    let run = test_case.run().assert_failure(Reason::NotArrived);
    assert!(run.failure().message.contains("odom -> base_link is 2."), "{run}");
}

#[test]
fn every_user_of_the_pose_fails_on_a_stale_one() {
    for tree in [
        DETOUR,
        r#"<DistanceTraveled distance="0"/>"#,
        "<DistanceController><AlwaysSuccess/></DistanceController>",
        r#"<RemovePassedGoals input_goals="0;0|1;0"/>"#,
        r#"<ComputeTimeout goal_position="1;0;0" straight_line="true"/>"#,
        &create_planner(AHEAD),
    ] {
        let test_case = TestCase::new(&delay_by(1200, tree));
        let run = test_case.with_faults("{kind: silent_tf, from: 100ms, for: 1h}").run();
        run.assert_failure(Reason::NoTransform).assert_sent([]);
    }
}

#[test]
fn a_polled_condition_logs_an_outage_once() {
    let tree =
        r#"<ReactiveFallback><GoalReached goal="3;0"/><Sleep msec="3s"/></ReactiveFallback>"#;
    let run = TestCase::new(tree).with_faults("{kind: silent_tf, from: 100ms, for: 1h}").run();
    assert_eq!(run.find_log_times("odom -> base_link").len(), 1, "{run}");
}

#[test]
fn a_transform_whose_stamp_does_not_advance_is_stale() {
    let test_case = TestCase::new(&delay_by(2000, IS_AT_START)).filter(|time, event| {
        if let Some(transform) = find_transform(event, "base_link") {
            transform.time.stamp = Some(time.min(ms(500)));
        }
        true
    });
    test_case.run().assert_failure(Reason::NoTransform);
}

#[test]
fn the_base_transform_may_end_at_base_footprint() {
    // The transform to `base_link` is static, or dynamic and never stale.
    for is_static in [true, false] {
        let create_test_case = || {
            let test_case = TestCase::new(&delay_by(2000, IS_AT_START)).filter(insert_footprint);
            (0..30).fold(test_case, |test_case, step| {
                let stamp = (!is_static).then_some(ms(step * 100));
                test_case.with_event(
                    step * 100,
                    create_transform("base_footprint", "base_link", 0.0, stamp),
                )
            })
        };
        create_test_case().run().assert_success();
        let run = create_test_case().with_faults("{kind: silent_tf, from: 500ms, for: 1h}").run();
        assert!(
            run.assert_failure(Reason::NoTransform)
                .failure()
                .message
                .contains("odom -> base_footprint")
        );
    }
}

#[test]
fn a_localiser_that_publishes_rarely_and_post_dates_raises_no_alarm() {
    let test_case = TestCase::new(DETOUR).filter(|time, event| {
        let Some(transform) = find_transform(event, "odom") else { return true };
        transform.time = (time + ms(1000)).into();
        transform.translation[0] += 0.3 * (time.as_secs() / 8) as f64;
        time.as_millis() % 8000 < 100
    });
    assert_eq!(test_case.run().assert_success().assert_sent([NAVIGATE])[0].sent_at, Duration::ZERO);
}

#[test]
fn a_localisers_transform_expires_after_ten_seconds() {
    let run_after = |millis| {
        let test_case = TestCase::new(&delay_by(millis, IS_AT_START));
        test_case
            .filter(|time, event| time < ms(100) || find_transform(event, "odom").is_none())
            .run()
    };
    run_after(9900).assert_success();
    assert!(
        run_after(10_100)
            .assert_failure(Reason::NoTransform)
            .failure()
            .message
            .contains("map -> odom")
    );
}

#[test]
fn a_paused_mission_does_not_keep_a_stale_transform_fresh() {
    let test_case = TestCase::new(&delay_by(500, IS_AT_START)).with_event(200, Event::Pause);
    let test_case = test_case
        .with_event(5000, Event::Resume)
        .with_faults("{kind: silent_tf, from: 100ms, for: 1h}");
    test_case.run().assert_failure(Reason::NoTransform);
}

#[test]
fn a_tag_keeps_its_detected_pose_until_it_expires() {
    let run_after = |millis| {
        let to_tag = delay_by(millis, r#"<NavigateDetour goal="0;tag;0;0;0;0;0;0;1"/>"#);
        let tree = delay_by(500, &sequence(r#"<NavigateDetour goal="2;0;0"/>"#, &to_tag));
        let test_case =
            TestCase::new(&tree).with_event(0, create_transform("base_link", "camera", 0.2, None));
        test_case.with_event(200, create_transform("camera", "tag", 2.8, Some(ms(200)))).run()
    };
    run_after(0).assert_success().assert_final_position(3.0, 0.0);
    let run = run_after(10_000).assert_failure(Reason::NoTransform).assert_final_position(2.0, 0.0);
    assert!(run.failure().message.contains("camera -> tag is"), "{run}");
}

#[test]
fn a_pose_from_a_message_is_transformed_at_its_stamp() {
    let header = "{frame_id: base_link, stamp: {sec: 0, nanosec: 200000000}}";
    let detection = format!("{{header: {header}, pose: {{position: {{x: 3, y: 0}}}}}}");
    let create_test_case = |tree: &str| {
        TestCase::new(&delay_by(500, &sequence(r#"<NavigateDetour goal="2;0;0"/>"#, tree)))
    };
    let drive = r#"<NavigateDetour goal="{to}"/>"#;
    let output = create_test_case(&sequence(r#"<Look at="{to}"/>"#, drive))
        .with_declarations("Look: {service: fun/Look, name: look, outputs: {at: found}}")
        .with_scenario_yaml(&format!("servers: {{look: {{result: {{found: {detection}}}}}}}"));
    let updater =
        format!(r#"<GoalUpdater input_goal="0;0" output_goal="{{to}}">{drive}</GoalUpdater>"#);
    let update = create_test_case(&updater).with_scenario_yaml(&format!(
        "messages: [{{topic: goal_update, at: 0.3s, message: {detection}}}]"
    ));
    for test_case in [output, update] {
        test_case.run().assert_success().assert_final_position(3.0, 0.0);
    }
}

#[test]
fn replanning_does_not_move_a_goal_in_the_robots_frame() {
    let planner = create_planner(AHEAD);
    let polling =
        format!("<KeepRunningUntilFailure>{}</KeepRunningUntilFailure>", delay_by(300, &planner));
    let parallel = format!(r#"<Parallel success_count="1">{polling}{FOLLOW_PATH}</Parallel>"#);
    for tree in [create_pipeline(AHEAD), sequence(&planner, &parallel)] {
        TestCase::new(&tree).run().assert_success().assert_final_position(1.2, 0.0);
    }
    let test_case = TestCase::new(&create_pipeline("0;base_footprint;1.2;0;0;0;0;0;1"));
    let test_case =
        test_case.with_event(0, create_transform("base_footprint", "base_link", 0.0, None));
    test_case.filter(insert_footprint).run().assert_success().assert_final_position(1.2, 0.0);
}

#[test]
fn a_recovery_does_not_move_a_goal_in_the_robots_frame() {
    for drive in [create_pipeline(AHEAD), format!(r#"<NavigateToPose goal="{AHEAD}"/>"#)] {
        let attempt = with_timeout(2000, &drive);
        let tree =
            format!(r#"<RecoveryNode number_of_retries="3">{attempt}<Wait/></RecoveryNode>"#);
        TestCase::new(&tree).run().assert_success().assert_final_position(1.2, 0.0);
    }
}

#[test]
fn each_cycle_of_a_repeat_takes_a_goal_in_the_robots_frame_again() {
    for drive in [create_pipeline(AHEAD), sequence(&create_planner(AHEAD), FOLLOW_PATH)] {
        let repeat = format!(r#"<Repeat num_cycles="2">{drive}</Repeat>"#);
        let recovered = format!("<RecoveryNode>{repeat}<Wait/></RecoveryNode>");
        for tree in [repeat, recovered] {
            TestCase::new(&tree).run().assert_success().assert_final_position(2.35, 0.0);
        }
    }
    let interrupted =
        fallback(&with_timeout(2000, &create_pipeline(AHEAD)), r#"<Sleep msec="1s"/>"#);
    let run = TestCase::new(&format!(r#"<Repeat num_cycles="3">{interrupted}</Repeat>"#)).run();
    assert!(run.pose.x > 2.0, "{run}");
}
