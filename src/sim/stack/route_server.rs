//! The route server: `compute_route` and `compute_and_track_route`.
//!
//! It searches the scenario's graph. Without one, it places nodes along the planner's path.

use std::time::Duration;

use pathfinding::directed::dijkstra::dijkstra;
use serde_json::{Value as Json, json};

use super::Feedback;
use super::shared_state::SharedState;
use super::task::aborted_result;
use crate::geometry::Pose;
use crate::protocol::{Action, DynamicMessage, GoalResult, GoalStatus, Path};
use crate::sim::RouteGraph;

const TF_ERROR: u16 = 401;
const NO_VALID_GRAPH: u16 = 402;
const INDETERMINANT_NODES_ON_GRAPH: u16 = 403;
const NO_VALID_ROUTE: u16 = 405;
/// The distance between the poses of a route's path.
const POSE_SPACING: f64 = 0.05;
/// A longer edge gets no more poses, which bounds the memory of a path.
const MAX_POSES_PER_EDGE: f64 = 20_000.0;
/// The distance between generated nodes. The outer ones are half as far from the start and the goal.
const NODE_SPACING: f64 = 1.0;
/// The robot has reached a node within this distance.
const NODE_RADIUS: f64 = 0.3;

/// A route with at least one node.
#[derive(Clone, Debug)]
pub(super) struct Route {
    nodes: Vec<(u16, Pose)>,
    /// The id of the edge from each node to the next.
    edge_ids: Vec<u16>,
    path: Path,
}

impl Route {
    /// Returns the route for the fields of `goal`, or the aborted result.
    pub(super) fn compute(state: &SharedState, goal: &DynamicMessage) -> Result<Self, GoalResult> {
        let read_pose = |name| state.read_map_pose(goal.get(name), TF_ERROR);
        let ends = match (goal.is_true("use_poses"), goal.is_true("use_start")) {
            (true, true) => Some([read_pose("start")?, read_pose("goal")?]),
            (true, false) => Some([state.base.pose, read_pose("goal")?]),
            (false, _) => None,
        };
        let Some(graph) = &state.route_graph else {
            let message = "node ids need a `route_graph` in the scenario";
            return Self::generate(state, ends.ok_or(aborted_result(NO_VALID_GRAPH, message))?);
        };
        let node_ids = match ends {
            Some(poses) => poses.map(|pose| find_nearest_node(graph, pose)),
            None => ["start_id", "goal_id"].map(|name| {
                Some(goal.number(name).unwrap_or_default() as u16)
                    .filter(|id| graph.nodes.contains_key(id))
            }),
        };
        let [Some(start_id), Some(goal_id)] = node_ids else {
            let message = "the start or the goal is not a node of the graph";
            return Err(aborted_result(INDETERMINANT_NODES_ON_GRAPH, message));
        };
        Self::search(state, graph, start_id, goal_id).ok_or_else(|| {
            aborted_result(NO_VALID_ROUTE, format!("no route from node {start_id} to {goal_id}"))
        })
    }

    fn search(
        state: &SharedState,
        graph: &RouteGraph,
        start_id: u16,
        goal_id: u16,
    ) -> Option<Self> {
        let list_neighbours = |&id: &u16| {
            let edges = graph.edges.iter().filter(move |edge| edge.contains(&id));
            edges.map(move |&[a, b]| {
                let millimetres = 1000.0 * graph.nodes[&a].distance(graph.nodes[&b]);
                (if a == id { b } else { a }, u64::from(millimetres as u32))
            })
        };
        let (node_ids, _) = dijkstra(&start_id, list_neighbours, |&id| id == goal_id)?;
        let find_edge_id = |&[from, to]: &[u16; 2]| {
            let index =
                graph.edges.iter().position(|&edge| edge == [from, to] || edge == [to, from]);
            index.map(|index| (index + 1) as u16)
        };
        let edge_ids = node_ids.array_windows().map(find_edge_id).collect::<Option<_>>()?;
        let nodes: Vec<_> = node_ids.iter().map(|id| (*id, graph.nodes[id])).collect();
        let mut poses: Vec<Pose> = Vec::new();
        for &[(_, from), (_, to)] in nodes.array_windows() {
            let count = (from.distance(to) / POSE_SPACING).ceil().min(MAX_POSES_PER_EDGE);
            poses.extend(
                (0..count as u32).map(|step| from.interpolate(to, f64::from(step) / count)),
            );
        }
        let end = graph.nodes[&goal_id];
        poses.push(Pose { yaw: poses.last().unwrap_or(&end).yaw, ..end });
        Some(Self { nodes, edge_ids, path: state.create_map_path(poses) })
    }

