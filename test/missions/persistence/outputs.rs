//! The values that a mission returns to its client.

use serde_json::json;

use super::create_case;
use super::runner::Runner;

#[test]
fn the_outputs_are_what_the_tree_wrote_also_after_a_restart() {
    let tree = r#"
        <Script code="count := limit + 1; ratio := 0.5; _private := 1; changed = 2; text := 'done'"/>
        <ComputePathToPose goal="{goal}" path="{path}"/>
        <SmoothPath unsmoothed_path="{path}" was_completed="{is_smooth}"/>
        <ComputeTimeout goal_position="{goal}" timeout_duration="{timeout}"/>
        <LoopPose queue="1;2|3;4;0" value="{stop}"><AlwaysSuccess/></LoopPose>
        <Wait/>
        <ScriptCondition code="number_recoveries == 1"/>"#;
    let test_case = create_case(tree)
        .with_input("goal", "1;0")
        .with_input("limit", "2")
        .with_input("changed", "1");
    let expected = json!({
        "count": 3, "ratio": 0.5, "changed": 2, "text": "done", "is_smooth": true, "timeout": 10.0,
        "stop": {"x": 3.0, "y": 4.0, "yaw": 0.0},
    });
    assert_eq!(json!(Runner::start(&test_case, 5).assert_success().mission.outputs()), expected);
    let mut runner = Runner::start(&test_case, 5);
    runner.run_until(900).restart(100).assert_success();
    assert_eq!(json!(runner.mission.outputs()), expected);
}
