//! PauseResumeController.

use std::sync::Arc;

use crate::engine::Status::{Failure, Running, Success};
use crate::engine::{
    Branch, Builder, Context, Control, Kind, Node, NodeType, Port, TickResult, impl_state,
};
use crate::robot::{PauseServices, PauseState};

const PAUSE_SERVICE: Port =
    Port::new::<Arc<str>>("pause_service_name", "The std_srvs/Trigger service that pauses.");
const RESUME_SERVICE: Port =
    Port::new::<Arc<str>>("resume_service_name", "The std_srvs/Trigger service that resumes.");

pub(super) const PAUSE_RESUME_CONTROLLER: NodeType = NodeType::new(
    Kind::Control,
    "PauseResumeController",
    "Runs its first child. A call of the pause service halts that, runs the third child once, and \
     then repeats the second. A call of the resume service runs the fourth once, and restarts the \
     first. Only the first is required, and a failure of any fails the node.",
    build,
)
.children(1, 4)
.ports(&[PAUSE_SERVICE, RESUME_SERVICE]);

fn build(node: &mut Builder) -> Node {
    let [pause, resume] = [PAUSE_SERVICE, RESUME_SERVICE]
        .map(|port| node.literal_string(port.name).unwrap_or_default());
    if pause == resume && !pause.is_empty() {
        let reason = format!("`{resume}` is also the `{}`", PAUSE_SERVICE.name);
        node.reject_port(RESUME_SERVICE.name, reason);
    }
    node.endpoints_mut().add_tree_service(&pause);
    node.endpoints_mut().add_tree_service(&resume);
    Node::control(PauseResumeController { services: PauseServices { pause, resume } })
}

#[derive(Clone)]
struct PauseResumeController {
    services: PauseServices,
}

impl Control for PauseResumeController {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let node_index = cx.node().index();
        let mut state = cx.robot.pause_controllers.register(node_index, &self.services);
        loop {
            let (child, next_state) = match state {
                PauseState::Resumed => (Some(0), state),
                PauseState::PauseRequested => (None, PauseState::OnPause),
                PauseState::OnPause => (Some(2), PauseState::Paused),
                PauseState::Paused => (Some(1), state),
                PauseState::ResumeRequested => (None, PauseState::OnResume),
                PauseState::OnResume => (Some(3), PauseState::Resumed),
            };
            let child = child.filter(|&child| child < branch.child_count());
            let status = child.map_or(Ok(Success), |child| branch.tick(child, cx))?;
            if status == Running {
                return Ok(Running);
            }
            branch.reset_all(cx);
            if status == Failure || state == PauseState::Resumed {
                self.halt(branch, cx);
                return Ok(if status == Failure { Failure } else { Success });
            } else if state == PauseState::Paused {
                return Ok(Running);
            }
            state = next_state;
            cx.robot.pause_controllers.set_state(node_index, state);
        }
    }

    fn halt(&mut self, _: &mut Branch, cx: &mut Context) {
        let node_index = cx.node().index();
        cx.robot.pause_controllers.unregister(node_index);
    }

    // The robot saves the controller's state, which service calls change.
    impl_state!(unsaved: [services]);
}
