//! Escalate, which reports a failure to an operator or a mission manager and waits for a decision.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::{
    Builder, Context, DurationBound, Flow, Kind, Node, NodeType, Output, Port, Value,
};
use crate::failure::{Failure, Reason};
use crate::nodes::task::{
    ResumableTask, Subscription, Task, TaskPoll, TaskTimeout, create_resumable_task_leaf,
    open_topic, read_optional,
};
use crate::protocol::{DynamicMessage, Level, Topic, TopicMode};
use crate::robot::Robot;

const STRING_TYPE: &str = "std_msgs/msg/String";
const ABORT: &str = "abort";

pub(in crate::nodes) const ESCALATE: NodeType = NodeType::new(
    Kind::Action,
    "Escalate",
    "Publishes the last failure on `~/escalation`, latched, and waits for a decision on \
     `~/decision`; both are std_msgs/String. One of `options` is SUCCESS, and `abort` fails with \
     `declined`.",
    build,
)
.ports(&[
    Port::new::<Arc<str>>("message", "A message to append to the failure.").optional(),
    Port::new::<Arc<str>>("options", "The decisions that succeed, separated by `;`.")
        .or("continue"),
    Port::new::<Duration>("msec", "The timeout. Default: none.").optional(),
    Port::new::<Arc<str>>("decision", "The decision, for a Switch.").output(),
]);

fn build(node: &mut Builder) -> Node {
    let (message, options) =
        (node.optional_input::<Arc<str>>("message"), node.input::<Arc<str>>("options"));
    let (timeout, output) = (node.optional_input("msec"), node.output("decision"));
    node.set_flow(Flow::Task(
        timeout.as_ref().map_or(DurationBound::Unbounded, DurationBound::from),
    ));
    let escalation_topic = open_topic(node, "~/escalation", STRING_TYPE, TopicMode::Out);
    let decisions =
        Subscription::with_fields(node, "~/decision", STRING_TYPE, TopicMode::ReliableIn, ["data"]);
    let resume = move |request: Escalation, cx: &mut Context| {
        let mut task = EscalationTask { escalation_topic, decisions, output, request };
        // Discard any decision that was sent for an earlier escalation.
        task.decisions.take_new_message(cx);
        task.publish(&task.request.prompt, cx);
        Ok(task)
    };
    let start = move |cx: &mut Context| {
        let options = cx.read(&options)?;
        let options = options.split([';', ',']).map(str::trim).filter(|token| !token.is_empty());
        let options: Vec<Arc<str>> = options.map(Arc::from).collect();
        let parts = [
            cx.handled_failure().map(|(node, failure)| match failure {
                Some(failure) => format!("{} failed: {failure}.", cx.label(node)),
                None => format!("{} caused a failure.", cx.label(node)),
            }),
            read_optional(cx, &message)?.map(|message| message.to_string()),
            Some(format!(
                "Answer on {}: {}, {ABORT}",
                decisions.topic_name(cx),
                options.join(", ")
            )),
        ];
        let prompt = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let timeout = TaskTimeout::start(cx, read_optional(cx, &timeout)?);
        resume(Escalation { options, timeout, prompt }, cx)
    };
    create_resumable_task_leaf(start, resume)
}

#[derive(Clone, Serialize, Deserialize)]
struct Escalation {
    options: Vec<Arc<str>>,
    timeout: TaskTimeout,
    prompt: String,
}

#[derive(Clone)]
struct EscalationTask {
    escalation_topic: Topic,
    decisions: Subscription,
    output: Option<Output>,
    request: Escalation,
}

impl EscalationTask {
    fn publish(&self, prompt: &str, cx: &mut Context) {
        cx.robot.topics.publish(
            self.escalation_topic,
            DynamicMessage::from(serde_json::json!({ "data": prompt })),
        );
    }

    fn poll_decision(&mut self, cx: &mut Context) -> TaskPoll {
        if let Some(message) = self.decisions.take_new_message(cx) {
            let token = message.string("data").unwrap_or_default().trim();
            let abort = Arc::from(ABORT);
            let mut valid_decisions = self.request.options.iter().chain([&abort]);
            if let Some(decision) =
                valid_decisions.find(|option| option.eq_ignore_ascii_case(token))
            {
                self.output.inspect(|output| output.write(Value::String(decision.clone()), cx));
                let declined = || Failure::new(Reason::Declined, "the decision is to abort");
                return Poll::Ready(if *decision == abort { Err(declined()) } else { Ok(()) });
            }
            cx.robot
                .topics
                .log(Level::Warn, format!("`{token}` is no decision. {}", self.request.prompt));
        }
        self.decisions.wake_on_message(cx);
        self.request.timeout.poll(cx)
    }
}

impl Task for EscalationTask {
    fn describe(&self) -> String {
        self.request.prompt.clone()
    }

    fn poll(&mut self, cx: &mut Context) -> TaskPoll {
        let poll_state = self.poll_decision(cx);
        if poll_state.is_ready() {
            self.halt(cx);
        }
        poll_state
    }

    /// Publishes an empty string, which shows late subscribers that no escalation is pending.
    fn halt(&mut self, cx: &mut Context) -> Option<Failure> {
        self.publish("", cx);
        None
    }
}

impl ResumableTask for EscalationTask {
    type State = Escalation;

    fn save(&self, _: &Robot) -> Escalation {
        self.request.clone()
    }
}
