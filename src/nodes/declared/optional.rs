//! The key `optional`: a leaf that fails if its server is absent, instead of delaying the start.

use std::task::Poll;

use super::endpoint_name::NamedEndpoints;
use crate::engine::{Context, Leaf, Node, RestoreError, StateReader, StateWriter, Status};
use crate::failure::{Failure, Reason};
use crate::nodes::task::TaskPoll;
use crate::protocol::Server;

/// Wraps `leaf`, so that it starts only if the selected one of `servers` is ready.
pub(super) fn require_ready_server(leaf: Node, servers: NamedEndpoints<Server>) -> Node {
    let Node::Leaf(leaf) = leaf else { unreachable!("a declaration creates a leaf") };
    Node::leaf(OptionalLeaf { leaf, servers, is_running: false })
}

#[derive(Clone)]
struct OptionalLeaf {
    leaf: Box<dyn Leaf>,
    servers: NamedEndpoints<Server>,
    /// Whether the last tick of `leaf` returned RUNNING.
    is_running: bool,
}

impl OptionalLeaf {
    fn poll_server(&self, cx: &mut Context) -> TaskPoll {
        let (name, server) = self.servers.select(cx)?;
        let deadline = cx.now + (cx.robot.servers.discovery_deadline - cx.mission_time());
        if cx.robot.servers.is_ready(server) {
            Poll::Ready(Ok(()))
        } else if cx.now < deadline {
            cx.wake_at(deadline);
            Poll::Pending
        } else {
            let message = format!("the optional server {name} is absent or not active");
            Poll::Ready(Err(Failure::new(Reason::ServerLost, message)))
        }
    }
}

impl Leaf for OptionalLeaf {
    fn tick(&mut self, cx: &mut Context) -> Status {
        if !self.is_running {
            match self.poll_server(cx) {
                Poll::Pending => return Status::Running,
                Poll::Ready(Err(failure)) => {
                    self.halt(cx);
                    return cx.fail(failure);
                }
                Poll::Ready(Ok(())) => {}
            }
        }
        let status = self.leaf.tick(cx);
        self.is_running = status == Status::Running;
        status
    }

    /// A restored `leaf` has state before its first tick. Halting an idle one has no effect.
    fn halt(&mut self, cx: &mut Context) {
        self.is_running = false;
        self.leaf.halt(cx);
    }

    /// A restored leaf waits for its server again.
    fn save(&self, state: &mut StateWriter) {
        let Self { leaf, servers: _, is_running: _ } = self;
        leaf.save(state);
    }

    fn restore(&mut self, state: &mut StateReader) -> Result<(), RestoreError> {
        self.leaf.restore(state)
    }
}
