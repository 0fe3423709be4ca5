//! Nav2's nodes, with its names, ports, units and results.

mod behaviors;
mod cancel;
mod clear_costmap;
mod conditions;
mod error_codes;
mod field_outputs;
mod follow_object;
mod follow_path;
mod goal_lists;
mod goal_updates;
mod inputs;
mod motion_state;
mod navigate;
mod occupancy;
mod path_edits;
mod path_monitors;
mod path_progress;
mod path_validation;
mod pause_resume;
mod planning;
mod poses;
mod recovery;
mod routes;
mod selectors;
mod sequences;
mod server;
mod service;
mod smooth_path;
mod throttles;

use crate::engine::NodeType;
pub(super) use server::{SERVER_NAME, SERVER_TIMEOUT};

/// Nav2's node types, in the order of the manual.
pub(super) static TYPES: &[&NodeType] = &[
    &navigate::TO_POSE,
    &navigate::THROUGH_POSES,
    &planning::TO_POSE,
    &planning::THROUGH_POSES,
    &routes::COMPUTE_ROUTE,
    &routes::COMPUTE_AND_TRACK_ROUTE,
    &smooth_path::SMOOTH_PATH,
    &follow_path::FOLLOW_PATH,
    &follow_object::FOLLOW_OBJECT,
    &behaviors::SPIN,
    &behaviors::BACK_UP,
    &behaviors::DRIVE_ON_HEADING,
    &behaviors::WAIT,
    &behaviors::ASSISTED_TELEOP,
    &clear_costmap::ENTIRELY,
    &clear_costmap::AROUND_ROBOT,
    &clear_costmap::AROUND_POSE,
    &clear_costmap::EXCEPT_REGION,
    &occupancy::CHECK_POSE_OCCUPANCY,
    &occupancy::REMOVE_IN_COLLISION_GOALS,
    &cancel::CONTROL,
    &cancel::SPIN,
    &cancel::BACK_UP,
    &cancel::DRIVE_ON_HEADING,
    &cancel::WAIT,
    &cancel::ASSISTED_TELEOP,
    &cancel::COMPUTE_AND_TRACK_ROUTE,
    &cancel::FOLLOW_OBJECT,
    &path_edits::TRUNCATE_PATH,
    &path_progress::TRUNCATE_PATH_LOCAL,
    &path_edits::CONCATENATE_PATHS,
    &poses::GET_POSE_FROM_PATH,
    &poses::GET_CURRENT_POSE,
    &goal_lists::REMOVE_PASSED_GOALS,
    &goal_lists::APPEND_GOAL,
    &goal_lists::GET_NEXT_FEW_GOALS,
    &goal_lists::EXTRACT_ROUTE_NODES,
    &selectors::PLANNER,
    &selectors::CONTROLLER,
    &selectors::GOAL_CHECKER,
    &selectors::PROGRESS_CHECKER,
    &selectors::SMOOTHER,
    &selectors::PATH_HANDLER,
    &path_validation::IS_PATH_VALID,
    &path_validation::VALIDATE_PATH,
    &path_monitors::PATH_EXPIRING_TIMER,
    &goal_updates::GOAL_UPDATED,
    &goal_updates::GLOBAL_UPDATED_GOAL,
    &conditions::GOAL_REACHED,
    &conditions::TRANSFORM_AVAILABLE,
    &conditions::TIME_EXPIRED,
    &conditions::DISTANCE_TRAVELED,
    &conditions::INITIAL_POSE_RECEIVED,
    &poses::ARE_POSES_NEAR,
    &path_progress::IS_GOAL_NEARBY,
    &path_progress::IS_WITHIN_TRACKING_BOUNDS,
    &motion_state::CHECK_STOP_STATUS,
    &motion_state::IS_STOPPED,
    &motion_state::IS_STUCK,
    &error_codes::ARE_PRESENT,
    &error_codes::CONTROLLER_RECOVERY_HELPS,
    &error_codes::PLANNER_RECOVERY_HELPS,
    &error_codes::ROUTE_RECOVERY_HELPS,
    &error_codes::SMOOTHER_RECOVERY_HELPS,
    &super::monitors::battery::IS_LOW,
    &super::monitors::battery::IS_CHARGING,
    &recovery::RECOVERY_NODE,
    &recovery::PIPELINE_SEQUENCE,
    &recovery::ROUND_ROBIN,
    &sequences::NONBLOCKING_SEQUENCE,
    &sequences::PERSISTENT_SEQUENCE,
    &pause_resume::PAUSE_RESUME_CONTROLLER,
    &sequences::SINGLE_TRIGGER,
    &throttles::RATE,
    &throttles::DISTANCE,
    &throttles::SPEED,
    &throttles::GOAL_UPDATED,
    &goal_updates::GOAL_UPDATER,
    &path_monitors::PATH_LONGER_ON_APPROACH,
];
