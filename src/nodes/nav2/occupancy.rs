//! CheckPoseOccupancy and RemoveInCollisionGoals, which request the costs of poses from a costmap.

use std::sync::Arc;
use std::task::{Poll, ready};

use serde_json::{Value as Json, json};

use super::server::{SERVER_TIMEOUT, encode_pose};
use super::service::{IdempotentCall, SERVICE_NAME, require_service};
use crate::engine::{
    Builder, Context, Input, Kind, Leaf, Node, NodeType, Output, Port, Status, Value, impl_state,
};
use crate::failure::{Failure, Reason};
use crate::literal::Target;
use crate::protocol::{
    CostmapService, DynamicMessage, Request, Server, Service, WaypointStatus, WaypointStatuses,
};

/// The cost of a cell that has never been observed.
const UNKNOWN_COST: f64 = 255.0;

const SERVICE: Port = Port::new::<Arc<str>>(SERVICE_NAME, "The costmap's service.")
    .or("global_costmap/get_cost_global_costmap");
const COST_THRESHOLD: Port =
    Port::new::<f64>("cost_threshold", "The lowest cost that counts as occupied.").or("254");
const USE_FOOTPRINT: Port =
    Port::new::<bool>("use_footprint", "Whether the robot's footprint counts, or only its centre.")
        .or("true");
pub(super) const CONSIDER_UNKNOWN: Port =
    Port::new::<bool>("consider_unknown_as_obstacle", "Whether unknown space counts as occupied.")
        .or("false");

pub(super) const CHECK_POSE_OCCUPANCY: NodeType = NodeType::new(
    Kind::Action,
    "CheckPoseOccupancy",
    "SUCCESS if a pose is occupied in a costmap, and FAILURE if it is free. RUNNING until the \
     response.",
    |node| build(node, "pose", None),
)
.ports(&[
    Port::new::<Target>("pose", "The pose."),
    COST_THRESHOLD,
    USE_FOOTPRINT,
    CONSIDER_UNKNOWN,
    SERVICE,
    SERVER_TIMEOUT,
]);

pub(super) const REMOVE_IN_COLLISION_GOALS: NodeType = NodeType::new(
    Kind::Action,
    "RemoveInCollisionGoals",
    "Removes the goals that are occupied in a costmap, and marks them as skipped. Fails if there are \
     no input goals.",
    |node| {
        let filter = GoalFilter {
            input_statuses: node.optional_input("input_waypoint_statuses"),
            output_goals: node.output("output_goals"),
            output_statuses: node.output("output_waypoint_statuses"),
        };
        build(node, "input_goals", Some(filter))
    },
)
.ports(&[
    Port::new::<Vec<Target>>("input_goals", "The goals."),
    COST_THRESHOLD,
    USE_FOOTPRINT,
    CONSIDER_UNKNOWN,
    Port::new::<WaypointStatuses>("input_waypoint_statuses", "The status of each waypoint.")
        .optional()
        .may_be_unset(),
    Port::new::<Vec<Target>>("output_goals", "The goals that are free.").output(),
    Port::new::<WaypointStatuses>("output_waypoint_statuses", "The updated statuses.").output(),
    SERVICE,
    SERVER_TIMEOUT,
]);

fn build(node: &mut Builder, poses_port: &str, filter: Option<GoalFilter>) -> Node {
    node.needs(Server::Transforms);
    Node::leaf(OccupancyLeaf {
        service: require_service(node, CostmapService::GetCosts.interface()),
        poses: node.input(poses_port),
        cost_threshold: node.input(COST_THRESHOLD.name),
        use_footprint: node.input(USE_FOOTPRINT.name),
        consider_unknown: node.input(CONSIDER_UNKNOWN.name),
        filter,
        pending_call: None,
    })
}

#[derive(Clone)]
struct OccupancyLeaf {
    service: Service,
    poses: Input<Vec<Target>>,
    cost_threshold: Input<f64>,
    use_footprint: Input<bool>,
    consider_unknown: Input<bool>,
    /// With `None`, the leaf returns whether its pose is occupied.
    filter: Option<GoalFilter>,
    pending_call: Option<(IdempotentCall, Vec<Target>)>,
}

