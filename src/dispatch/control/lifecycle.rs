//! The states and transitions of a managed node.

use LifecycleState::{Active, Finalized, Inactive, Unconfigured};

/// The state of a managed node. The values are those of `lifecycle_msgs/State`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum LifecycleState {
    Unconfigured = 1,
    Inactive = 2,
    Active = 3,
    Finalized = 4,
    /// From a deactivation or a shutdown until the robot is stationary.
    Deactivating = 14,
}

/// A transition, with its id and label in `lifecycle_msgs/Transition`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Transition {
    pub id: u8,
    pub label: &'static str,
    pub from: LifecycleState,
    pub to: LifecycleState,
}

/// Identifies the requested transition by id or by label.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum TransitionSelector {
    Id(u8),
    Label(String),
}

/// Every transition that can be requested.
pub const TRANSITIONS: [Transition; 7] = [
    Transition { id: 1, label: "configure", from: Unconfigured, to: Inactive },
    Transition { id: 2, label: "cleanup", from: Inactive, to: Unconfigured },
    Transition { id: 3, label: "activate", from: Inactive, to: Active },
    Transition { id: 4, label: "deactivate", from: Active, to: Inactive },
    Transition { id: 5, label: "shutdown", from: Unconfigured, to: Finalized },
    Transition { id: 6, label: "shutdown", from: Inactive, to: Finalized },
    Transition { id: 7, label: "shutdown", from: Active, to: Finalized },
];

impl LifecycleState {
    /// Returns the state's label in `lifecycle_msgs/State`.
    pub fn label(self) -> String {
        match self {
            Unconfigured => "unconfigured",
            Inactive => "inactive",
            Active => "active",
            Finalized => "finalized",
            Self::Deactivating => "deactivating",
        }
        .into()
    }

    pub(super) fn find_transition(self, selector: &TransitionSelector) -> Option<Transition> {
        let mut available = TRANSITIONS.into_iter().filter(|transition| transition.from == self);
        available.find(|transition| match selector {
            TransitionSelector::Id(id) => transition.id == *id,
            TransitionSelector::Label(label) => transition.label == label,
        })
    }
}
