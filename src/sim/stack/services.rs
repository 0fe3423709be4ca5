//! The services: path validation, those of the costmaps, and any other by the scenario's script.

use serde_json::{Value as Json, json};

use super::shared_state::SharedState;
use crate::geometry::Pose;
use crate::protocol::{CostmapService, DynamicMessage, Path, Request, Response, Server, Service};
use crate::sim::Shape;
use crate::sim::world::WorldView;

/// Nav2's costs of a cell in an obstacle, and of one within the robot's radius of an obstacle.
const LETHAL_COST: f64 = 254.0;
const INSCRIBED_COST: f64 = 253.0;

impl SharedState {
    pub(super) fn call_service(&mut self, request: &Request) -> Response {
        let (service, no_fields) = (request.service(), DynamicMessage::default());
        self.scripts.advance(Server::Service(service));
        let result = self.scripts.current_script(Server::Service(service)).result.clone();
        let fields = match request {
            Request::IsPathValid(path) if result.is_none() => {
                let is_valid = self.find_collisions(path, f64::INFINITY).next().is_none();
                return Response::PathValid(is_valid && !path.poses.is_empty());
            }
            Request::IsPathValid(_) => Json::Null,
            Request::DeclaredWithPath(_, fields, path) => self.validate_path(fields, path),
            Request::ClearCostmap(_) => self.call_costmap(service, &no_fields),
            Request::Declared(_, fields) => self.call_costmap(service, fields),
        };
        Response::Fields(result.unwrap_or_else(|| fields.into()))
    }

    fn validate_path(&self, request: &DynamicMessage, path: &Path) -> Json {
        let lookahead = request.number("max_lookahead_distance").filter(|distance| *distance > 0.0);
        let is_exhaustive = request.get("stop_at_first_collision") == Some(&Json::Bool(false));
        let collisions = self.find_collisions(path, lookahead.unwrap_or(f64::INFINITY));
        let indices: Vec<_> = collisions.take(if is_exhaustive { usize::MAX } else { 1 }).collect();
        let is_checked = !path.poses.is_empty();
        json!({
            "success": is_checked,
            "is_valid": is_checked && indices.is_empty(),
            "invalid_pose_indices": indices,
        })
    }

    /// Returns the indices of the poses in collision, from the one nearest to the robot up to
    /// `lookahead` along the path. Like Nav2, this ignores the frame and the segments between poses.
    fn find_collisions(&self, path: &Path, lookahead: f64) -> impl Iterator<Item = usize> {
        let poses = &path.poses;
        let distances = poses.iter().map(|&pose| self.base.pose.distance(pose)).enumerate();
        let nearest_index =
            distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
        let (mut length, mut previous_index) = (0.0, nearest_index);
        (nearest_index..poses.len())
            .take_while(move |&index| {
                length +=
                    poses[std::mem::replace(&mut previous_index, index)].distance(poses[index]);
                length <= lookahead || length.is_nan()
            })
            .filter(|&index| self.world.clearance(WorldView::GlobalCostmap, poses[index]) < 0.0)
    }

    /// Returns the response of a costmap's service, or null for a service of any other type.
    fn call_costmap(&mut self, service: Service, request: &DynamicMessage) -> Json {
        let endpoint = self.endpoints.service(service);
        let is_local = endpoint.declared_name.contains("local");
        let costmap = if is_local { WorldView::LocalCostmap } else { WorldView::GlobalCostmap };
        let kind =
            CostmapService::ALL.into_iter().find(|kind| kind.interface() == endpoint.interface);
        let radius = request.number("reset_distance").unwrap_or_default() / 2.0;
        let is_near = |centre| move |shape: Shape| shape.distance(centre) <= radius;
        let is_near_robot = is_near(self.base.pose);
        match kind {
            None => return Json::Null,
            Some(CostmapService::GetCosts) => return self.get_costs(costmap, request),
            Some(CostmapService::ClearEntirely) => self.world.clear(costmap),
            Some(CostmapService::ClearAroundRobot) => {
                self.world.clear_where(costmap, is_near_robot)
            }
            Some(CostmapService::ClearExceptRegion) => {
                self.world.clear_where(costmap, |shape| !is_near_robot(shape));
            }
            Some(CostmapService::ClearAroundPose) => {
                match self.read_map_pose(request.get("pose"), 0) {
                    Ok(pose) => self.world.clear_where(costmap, is_near(pose)),
                    Err(_) => return json!({"success": false}),
                }
            }
        }
        json!({"success": true})
    }

    fn get_costs(&self, costmap: WorldView, request: &DynamicMessage) -> Json {
        let compute_cost = |pose: Pose| match self.world.clearance(costmap, pose) {
            0.0.. => 0.0,
            clearance
                if clearance > -self.world.limits.radius && !request.is_true("use_footprint") =>
            {
                INSCRIBED_COST
            }
            _ => LETHAL_COST,
        };
        let poses = request.get("poses").and_then(Json::as_array).into_iter().flatten();
        let costs: Option<Vec<_>> =
            poses.map(|pose| self.read_map_pose(Some(pose), 0).ok().map(compute_cost)).collect();
        json!({"success": costs.is_some(), "costs": costs.unwrap_or_default()})
    }
}