impl OccupancyLeaf {
    fn poll(&mut self, cx: &mut Context) -> Poll<Result<bool, Failure>> {
        let poses = cx.read(&self.poses)?;
        // A response for other poses must not overwrite a client's new goals.
        if self.filter.is_some()
            && self.pending_call.as_ref().is_some_and(|(_, sent)| *sent != poses)
        {
            self.halt(cx);
        }
        let (call, poses) = match &self.pending_call {
            Some(pending_call) => pending_call,
            None if poses.is_empty() => {
                self.filter.as_ref().inspect(|filter| filter.write_outputs(&[], &[], cx));
                return Poll::Ready(Ok(false));
            }
            None => {
                let encoded = poses.iter().map(|pose| encode_pose(cx, pose));
                let encoded = encoded.collect::<Result<Json, _>>()?;
                let fields =
                    json!({"poses": encoded, "use_footprint": cx.read(&self.use_footprint)?});
                let call =
                    IdempotentCall::start(cx, Request::Declared(self.service, fields.into()));
                self.pending_call.insert((call, poses))
            }
        };
        let (threshold, consider_unknown) =
            (cx.read(&self.cost_threshold)?, cx.read(&self.consider_unknown)?);
        let is_occupied = ready!(call.poll(cx))
            .and_then(|response| read_costs(&response, poses.len(), &call.service_name))
            .map(|costs| {
                let is_occupied =
                    |cost: f64| (consider_unknown || cost != UNKNOWN_COST) && cost >= threshold;
                costs.into_iter().map(is_occupied).collect::<Vec<_>>()
            });
        Poll::Ready(match &self.filter {
            None => is_occupied.map(|is_occupied| is_occupied.contains(&true)),
            Some(filter) => {
                filter.write_outputs(poses, is_occupied.as_deref().unwrap_or_default(), cx);
                is_occupied.map(|_| true)
            }
        })
    }
}

impl Leaf for OccupancyLeaf {
    fn tick(&mut self, cx: &mut Context) -> Status {
        let Poll::Ready(result) = self.poll(cx) else { return Status::Running };
        self.halt(cx);
        result.map_or_else(|failure| cx.fail(failure), Status::of)
    }

    fn halt(&mut self, cx: &mut Context) {
        self.pending_call.take().inspect(|(call, _)| call.abandon(cx));
    }

    // A restored leaf calls the service again.
    impl_state!(
        unsaved: [
            service, poses, cost_threshold, use_footprint, consider_unknown, filter, pending_call
        ],
    );
}

/// Returns the costs in `response`, or a `no_reading` failure unless it has one for each pose.
fn read_costs(
    response: &DynamicMessage,
    pose_count: usize,
    service_name: &str,
) -> Result<Vec<f64>, Failure> {
    let costs = response.get("costs").and_then(Json::as_array).into_iter().flatten();
    let costs: Vec<_> = costs.map_while(Json::as_f64).collect();
    if costs.len() == pose_count {
        return Ok(costs);
    }
    let message =
        format!("{service_name} returned {} valid costs for {pose_count} poses", costs.len());
    Err(Failure::new(Reason::NoReading, message))
}

/// The ports through which RemoveInCollisionGoals passes on its goals.
#[derive(Clone)]
struct GoalFilter {
    input_statuses: Option<Input<WaypointStatuses>>,
    output_goals: Option<Output>,
    output_statuses: Option<Output>,
}

impl GoalFilter {
    /// Writes `goals` without the occupied ones. A goal beyond the end of `is_occupied` stays.
    fn write_outputs(&self, goals: &[Target], is_occupied: &[bool], cx: &mut Context) {
        let mut statuses = self.input_statuses.as_ref().and_then(|input| cx.try_read(input));
        let mut free_goals = Vec::new();
        for (index, goal) in goals.iter().enumerate() {
            if is_occupied.get(index) != Some(&true) {
                free_goals.push(goal.clone());
            } else if let Some(statuses) = &mut statuses {
                statuses.mark(goal, WaypointStatus::Skipped);
            }
        }
        self.output_goals.inspect(|output| output.write(Value::object(free_goals), cx));
        if let Some((output, statuses)) = self.output_statuses.zip(statuses) {
            output.write(Value::object(statuses), cx);
        }
    }
}
