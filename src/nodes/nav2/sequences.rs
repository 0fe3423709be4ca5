//! NonblockingSequence, PersistentSequence and SingleTrigger.

use crate::engine::Status::{Failure, Running, Success};
use crate::engine::{
    Branch, Context, Control, Flow, Input, Kind, Node, NodeType, Output, Port, TickResult, Value,
    impl_state,
};
use crate::nodes::navigation::replanning::tick_in_scope;
use crate::robot::ReplanningScope;

const CHILD_INDEX: Port = Port::new::<i32>(
    "current_child_idx",
    "The index of the child to run. Set it to 0 before the first run.",
)
.in_out();

pub(super) const NONBLOCKING_SEQUENCE: NodeType = NodeType::new(
    Kind::Control,
    "NonblockingSequence",
    "Ticks every child in each tick, which restarts one that has succeeded. Succeeds when all \
     succeed in the same tick, and fails when one fails.",
    |node| {
        node.set_flow(Flow::ReactiveParallel);
        let scopes = vec![ReplanningScope::default(); node.child_count()];
        Node::control(NonblockingSequence { scopes })
    },
);

pub(super) const PERSISTENT_SEQUENCE: NodeType = NodeType::new(
    Kind::Control,
    "PersistentSequence",
    "A sequence that keeps its position on the blackboard, so that it continues there after a \
     halt. Its result sets the position to 0.",
    |node| {
        node.set_flow(Flow::RoundRobin);
        let (input, output) = (node.input(CHILD_INDEX.name), node.output(CHILD_INDEX.name));
        Node::control(PersistentSequence { input, output, running_index: None })
    },
)
.ports(&[CHILD_INDEX]);

pub(super) const SINGLE_TRIGGER: NodeType = NodeType::new(
    Kind::Decorator,
    "SingleTrigger",
    "Runs its child once, and then fails at each tick until its parent resets it.",
    |node| {
        node.set_flow(Flow::Gate { otherwise: Some(Failure) });
        Node::control(SingleTrigger { has_finished: false })
    },
);

#[derive(Clone)]
struct NonblockingSequence {
    /// One scope per child.
    scopes: Vec<ReplanningScope>,
}

impl Control for NonblockingSequence {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        let mut result = Success;
        for (child, scope) in self.scopes.iter_mut().enumerate() {
            match tick_in_scope(scope, branch, child, cx)? {
                Running => result = Running,
                Failure => {
                    result = Failure;
                    break;
                }
                _ => {}
            }
        }
        if result != Running {
            self.halt(branch, cx);
            branch.reset_all(cx);
        }
        Ok(result)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        self.scopes.fill(ReplanningScope::default());
    }

    impl_state!(
        saved: [scopes],
        unsaved: [],
        is_valid: |node, state| node.scopes.len() == state.child_count(),
    );
}

#[derive(Clone)]
struct PersistentSequence {
    input: Input<i32>,
    output: Option<Output>,
    running_index: Option<usize>,
}

impl PersistentSequence {
    fn write_index(&self, index: usize, cx: &mut Context) {
        self.output.inspect(|output| output.write(Value::Integer(index as i64), cx));
    }
}

impl Control for PersistentSequence {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let index = cx.require(&self.input)?;
        let start_index = usize::try_from(index).map_err(|_| {
            cx.abort_tick(format!("`{}` is {index}, expected 0 or more", CHILD_INDEX.name))
        })?;
        // Nav2 leaves a child running when another node changes the index.
        if let Some(previous) = self.running_index.take().filter(|&child| child != start_index) {
            branch.reset(previous, cx);
        }
        let mut result = Success;
        for child in start_index..branch.child_count() {
            match branch.tick(child, cx)? {
                Running => {
                    self.running_index = Some(child);
                    return Ok(Running);
                }
                Failure => {
                    result = Failure;
                    break;
                }
                _ => self.write_index(child + 1, cx),
            }
        }
        branch.reset_all(cx);
        self.write_index(0, cx);
        Ok(result)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        self.running_index = None;
    }

    impl_state!(
        saved: [running_index],
        unsaved: [input, output],
        is_valid: |node, state| state.has_child(node.running_index),
    );
}

#[derive(Clone)]
struct SingleTrigger {
    has_finished: bool,
}

impl Control for SingleTrigger {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        if !branch.start() && self.has_finished {
            return Ok(Failure);
        }
        let status = branch.tick(0, cx)?;
        self.has_finished = status.is_finished();
        Ok(status)
    }

    impl_state!(saved: [has_finished], unsaved: []);
}
