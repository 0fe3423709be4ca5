//! Timeout, which halts its child after a duration.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::{
    Branch, Builder, Context, Control, Countdown, DurationBound, Flow, Input, Kind, Node, NodeType,
    Port, Status, TickResult, Timer, impl_state,
};
use crate::nodes::task::create_timeout_failure;

pub(crate) const TIMEOUT: NodeType = NodeType::new(
    Kind::Decorator,
    "Timeout",
    "Halts its child and fails once the child has run for `msec`.",
    build,
)
.ports(&[Port::new::<Duration>("msec", "The timeout, read when the child starts. 0 disables it.")]);

fn build(node: &mut Builder) -> Node {
    let timeout = node.input("msec");
    node.set_flow(Flow::Timeout(
        timeout.constant().copied().map_or(DurationBound::Computed, DurationBound::from_timeout),
    ));
    Node::control(Timeout { timeout, timer: node.add_timer(), state: TimeoutState::Idle })
}

#[derive(Clone)]
struct Timeout {
    timeout: Input<Duration>,
    timer: Timer,
    state: TimeoutState,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TimeoutState {
    #[default]
    Idle,
    Armed(Countdown),
    /// The child has been halted, and the next tick returns FAILURE.
    Expired,
}

impl Timeout {
    /// Runs the first tick. Inlined, it would enlarge the stack frame of every later tick.
    #[inline(never)]
    fn start(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        let timeout = cx.require(&self.timeout)?;
        let status = branch.tick(0, cx)?;
        if status == Status::Running {
            let countdown = Countdown::new(cx.now, timeout);
            self.state = TimeoutState::Armed(countdown);
            if !timeout.is_zero() {
                cx.timers.arm(self.timer, countdown.deadline);
            }
        }
        Ok(status)
    }
}

impl Control for Timeout {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        let status = match self.state {
            TimeoutState::Idle => return self.start(branch, cx),
            TimeoutState::Armed(_) => branch.tick(0, cx)?,
            TimeoutState::Expired => Status::Failure,
        };
        if status != Status::Running {
            self.halt(branch, cx);
        }
        Ok(status)
    }

    fn halt(&mut self, _: &mut Branch, cx: &mut Context) {
        self.state = TimeoutState::Idle;
        cx.timers.disarm(self.timer);
    }

    fn forwarded_child(&self) -> Option<usize> {
        matches!(self.state, TimeoutState::Armed(_)).then_some(0)
    }

    fn check_timer(&mut self, branch: &mut Branch, cx: &mut Context) {
        let Some(Countdown { duration, deadline }) = self.countdown() else { return };
        if cx.now < deadline {
            // The timer is disarmed in a restored tree, and after a PauseWhile's pause.
            return cx.timers.arm(self.timer, deadline);
        }
        self.state = TimeoutState::Expired;
        cx.timers.disarm(self.timer);
        let (child, mut failure) = (branch.id_of(0), create_timeout_failure(duration));
        failure.message += &format!(" for {}", cx.label(child).to_short_string());
        if let Some(running) = branch.find_running_descendant().filter(|&node| node != child) {
            failure.message += &format!(", in {}", cx.label(running).to_short_string());
        }
        cx.fail(failure);
        branch.reset(0, cx);
    }

    fn countdown(&self) -> Option<Countdown> {
        match self.state {
            TimeoutState::Armed(countdown) if !countdown.duration.is_zero() => Some(countdown),
            _ => None,
        }
    }

    impl_state!(saved: [state], unsaved: [timeout, timer]);
}
