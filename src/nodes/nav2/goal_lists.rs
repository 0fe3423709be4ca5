//! Nodes that build or shorten a list of goals.

use super::inputs::{
    BASE_FRAME, IGNORED_GLOBAL_FRAME, RobotFrames, read_if_set, read_optional_if_set,
};
use crate::engine::{Builder, Kind, Node, NodeType, Port, Value};
use crate::failure::{Failure, Reason};
use crate::literal::Target;
use crate::nodes::navigation::replanning::fix_goals;
use crate::nodes::task::create_instant_leaf;
use crate::protocol::{DynamicMessage, WaypointStatus, WaypointStatuses};

const INPUT_GOALS: Port = Port::new::<Vec<Target>>("input_goals", "The goals.");
const OUTPUT_GOALS: Port = Port::new::<Vec<Target>>("output_goals", "The new goals.").output();
const INPUT_STATUSES: Port = Port::new::<WaypointStatuses>(
    "input_waypoint_statuses",
    "The status of each waypoint. Default: each goal is pending.",
)
.optional()
.may_be_unset();
const OUTPUT_STATUSES: Port = Port::new::<WaypointStatuses>(
    "output_waypoint_statuses",
    "The statuses, with the removed goals marked as completed.",
)
.output();

pub(super) const REMOVE_PASSED_GOALS: NodeType = NodeType::new(
    Kind::Action,
    "RemovePassedGoals",
    "Removes the leading goals within `radius` of the robot, but never the last goal.",
    build_remove_passed_goals,
)
.ports(&[
    INPUT_GOALS,
    Port::new::<f64>("radius", "The distance within which a goal counts as passed, in metres.")
        .or("0.5"),
    OUTPUT_GOALS,
    INPUT_STATUSES,
    OUTPUT_STATUSES,
    IGNORED_GLOBAL_FRAME,
    BASE_FRAME,
]);

pub(super) const APPEND_GOAL: NodeType =
    NodeType::new(Kind::Action, "AppendGoalPoseToGoals", "Appends a pose to the goals.", |node| {
        let (goals, pose) = (node.input::<Vec<Target>>(INPUT_GOALS.name), node.input("goal_pose"));
        let output = node.output(OUTPUT_GOALS.name);
        create_instant_leaf(node, move |cx| {
            let mut goals = read_if_set(cx, &goals)?.unwrap_or_default();
            goals.push(cx.read(&pose)?);
            output.inspect(|output| output.write(Value::object(goals), cx));
            Ok(true)
        })
    })
    .ports(&[
        INPUT_GOALS.may_be_unset(),
        Port::new::<Target>("goal_pose", "The pose to append."),
        OUTPUT_GOALS,
    ]);

pub(super) const GET_NEXT_FEW_GOALS: NodeType = NodeType::new(
    Kind::Action,
    "GetNextFewGoals",
    "Outputs the first `num_goals` goals. Fails if there are no goals.",
    |node| {
        let goals = node.input::<Vec<Target>>(INPUT_GOALS.name);
        let (goal_count, output) = (node.input::<u32>("num_goals"), node.output(OUTPUT_GOALS.name));
        create_instant_leaf(node, move |cx| {
            let mut goals = read_if_set(cx, &goals)?.unwrap_or_default();
            if goals.is_empty() {
                return Err(Failure::new(Reason::NoGoal, "`input_goals` is empty"));
            }
            goals.truncate(cx.read(&goal_count)? as usize);
            output.inspect(|output| output.write(Value::object(goals), cx));
            Ok(true)
        })
    },
)
.ports(&[INPUT_GOALS, Port::new::<u32>("num_goals", "The maximum number of goals."), OUTPUT_GOALS]);

pub(super) const EXTRACT_ROUTE_NODES: NodeType = NodeType::new(
    Kind::Action,
    "ExtractRouteNodesAsGoals",
    "Outputs the position of each node of a route as a goal with no heading. Fails if the route \
     has no nodes.",
    |node| {
        let (route, output) = (node.input::<DynamicMessage>("route"), node.output("goals"));
        create_instant_leaf(node, move |cx| {
            let route = read_if_set(cx, &route)?;
            let goals = route.as_ref().map(extract_route_nodes).transpose()?.unwrap_or_default();
            if goals.is_empty() {
                return Err(Failure::new(Reason::NoGoal, "`route` has no nodes"));
            }
            output.inspect(|output| output.write(Value::object(goals), cx));
            Ok(true)
        })
    },
)
.ports(&[
    Port::new::<DynamicMessage>("route", "A nav2_msgs/Route, as from ComputeRoute."),
    Port::new::<Vec<Target>>("goals", "The goals.").output(),
]);

fn build_remove_passed_goals(node: &mut Builder) -> Node {
    let (goals, radius) =
        (node.input::<Vec<Target>>(INPUT_GOALS.name), node.input::<f64>("radius"));
    let statuses = node.optional_input::<WaypointStatuses>(INPUT_STATUSES.name);
    let [goals_output, statuses_output] =
        [OUTPUT_GOALS, OUTPUT_STATUSES].map(|port| node.output(port.name));
    let robot_frames = RobotFrames::new(node);
    create_instant_leaf(node, move |cx| {
        let (input_goals, radius) = (cx.read(&goals)?, cx.read(&radius)?);
        let robot = robot_frames.read_pose(cx)?;
        let mut goals = fix_goals(cx, input_goals.clone());
        let frames = &mut cx.robot.frames;
        let is_near = |goal: &&Target| {
            frames.global_pose(goal).is_some_and(|goal| goal.distance(robot) <= radius)
        };
        let passed_count =
            goals.iter().take_while(is_near).count().min(goals.len().saturating_sub(1));
        if let Some(output) = statuses_output {
            let statuses = read_optional_if_set(cx, &statuses)?;
            let statuses = statuses.filter(|statuses| !statuses.0.is_empty());
            let mut statuses = statuses.unwrap_or_else(|| WaypointStatuses::new(&input_goals));
            for goal in &input_goals[..passed_count] {
                statuses.mark(goal, WaypointStatus::Completed);
            }
            output.write(Value::object(statuses), cx);
        }
        goals.drain(..passed_count);
        goals_output.inspect(|output| output.write(Value::object(goals), cx));
        Ok(true)
    })
}

fn extract_route_nodes(route: &DynamicMessage) -> Result<Vec<Target>, Failure> {
    let frame = route.string("header.frame_id").filter(|frame| !frame.is_empty());
    let nodes = route.get("nodes").and_then(DynamicMessage::extract_poses).ok_or_else(|| {
        Failure::new(Reason::BadValue, "`route` has no list `nodes` with a `position` in each")
    })?;
    Ok(nodes.into_iter().map(|node| Target { frame: frame.map(Into::into), ..node }).collect())
}
