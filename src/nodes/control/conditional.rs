//! IfThenElse and WhileDoElse, whose first child selects one of the others.

use std::ops::ControlFlow::{self, Break, Continue};

use crate::engine::{
    Branch, Context, Control, Flow, Kind, Node, NodeType, Status, TickAborted, TickResult,
    impl_state,
};

pub(crate) const IF_THEN_ELSE: NodeType = NodeType::new(
    Kind::Control,
    "IfThenElse",
    "Runs its second child if the first succeeds, and otherwise the third, or fails if there is \
     none.",
    |node| {
        node.set_flow(Flow::Conditional { reactive: false });
        Node::control(IfThenElse { selected_index: None })
    },
)
.children(2, 3);

pub(crate) const WHILE_DO_ELSE: NodeType = NodeType::new(
    Kind::Control,
    "WhileDoElse",
    "An IfThenElse that ticks its first child on every tick, and halts the branch that is no \
     longer selected.",
    |node| {
        node.set_flow(Flow::Conditional { reactive: true });
        Node::control(WhileDoElse)
    },
)
.children(2, 3);

const THEN_INDEX: usize = 1;
const ELSE_INDEX: usize = 2;

/// Ticks the condition. Returns the index of the selected child, or the node's status if the
/// condition is RUNNING or SKIPPED.
fn select_child(
    branch: &mut Branch,
    cx: &mut Context,
) -> Result<ControlFlow<Status, usize>, TickAborted> {
    Ok(match branch.tick(0, cx)? {
        Status::Running => Break(Status::Running),
        Status::Success => Continue(THEN_INDEX),
        Status::Failure => Continue(ELSE_INDEX),
        skipped => {
            branch.reset_all(cx);
            Break(skipped)
        }
    })
}

#[derive(Clone)]
struct IfThenElse {
    selected_index: Option<usize>,
}

impl Control for IfThenElse {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let selected_index = match self.selected_index {
            Some(selected_index) => selected_index,
            None => match select_child(branch, cx)? {
                Break(status) => return Ok(status),
                Continue(ELSE_INDEX) if branch.child_count() == ELSE_INDEX => {
                    branch.reset_all(cx);
                    return Ok(Status::Failure);
                }
                Continue(selected_index) => *self.selected_index.insert(selected_index),
            },
        };
        let status = branch.tick(selected_index, cx)?;
        if status != Status::Running {
            branch.reset_all(cx);
            self.selected_index = None;
        }
        Ok(status)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        self.selected_index = None;
    }

    fn forwarded_child(&self) -> Option<usize> {
        self.selected_index
    }

    fn resume_index(&self) -> Option<usize> {
        Some(self.selected_index.unwrap_or(0))
    }

    impl_state!(
        saved: [selected_index],
        unsaved: [],
        is_valid: |node, state| state.has_child(node.selected_index),
    );
}

#[derive(Clone)]
struct WhileDoElse;

impl Control for WhileDoElse {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let selected_index = match select_child(branch, cx)? {
            Continue(selected_index) => selected_index,
            Break(status) => return Ok(status),
        };
        let child_count = branch.child_count();
        if child_count > ELSE_INDEX {
            branch.reset(THEN_INDEX + ELSE_INDEX - selected_index, cx);
        }
        let status = if selected_index < child_count {
            branch.tick(selected_index, cx)?
        } else {
            Status::Failure
        };
        if status != Status::Running {
            branch.reset_all(cx);
        }
        Ok(status)
    }

    impl_state!(unsaved: []);
}
