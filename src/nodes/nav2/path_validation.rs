//! IsPathValid and its successor ValidatePath. Both call the planner without blocking the tick.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::occupancy::CONSIDER_UNKNOWN;
use super::server::SERVER_TIMEOUT;
use super::service::{SERVICE_NAME, require_service};
use crate::engine::{
    Builder, Context, Flow, Input, Kind, Leaf, Node, NodeType, Output, Port, Status, Value,
    impl_state,
};
use crate::failure::{Failure, Reason};
use crate::literal::Target;
use crate::nodes::navigation::straight_line::read_path_validity;
use crate::nodes::task::read_optional;
use crate::protocol::{Path, Request, Response, Server, Service};
use crate::robot::CallHandle;
use crate::time::TreeTime;

const RECHECK_PERIOD: Duration = Duration::from_millis(100);

const PATH: Port = Port::new::<Path>("path", "The path.").may_be_unset();
const MAX_COST: Port = Port::new::<u32>(
    "max_cost",
    "The lowest cost that is invalid, from Kilted on. Default: 254, but 253 in Kilted's IsPathValid.",
)
.optional();

pub(super) const IS_PATH_VALID: NodeType = NodeType::new(
    Kind::Condition,
    "IsPathValid",
    "Whether `is_path_valid` reports a path as valid. RUNNING until the first response. While it \
     is ticked on every tick it returns the latest response, so that it can guard a running \
     drive.",
    |node| {
        node.needs(Server::Service(Service::IS_PATH_VALID));
        build(node, Service::IS_PATH_VALID, None)
    },
)
.ports(&[PATH, MAX_COST, CONSIDER_UNKNOWN, SERVER_TIMEOUT]);

pub(super) const VALIDATE_PATH: NodeType = NodeType::new(
    Kind::Action,
    "ValidatePath",
    "Lyrical's IsPathValid, with the options of its service.",
    |node| {
        let interface = node.endpoints_mut().service(Service::IS_PATH_VALID).interface.clone();
        let service = require_service(node, &interface);
        let options = ValidationOptions {
            layer_name: node.input("layer_name"),
            footprint: node.input("footprint"),
            stop_at_first_collision: node.input("stop_at_first_collision"),
            max_lookahead_distance: node.input("max_lookahead_distance"),
            collision_poses: node.output("collision_poses"),
        };
        build(node, service, Some(options))
    },
)
.ports(&[
    PATH,
    MAX_COST,
    CONSIDER_UNKNOWN,
    Port::new::<Arc<str>>("layer_name", "The costmap's layer to check. Default: all.").or(""),
    Port::new::<Arc<str>>("footprint", "A polygon like `[[x, y], …]`. Default: the robot's.")
        .or(""),
    Port::new::<bool>("stop_at_first_collision", "False finds every pose in collision.").or("true"),
    Port::new::<f64>("max_lookahead_distance", "How far to check, in metres. -1 is to the end.")
        .or("-1"),
    Port::new::<Vec<Target>>("collision_poses", "The poses that were found in collision.").output(),
    Port::new::<Arc<str>>(SERVICE_NAME, "The service.").or("is_path_valid"),
    SERVER_TIMEOUT,
]);

fn build(node: &mut Builder, service: Service, options: Option<ValidationOptions>) -> Node {
    node.set_flow(Flow::INSTANT);
    let max_cost = node.optional_input::<u32>(MAX_COST.name);
    if let Some(Err(reason)) =
        max_cost.as_ref().and_then(Input::constant).map(|&cost| convert_cost(cost))
    {
        node.reject_port(MAX_COST.name, reason);
    }
    Node::leaf(PathValidationLeaf {
        service,
        path: node.input(PATH.name),
        max_cost,
        consider_unknown: node.input(CONSIDER_UNKNOWN.name),
        options,
        pending_call: None,
        response: None,
        next_check_time: TreeTime::ZERO,
        last_tick: None,
    })
}

fn convert_cost(cost: u32) -> Result<u8, String> {
    cost.try_into().map_err(|_| format!("the cost {cost} is above {}", u8::MAX))
}

/// The ports that only ValidatePath has.
#[derive(Clone)]
struct ValidationOptions {
    layer_name: Input<Arc<str>>,
    footprint: Input<Arc<str>>,
    stop_at_first_collision: Input<bool>,
    max_lookahead_distance: Input<f64>,
    collision_poses: Option<Output>,
}

#[derive(Clone)]
struct PathValidationLeaf {
    service: Service,
    path: Input<Path>,
    max_cost: Option<Input<u32>>,
    consider_unknown: Input<bool>,
    options: Option<ValidationOptions>,
    pending_call: Option<(CallHandle, Path)>,
    /// Whether the path of the latest response is valid, and that path.
    response: Option<(bool, Path)>,
    next_check_time: TreeTime,
    last_tick: Option<u64>,
}

