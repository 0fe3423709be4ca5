//! Nodes that compare a path with the previous one.

use std::time::Duration;

use crate::engine::{
    Branch, Context, Control, Flow, Input, Kind, Node, NodeType, Port, Status, TickResult,
    impl_state,
};
use crate::nodes::task::create_stateful_leaf;
use crate::protocol::Path;
use crate::time::TreeTime;

const PATH: Port = Port::new::<Path>("path", "The path to monitor.").may_be_unset();

pub(super) const PATH_EXPIRING_TIMER: NodeType = NodeType::new(
    Kind::Condition,
    "PathExpiringTimer",
    "Succeeds once per period in which a path has not changed.",
    |node| {
        let (path, period) = (node.input::<Path>(PATH.name), node.input::<Duration>("seconds"));
        create_stateful_leaf(node, move |previous: &mut Option<(Option<Path>, TreeTime)>, cx| {
            let path = cx.try_read(&path);
            let Some((_, period_start)) = previous.as_mut().filter(|(known, _)| *known == path)
            else {
                *previous = Some((path, cx.now));
                return Ok(false);
            };
            let is_expired = cx.now - *period_start >= cx.read(&period)?;
            if is_expired {
                *period_start = cx.now;
            }
            Ok(is_expired)
        })
    },
)
.ports(&[PATH, Port::new::<Duration>("seconds", "The period.").in_seconds().or("1")]);

pub(super) const PATH_LONGER_ON_APPROACH: NodeType = NodeType::new(
    Kind::Decorator,
    "PathLongerOnApproach",
    "Runs its child if, near the goal, a new path is much longer than the previous one. Otherwise \
     it succeeds.",
    |node| {
        node.set_flow(Flow::Gate { otherwise: Some(Status::Success) });
        let [proximity_length, length_factor] =
            ["prox_len", "length_factor"].map(|port| node.input(port));
        Node::control(PathLongerOnApproach {
            path: node.input(PATH.name),
            proximity_length,
            length_factor,
            previous: None,
        })
    },
)
.ports(&[
    PATH,
    Port::new::<f64>(
        "prox_len",
        "The path length below which the robot is near the goal, in metres.",
    )
    .or("3.0"),
    Port::new::<f64>("length_factor", "The length ratio above which a path is much longer.")
        .or("2.0"),
]);

#[derive(Clone)]
struct PathLongerOnApproach {
    path: Input<Path>,
    proximity_length: Input<f64>,
    length_factor: Input<f64>,
    previous: Option<Path>,
}

impl Control for PathLongerOnApproach {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let (proximity_length, length_factor) =
            (cx.require(&self.proximity_length)?, cx.require(&self.length_factor)?);
        let path = cx.try_read(&self.path);
        let is_detour = self.previous.as_ref().zip(path.as_ref()).is_some_and(|(previous, new)| {
            previous.poses.len() != new.poses.len()
                && previous.poses.last() == new.poses.last()
                && previous.length() < proximity_length
                && new.length() > length_factor * previous.length()
        });
        let status = if is_detour { branch.tick(0, cx)? } else { Status::Success };
        if status.is_finished() {
            // Nav2 leaves the child running when the short path becomes valid again.
            branch.reset(0, cx);
            self.previous = path;
        }
        Ok(status)
    }

    impl_state!(saved: [previous], unsaved: [path, proximity_length, length_factor]);
}
