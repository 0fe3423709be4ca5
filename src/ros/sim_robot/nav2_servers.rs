//! The built-in robot's actions and services, in Nav2's types.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::events::RobotEvent;
use crate::protocol::{
    Action, CostmapService, Endpoint, EndpointTable, MotionRole, OptionalAction, Request, Service,
    Stamp,
};
use crate::ros::middleware::convert::from_path;
use crate::ros::middleware::nav2::navigation_feedback;
use crate::ros::middleware::{ActionServer, ActionType, Arguments, EventLoop, Field, ServiceType};
use crate::sim::{Feedback, Frames};

const NAV2_ACTIONS: [Action; 9] = [
    Action::NAVIGATE_TO_POSE,
    Action::NAVIGATE_THROUGH_POSES,
    Action::FOLLOW_PATH,
    Action::WAIT,
    Action::SPIN,
    Action::BACKUP,
    Action::DRIVE_ON_HEADING,
    Action::COMPUTE_PATH_TO_POSE,
    Action::COMPUTE_PATH_THROUGH_POSES,
];
/// The actions that are served only if their types are installed, besides `assisted_teleop`.
const OPTIONAL_ACTIONS: [OptionalAction; 7] = [
    OptionalAction {
        name: "dock_robot",
        interface: "nav2_msgs/action/DockRobot",
        role: MotionRole::NavigatorClient,
    },
    OptionalAction {
        name: "undock_robot",
        interface: "nav2_msgs/action/UndockRobot",
        role: MotionRole::Navigator,
    },
    OptionalAction {
        name: "gripper_controller/gripper_cmd",
        interface: "control_msgs/action/GripperCommand",
        role: MotionRole::NonMotion,
    },
    OptionalAction::COMPUTE_ROUTE,
    OptionalAction::COMPUTE_AND_TRACK_ROUTE,
    OptionalAction::SMOOTH_PATH,
    OptionalAction::FOLLOW_OBJECT,
];
/// The name and the type of each service besides the planner's and the costmaps'.
const OTHER_SERVICES: [(&str, &str); 2] = [
    ("collision_monitor/toggle", "nav2_msgs/srv/Toggle"),
    ("reinitialize_global_localization", "std_srvs/srv/Empty"),
];

/// Creates each service whose type is installed, and adds it to `endpoints`.
pub(super) fn serve_services(
    event_loop: &mut EventLoop<RobotEvent>,
    arguments: &Arguments,
    endpoints: &mut EndpointTable,
) -> Result<()> {
    let costmap_services = ["global_costmap", "local_costmap"].into_iter().flat_map(|costmap| {
        CostmapService::ALL
            .map(|kind| Endpoint::new(&kind.format_name(costmap), kind.interface(), ()))
    });
    let other_services = OTHER_SERVICES.map(|(name, interface)| Endpoint::new(name, interface, ()));
    let installed: Vec<_> = (costmap_services.chain(other_services))
        .filter(|endpoint| ServiceType::load(&endpoint.interface).is_ok())
        .map(|endpoint| endpoints.add_service(endpoint))
        .collect();
    for service in installed.into_iter().chain([Service::IS_PATH_VALID]) {
        let Endpoint { name, interface, .. } = endpoints.service(service);
        event_loop.create_service(
            &arguments.resolve_service(name)?,
            interface,
            move |request, responder| {
                Some(RobotEvent::Call(decode_request(service, request), responder))
            },
        )?;
    }
    Ok(())
}

fn decode_request(service: Service, request: Field) -> Request {
    if service != Service::IS_PATH_VALID {
        return Request::Declared(service, request.read_all().unwrap_or_default());
    }
    let options = json!({
        "stop_at_first_collision": request.get("stop_at_first_collision").is_true(),
        "max_lookahead_distance": request.get("max_lookahead_distance").float(),
    });
    Request::DeclaredWithPath(service, options.into(), from_path(request.get("path")))
}

/// Creates every action server, and adds the optional actions to `endpoints`.
pub(super) fn serve_actions(
    event_loop: &mut EventLoop<RobotEvent>,
    arguments: &Arguments,
    endpoints: &mut EndpointTable,
) -> Result<BTreeMap<Action, ActionServer>> {
    let optional_actions: Vec<_> =
        (OPTIONAL_ACTIONS.map(|action| action.create_endpoint(None)).into_iter())
            .chain([endpoints.action(Action::ASSISTED_TELEOP).clone()])
            .filter(|endpoint| ActionType::load(&endpoint.interface).is_ok())
            .map(|endpoint| endpoints.add_action(endpoint))
            .collect();
    let servers = NAV2_ACTIONS.into_iter().chain(optional_actions).map(|action| {
        let Endpoint { name, interface, .. } = endpoints.action(action);
        let to_event = move |request| RobotEvent::Action(action, request);
        Ok((
            action,
            ActionServer::open(event_loop, &arguments.resolve_action(name)?, interface, to_event)?,
        ))
    });
    servers.collect()
}

pub(super) fn encode_feedback(feedback: &Feedback, stamp: Stamp) -> Json {
    let frame = Frames::default().map;
    match feedback {
        Feedback::Navigate(progress) => navigation_feedback(&frame, stamp, progress),
        _ => feedback.to_fields(&frame).json().clone(),
    }
}
