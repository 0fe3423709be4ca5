//! Delay, which waits before it runs its child.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::{
    Branch, Context, Control, Countdown, Flow, Input, Kind, Node, NodeType, Port, Status,
    TickResult, impl_state,
};

pub(crate) const DELAY: NodeType =
    NodeType::new(Kind::Decorator, "Delay", "Waits, and then runs its child.", |node| {
        let duration = node.input("delay_msec");
        node.set_flow(Flow::Delay((&duration).into()));
        Node::control(Delay { duration, state: DelayState::Idle })
    })
    .ports(&[Port::new::<Duration>("delay_msec", "The delay, read at the first tick.")]);

#[derive(Clone)]
struct Delay {
    duration: Input<Duration>,
    state: DelayState,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DelayState {
    #[default]
    Idle,
    Waiting(Countdown),
    Elapsed,
}

impl Control for Delay {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        if let DelayState::Idle = self.state {
            self.state = DelayState::Waiting(Countdown::new(cx.now, cx.require(&self.duration)?));
            branch.start();
        }
        if let Some(countdown) = self.countdown().filter(|countdown| cx.now < countdown.deadline) {
            cx.wake_at(countdown.deadline);
            return Ok(Status::Running);
        }
        let status = branch.tick(0, cx)?;
        self.state = if status.is_finished() { DelayState::Idle } else { DelayState::Elapsed };
        Ok(status)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        self.state = DelayState::Idle;
    }

    fn countdown(&self) -> Option<Countdown> {
        if let DelayState::Waiting(countdown) = self.state { Some(countdown) } else { None }
    }

    impl_state!(saved: [state], unsaved: [duration]);
}
