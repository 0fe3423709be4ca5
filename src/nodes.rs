//! The built-in node types. Each declares its name, help and ports once, in its own file.

mod control;
pub mod declared;
mod decorator;
mod leaf;
mod monitors;
mod nav2;
mod navigation;
#[doc(hidden)]
pub mod python;
pub mod task;

use std::sync::LazyLock;

use crate::engine::{NodeRegistry, NodeType};

/// The types that navtree adds, in the order of the manual.
pub static OWN: &[&NodeType] = &[
    &navigation::navigate_direct::NAVIGATE_DIRECT,
    &navigation::navigate_detour::NAVIGATE_DETOUR,
    &navigation::navigate_detour::NAVIGATE_TO_WAYPOINT,
    &navigation::wait_and_retry::WAIT_AND_RETRY,
    &navigation::named_drives::TO_GOAL,
    &navigation::named_drives::VIA_MAIN_ROUTE,
    &navigation::named_drives::VIA_ALTERNATE_ROUTE,
    &navigation::named_drives::TO_SAFE_POSITION,
    &navigation::named_drives::APPROACH_TARGET,
    &navigation::named_drives::ALIGN_WITH_TARGET,
    &navigation::compute_timeout::COMPUTE_TIMEOUT,
    &monitors::battery::MONITOR,
    &monitors::escalate::ESCALATE,
    &monitors::last_failure::LAST_FAILURE,
    &control::pause_while::PAUSE_WHILE,
    &leaf::timer::TIMEOUT_TIMER,
    &leaf::timer::DYNAMIC_TIMEOUT,
    &leaf::always::RUNNING,
    &decorator::map::WAIT_UNTIL,
    &decorator::queue::LOOP_POSE,
    &decorator::queue::LOOP_ANY,
    &leaf::text::LOG,
    &leaf::text::FORMAT_STRING,
];

/// The types that BehaviorTree.CPP, and therefore its editors, also have.
pub static STANDARD: &[&NodeType] = &[
    &control::series::SEQUENCE,
    &control::series::FALLBACK,
    &control::series::ASYNC_SEQUENCE,
    &control::series::ASYNC_FALLBACK,
    &control::series::SEQUENCE_WITH_MEMORY,
    &control::series::SEQUENCE_STAR,
    &control::reactive::SEQUENCE,
    &control::reactive::FALLBACK,
    &control::parallel::PARALLEL,
    &control::parallel_all::PARALLEL_ALL,
    &control::conditional::IF_THEN_ELSE,
    &control::conditional::WHILE_DO_ELSE,
    &control::switch::SWITCH_2,
    &control::switch::SWITCH_3,
    &control::switch::SWITCH_4,
    &control::switch::SWITCH_5,
    &control::switch::SWITCH_6,
    &control::try_catch::TRY_CATCH,
    &control::finally::FINALLY,
    &decorator::timeout::TIMEOUT,
    &decorator::delay::DELAY,
    &decorator::repeat::RETRY,
    &decorator::repeat::RETRY_MISSPELT,
    &decorator::repeat::REPEAT,
    &decorator::map::INVERTER,
    &decorator::map::FORCE_SUCCESS,
    &decorator::map::FORCE_FAILURE,
    &decorator::map::KEEP_RUNNING,
    &decorator::run_once::RUN_ONCE,
    &decorator::precondition::PRECONDITION,
    &decorator::queue::LOOP_INT,
    &decorator::queue::LOOP_DOUBLE,
    &decorator::queue::LOOP_BOOL,
    &decorator::queue::LOOP_STRING,
    &decorator::updated::SKIP_UNLESS_UPDATED,
    &decorator::updated::WAIT_VALUE_UPDATE,
    &decorator::blackboard_check::INT,
    &decorator::blackboard_check::DOUBLE,
    &decorator::blackboard_check::BOOL,
    &decorator::blackboard_check::STRING,
    &leaf::timer::SLEEP,
    &leaf::always::SUCCESS,
    &leaf::always::FAILURE,
    &leaf::script::SCRIPT,
    &leaf::script::CONDITION,
    &leaf::blackboard::SET,
    &leaf::blackboard::UNSET,
    &leaf::blackboard::WAS_UPDATED,
];

/// Returns every built-in type.
pub fn all() -> impl Iterator<Item = &'static NodeType> + Clone {
    OWN.iter().chain(&*declared::SHIPPED_TYPES).chain(nav2::TYPES).chain(STANDARD).copied()
}

/// Returns the built-in type `name`.
pub fn find(name: &str) -> Option<&'static NodeType> {
    registry().find(name)
}

/// Returns the registry of the built-in types.
pub(crate) fn registry() -> &'static NodeRegistry {
    static REGISTRY: LazyLock<NodeRegistry> = LazyLock::new(|| all().collect());
    &REGISTRY
}