impl PathValidationLeaf {
    fn create_request(&self, path: Path, cx: &Context) -> Result<Request, Failure> {
        let max_cost = read_optional(cx, &self.max_cost)?.map(convert_cost).transpose();
        let mut max_cost = max_cost.map_err(|reason| Failure::new(Reason::BadValue, reason))?;
        let consider_unknown = cx.read(&self.consider_unknown)?;
        let mut fields = match &self.options {
            Some(options) => json!({
                "layer_name": cx.read(&options.layer_name)?,
                "footprint": cx.read(&options.footprint)?,
                "stop_at_first_collision": cx.read(&options.stop_at_first_collision)?,
                "max_lookahead_distance": cx.read(&options.max_lookahead_distance)?,
            }),
            None => {
                max_cost =
                    max_cost.or(cx.robot.settings.nav2_distribution.is_path_valid_max_cost());
                if max_cost.is_none() && !consider_unknown {
                    return Ok(Request::IsPathValid(path));
                }
                json!({})
            }
        };
        fields[CONSIDER_UNKNOWN.name] = consider_unknown.into();
        if let Some(max_cost) = max_cost {
            fields[MAX_COST.name] = max_cost.into();
        }
        Ok(Request::DeclaredWithPath(self.service, fields.into(), path))
    }

    fn write_collision_poses(&self, response: &Response, path: &Path, cx: &mut Context) {
        let Some(output) = self.options.as_ref().and_then(|options| options.collision_poses) else {
            return;
        };
        let indices = match response {
            Response::Fields(fields) => fields.get("invalid_pose_indices").and_then(Json::as_array),
            _ => None,
        };
        let find_pose = |index: &Json| {
            let pose = *path.poses.get(usize::try_from(index.as_u64()?).ok()?)?;
            Some(Target { frame: Some(path.frame.clone()), ..pose.into() })
        };
        let poses: Vec<_> = indices.into_iter().flatten().filter_map(find_pose).collect();
        output.write(Value::object(poses), cx);
    }

    fn check_path(&mut self, path: Path, cx: &mut Context) -> Result<Status, Failure> {
        if let Some(response) =
            self.pending_call.as_ref().and_then(|(call, _)| cx.robot.calls.poll(*call))
            && let Some((_, checked_path)) = self.pending_call.take()
        {
            let response = response?;
            let is_valid = read_path_validity(&response)?;
            self.write_collision_poses(&response, &checked_path, cx);
            self.response = Some((is_valid, checked_path));
        }
        // A new path probably avoids what invalidated the previous one, so await its own response.
        self.response.take_if(|(is_valid, checked_path)| {
            !*is_valid && !is_continuation(&path, checked_path)
        });
        if self.pending_call.is_none()
            && (self.response.is_none() || cx.now >= self.next_check_time)
        {
            self.next_check_time = cx.now + RECHECK_PERIOD;
            let request = self.create_request(path.clone(), cx)?;
            self.pending_call = Some((cx.robot.calls.start_idempotent(request), path));
        }
        Ok(self.response.as_ref().map_or(Status::Running, |(is_valid, _)| Status::of(*is_valid)))
    }
}

/// Returns whether `path` is `earlier`, or a later window on the same plan, such as
/// TruncatePathLocal writes on each tick while the robot moves.
fn is_continuation(path: &Path, earlier: &Path) -> bool {
    let start_index = earlier.poses.iter().position(|pose| path.poses.first() == Some(pose));
    path == earlier
        || path.frame == earlier.frame
            && start_index.is_some_and(|index| path.poses.starts_with(&earlier.poses[index..]))
}

impl Leaf for PathValidationLeaf {
    fn tick(&mut self, cx: &mut Context) -> Status {
        if cx.robot.has_missed_tick(&mut self.last_tick) {
            self.halt(cx);
        }
        let Some(path) = cx.try_read(&self.path).filter(|path| !path.poses.is_empty()) else {
            return Status::Failure;
        };
        self.check_path(path, cx).unwrap_or_else(|failure| {
            self.response = None;
            cx.fail(failure)
        })
    }

    fn halt(&mut self, cx: &mut Context) {
        self.response = None;
        self.pending_call.take().inspect(|(call, _)| cx.robot.calls.abandon(*call));
    }

    // A response from before the snapshot is stale, so a restored leaf calls the service again.
    impl_state!(
        unsaved: [
            service, path, max_cost, consider_unknown, options, pending_call, response,
            next_check_time, last_tick
        ],
    );
}
