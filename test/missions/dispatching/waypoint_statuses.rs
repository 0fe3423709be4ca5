//! The `waypoint_statuses` in the result and the feedback of a served NavigateThroughPoses goal.

use navtree::dispatch::NavigationTarget;
use navtree::distribution::Distribution;
use navtree::literal::{Places, Target};
use navtree::protocol::WaypointStatus::{Completed, Failed, Pending};

use super::{DispatcherHarness, cancel_mission};

const TREE: &str = r#"<PipelineSequence>
    <RateController hz="5"><Sequence>
      <RemovePassedGoals input_goals="{goals}" output_goals="{goals}"
        input_waypoint_statuses="{waypoint_statuses}" output_waypoint_statuses="{waypoint_statuses}"/>
      <ComputePathThroughPoses goals="{goals}" path="{path}"/>
    </Sequence></RateController>
    <FollowPath path="{path}"/>
  </PipelineSequence>"#;

/// Returns the statuses in the result of a route that is cancelled at `cancel_time_ms`.
fn run_route(distribution: Distribution, cancel_time_ms: u64) -> Vec<u64> {
    let mut harness = DispatcherHarness::new("");
    harness.settings.nav2_distribution = distribution;
    let goals = Target::parse_list("1;0|3;0|4;0", &Places::default()).unwrap();
    let id = harness.submit_target(TREE, NavigationTarget::Poses(goals));
    cancel_mission(harness.advance_to(cancel_time_ms), id);
    let fields = &harness.wait_for_response(id).result.fields;
    let list = fields.json()["waypoint_statuses"].as_array().into_iter().flatten();
    list.map(|entry| entry["waypoint_status"].as_u64().unwrap()).collect()
}

#[test]
fn a_result_lists_each_waypoint_from_kilted_on() {
    assert_eq!(run_route(Distribution::Kilted, 30_000), [Completed as u64; 3]);
    let expected = [Completed, Failed, Failed].map(|status| status as u64);
    assert_eq!(run_route(Distribution::Lyrical, 3000), expected);
    assert_eq!(run_route(Distribution::Jazzy, 30_000), [0; 0]);
}

#[test]
fn feedback_lists_each_waypoint_from_the_configured_key() {
    let mut harness = DispatcherHarness::new("");
    harness.settings.nav2_distribution = Distribution::Kilted;
    harness.settings.waypoint_statuses_key = "visits".into();
    let goals = Target::parse_list("1;0|3;0|4;0", &Places::default()).unwrap();
    let tree = TREE.replace("{waypoint_statuses}", "{visits}");
    harness.submit_target(&tree, NavigationTarget::Poses(goals));
    let list = harness.advance_to(3000).compute_feedback().waypoint_statuses.unwrap();
    assert_eq!(Vec::from_iter(list.0.iter().map(|entry| entry.1)), [Completed, Pending, Pending]);
}