    /// Returns a route along the planner's path. As on a real graph, the robot starts off the route,
    /// and the goal is beyond its end.
    fn generate(state: &SharedState, [start, goal]: [Pose; 2]) -> Result<Self, GoalResult> {
        let plan = state
            .world
            .plan(start, &[goal])
            .map_err(|error| aborted_result(NO_VALID_ROUTE, error))?;
        let planned = plan.remaining_poses();
        let margin = NODE_SPACING / 2.0;
        let first_index = planned.iter().position(|pose| pose.distance(start) >= margin);
        let last_index = planned.iter().rposition(|pose| pose.distance(goal) >= margin);
        let mut poses = match first_index.zip(last_index) {
            Some((first, last)) if first <= last => planned[first..=last].to_vec(),
            _ => vec![planned[planned.len() / 2]],
        };
        for index in 1..poses.len() {
            let yaw = poses[index - 1].bearing(poses[index]);
            (poses[index - 1].yaw, poses[index].yaw) = (yaw, yaw);
        }
        let mut positions = vec![poses[0]];
        for (index, &pose) in poses.iter().enumerate().skip(1) {
            if index + 1 == poses.len()
                || positions[positions.len() - 1].distance(pose) >= NODE_SPACING
            {
                positions.push(pose);
            }
        }
        let nodes: Vec<_> = (1..=u16::MAX).zip(positions).collect();
        let edge_ids = (1..nodes.len() as u16).collect();
        Ok(Self { nodes, edge_ids, path: state.create_map_path(poses) })
    }

    /// Returns the result of `compute_route`.
    pub(super) fn into_result(self) -> GoalResult {
        let planning_time = DynamicMessage::encode_duration(Duration::ZERO);
        let fields = json!({"route": self.encode(), "planning_time": planning_time}).into();
        GoalResult { path: Some(self.path), fields, ..GoalStatus::Succeeded.into() }
    }

    /// Returns the route as a `nav2_msgs/Route`.
    fn encode(&self) -> Json {
        let encode_point = |Pose { x, y, .. }| json!({"x": x, "y": y, "z": 0.0});
        let nodes = self
            .nodes
            .iter()
            .map(|&(id, pose)| json!({"nodeid": id, "position": encode_point(pose)}));
        let edges = self.nodes.array_windows().zip(&self.edge_ids).map(|([from, to], id)| {
            json!({"edgeid": id, "start": encode_point(from.1), "end": encode_point(to.1)})
        });
        json!({
            "header": {"frame_id": self.path.frame},
            "route_cost": self.path.length(),
            "nodes": Json::from_iter(nodes),
            "edges": Json::from_iter(edges),
        })
    }
}

fn find_nearest_node(graph: &RouteGraph, pose: Pose) -> Option<u16> {
    let distances = graph.nodes.iter().map(|(&id, node)| (id, node.distance(pose)));
    distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id)
}

/// A goal of `compute_and_track_route`. It commands no velocity.
#[derive(Debug)]
pub(super) struct TrackedRoute {
    route: Route,
    start_time: Duration,
    /// The index of the next node to reach, or `None` before the first feedback.
    next_index: Option<usize>,
}

impl TrackedRoute {
    pub(super) fn new(route: Route, start_time: Duration) -> Self {
        Self { route, start_time, next_index: None }
    }

    /// Publishes feedback at the start and at each node, as Nav2 does. Returns the result once the
    /// robot has reached the last node.
    pub(super) fn run_cycle(
        &mut self,
        state: &mut SharedState,
        action: Action,
    ) -> Option<GoalResult> {
        let Route { nodes, edge_ids, path } = &self.route;
        let next_index = match self.next_index {
            None => 0,
            Some(index) => {
                let is_reached =
                    |(_, node): &(u16, Pose)| node.distance(state.base.pose) <= NODE_RADIUS;
                index + nodes[index..].iter().position(is_reached)? + 1
            }
        };
        let last_index = next_index.checked_sub(1);
        let fields = json!({
            "last_node_id": last_index.map_or(0, |index| nodes[index].0),
            "next_node_id": nodes.get(next_index).map_or(0, |node| node.0),
            "current_edge_id": last_index.and_then(|index| edge_ids.get(index)).unwrap_or(&0),
            "route": self.route.encode(),
            "operations_triggered": [],
            "rerouted": self.next_index.replace(next_index).is_none(),
        });
        state.publish_feedback(
            action,
            Feedback::Route { fields: fields.into(), path: path.clone() },
        );
        (next_index == nodes.len()).then(|| {
            let duration = DynamicMessage::encode_duration(state.now - self.start_time);
            let fields = json!({"execution_duration": duration}).into();
            GoalResult { fields, ..GoalStatus::Succeeded.into() }
        })
    }
}
