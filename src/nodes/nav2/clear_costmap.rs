//! The nodes that clear a costmap, or a part of it.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::server::{SERVER_TIMEOUT, encode_pose};
use super::service::{IdempotentCall, SERVICE_NAME, require_service};
use crate::engine::{Builder, Context, Kind, Node, NodeType, Port};
use crate::failure::Failure;
use crate::literal::Target;
use crate::nodes::task::{ResumableTask, Task, TaskPoll, create_resumable_task_leaf};
use crate::protocol::{CostmapService, Request, Server};
use crate::robot::{Robot, SavedCall};

const SERVICE: Port = Port::new::<Arc<str>>(SERVICE_NAME, "The costmap's service.");
const RESET_DISTANCE: Port =
    Port::new::<f64>("reset_distance", "The side of the square, in metres.").or("1");
const POSE: Port = Port::new::<Target>("pose", "The centre of the square.");
const PLUGINS: Port = Port::new::<Arc<str>>(
    "plugins",
    "The layers to clear, separated by `;`. Default: all, as before Lyrical in any case.",
)
.optional()
.may_be_unset();

pub(super) const ENTIRELY: NodeType = NodeType::new(
    Kind::Action,
    "ClearEntireCostmap",
    "Clears all obstacles from a costmap.",
    |node| build(node, CostmapService::ClearEntirely),
)
.ports(&[SERVICE, PLUGINS, SERVER_TIMEOUT]);

pub(super) const AROUND_ROBOT: NodeType = NodeType::new(
    Kind::Action,
    "ClearCostmapAroundRobot",
    "Clears a costmap within a square around the robot.",
    |node| build(node, CostmapService::ClearAroundRobot),
)
.ports(&[SERVICE, RESET_DISTANCE, PLUGINS, SERVER_TIMEOUT]);

pub(super) const AROUND_POSE: NodeType = NodeType::new(
    Kind::Action,
    "ClearCostmapAroundPose",
    "Clears a costmap within a square around a pose.",
    |node| build(node, CostmapService::ClearAroundPose),
)
.ports(&[SERVICE, POSE, RESET_DISTANCE, PLUGINS, SERVER_TIMEOUT]);

pub(super) const EXCEPT_REGION: NodeType = NodeType::new(
    Kind::Action,
    "ClearCostmapExceptRegion",
    "Clears a costmap outside a square around the robot.",
    |node| build(node, CostmapService::ClearExceptRegion),
)
.ports(&[SERVICE, RESET_DISTANCE, PLUGINS, SERVER_TIMEOUT]);

fn build(node: &mut Builder, kind: CostmapService) -> Node {
    let service = require_service(node, kind.interface());
    let plugins = node.optional_input::<Arc<str>>(PLUGINS.name);
    let distance =
        (kind != CostmapService::ClearEntirely).then(|| node.input::<f64>(RESET_DISTANCE.name));
    let pose = (kind == CostmapService::ClearAroundPose).then(|| node.input::<Target>(POSE.name));
    if pose.is_some() {
        node.needs(Server::Transforms);
    }
    let start = move |cx: &mut Context| {
        let mut fields = Map::new();
        if let Some(distance) = &distance {
            fields.insert(RESET_DISTANCE.name.into(), cx.read(distance)?.into());
        }
        if let Some(pose) = &pose {
            let pose = cx.read(pose)?;
            fields.insert(POSE.name.into(), encode_pose(cx, &pose)?);
        }
        if let Some(plugins) = plugins.as_ref().and_then(|plugins| cx.try_read(plugins)) {
            let names = plugins.split(';').map(str::trim).filter(|name| !name.is_empty());
            fields.insert(PLUGINS.name.into(), names.collect());
        }
        let request = match fields.is_empty() {
            true => Request::ClearCostmap(service),
            false => Request::Declared(service, Json::Object(fields).into()),
        };
        cx.robot.recovery_count += 1;
        Ok(ClearCostmapTask(IdempotentCall::start(cx, request)))
    };
    create_resumable_task_leaf(start, move |saved, cx| {
        Ok(ClearCostmapTask(IdempotentCall::resume(cx, service, saved)))
    })
}

#[derive(Clone)]
struct ClearCostmapTask(IdempotentCall);

impl Task for ClearCostmapTask {
    fn describe(&self) -> String {
        self.0.service_name.to_string()
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        self.0.poll(cx).map_ok(drop)
    }

    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        self.0.abandon(cx);
        None
    }
}

impl ResumableTask for ClearCostmapTask {
    type State = SavedCall;

    fn save(&self, robot: &Robot) -> SavedCall {
        let Self(call) = self;
        call.save(robot)
    }
}
