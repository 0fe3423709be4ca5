//! Constant propagation for timeouts and counts that are read from a key whose value never changes,
//! such as a subtree's constant. The worst-case analysis treats them as literals.

use std::time::Duration;

use super::CheckOptions;
use crate::engine::{
    DurationBound, Flow, KeyUsage, ParseContext, PortValue, Scope, TreeIr, ValueType,
};

pub(super) fn propagate_constants(ir: &mut TreeIr, options: &CheckOptions) {
    let TreeIr { accesses, blackboard, nodes, .. } = ir;
    let mut write_counts = vec![0_u32; blackboard.slot_count()];
    for access in accesses.iter() {
        if matches!(access.usage, KeyUsage::Indirect) {
            return;
        }
        write_counts[access.slot.index()] += u32::from(access.usage.is_write());
    }
    for access in accesses.iter() {
        // A constant is written once, by its SubTree, and an input is never written.
        let is_constant = || {
            write_counts[access.slot.index()]
                == u32::from(blackboard.owner(access.slot) != Scope::ROOT)
        };
        let KeyUsage::Port(port) = access.usage else { continue };
        let Some(value) = blackboard.get(access.slot).filter(|_| is_constant()) else { continue };
        let context = ParseContext { places: options.places, default_unit: port.default_unit };
        match (&mut nodes[access.node.index()].flow, port.value_type) {
            (Flow::Loop { max_count: count @ None, .. }, ValueType::Integer) => {
                *count = i32::from_value(value, context).ok()
            }
            (Flow::Timeout(duration @ DurationBound::Computed), ValueType::Duration) => {
                *duration = Duration::from_value(value, context)
                    .map_or(*duration, DurationBound::from_timeout);
            }
            (Flow::Delay(duration) | Flow::Fixed { after: duration, .. }, ValueType::Duration)
                if *duration == DurationBound::Computed =>
            {
                *duration =
                    Duration::from_value(value, context).map_or(*duration, DurationBound::Known);
            }
            _ => {}
        }
    }
}
