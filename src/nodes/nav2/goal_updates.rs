//! Nodes that detect a new goal.

use serde::{Deserialize, Serialize};

use super::inputs::read_optional_if_set;
use crate::engine::{
    Branch, Builder, Context, Control, Flow, GoalUpdateRole, Input, Kind, Node, NodeState,
    NodeType, Output, Port, RestoreError, StateReader, StateWriter, TickAborted, TickResult, Value,
    impl_state,
};
use crate::literal::Target;
use crate::nodes::task::Subscription;
use crate::nodes::task::create_stateful_leaf;
use crate::protocol::{
    DynamicMessage, GOAL_UPDATE_TOPIC, GOALS_UPDATE_TOPIC, TopicMode, stored_targets,
};

pub(super) const GOAL: Port =
    Port::new::<Target>("goal", "The goal to monitor.").or("{goal}").may_be_unset();
pub(super) const GOALS: Port =
    Port::new::<Vec<Target>>("goals", "The goals to monitor.").or("{goals}").may_be_unset();

pub(super) const GOAL_UPDATED: NodeType = NodeType::new(
    Kind::Condition,
    "GoalUpdated",
    "Whether the goal has changed since the previous tick, if this node was ticked then too.",
    |node| {
        let ports = GoalPorts::new(node);
        create_stateful_leaf(node, move |(previous, last_tick): &mut (_, _), cx| {
            Ok(ports.has_changed(previous, cx) & !cx.robot.has_missed_tick(last_tick))
        })
    },
)
.with_goal_update_role(GoalUpdateRole::Detector)
.ports(&[GOAL, GOALS]);

pub(super) const GLOBAL_UPDATED_GOAL: NodeType = NodeType::new(
    Kind::Condition,
    "GlobalUpdatedGoal",
    "Whether the goal has changed since this node's last tick. True at its first tick.",
    |node| {
        let ports = GoalPorts::new(node);
        create_stateful_leaf(node, move |previous, cx| Ok(ports.has_changed(previous, cx)))
    },
)
.with_goal_update_role(GoalUpdateRole::Detector)
.ports(&[GOAL, GOALS]);

pub(super) const GOAL_UPDATER: NodeType = NodeType::new(
    Kind::Decorator,
    "GoalUpdater",
    "Outputs its input goal, or else the latest pose received on the topic `goal_update` after \
     it. It does the same for a list, with nav_msgs/Goals on `goals_update`.",
    |node| {
        node.set_flow(Flow::TRANSPARENT);
        let updater = GoalUpdater {
            goal: GoalSource::new(node, "goal", GOAL_UPDATE_TOPIC),
            goals: GoalSource::new(node, "goals", GOALS_UPDATE_TOPIC),
        };
        if updater.goal.is_none() && updater.goals.is_none() {
            node.reject_node("it needs `input_goal` or `input_goals`");
        }
        Node::control(updater)
    },
)
.ports(&[
    Port::new::<Target>("input_goal", "The initial goal.").optional(),
    Port::new::<Target>("output_goal", "The latest goal.").output(),
    Port::new::<Vec<Target>>("input_goals", "The initial goals.").optional().may_be_unset(),
    Port::new::<Vec<Target>>("output_goals", "The latest goals.").output(),
]);

/// The ports `goal` and `goals`.
#[derive(Clone)]
struct GoalPorts {
    goal: Input<Target>,
    goals: Input<Vec<Target>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct GoalValues {
    #[serde(with = "stored_targets")]
    goal: Option<Target>,
    #[serde(with = "stored_targets")]
    goals: Option<Vec<Target>>,
}

impl GoalPorts {
    fn new(node: &mut Builder) -> Self {
        Self { goal: node.input(GOAL.name), goals: node.input(GOALS.name) }
    }

    /// Returns whether the ports' values differ from `previous`, and stores them there.
    fn has_changed(&self, previous: &mut Option<GoalValues>, cx: &Context) -> bool {
        let current = GoalValues { goal: cx.try_read(&self.goal), goals: cx.try_read(&self.goals) };
        previous.replace(current) != *previous
    }
}

/// Detects changes of the ports `goal` and `goals`.
#[derive(Clone)]
pub(super) struct GoalMonitor {
    ports: GoalPorts,
    previous_goal: Option<GoalValues>,
}

impl GoalMonitor {
    pub(super) fn new(node: &mut Builder) -> Self {
        Self { ports: GoalPorts::new(node), previous_goal: None }
    }

    /// Returns whether either port has changed since the previous call, and true at the first call.
    pub(super) fn has_changed(&mut self, cx: &Context) -> bool {
        self.ports.has_changed(&mut self.previous_goal, cx)
    }
}

impl NodeState for GoalMonitor {
    impl_state!(saved: [previous_goal], unsaved: [ports]);
}

#[derive(Clone)]
struct GoalUpdater {
    goal: Option<GoalSource>,
    goals: Option<GoalSource>,
}

impl Control for GoalUpdater {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        branch.start();
        if let Some(source) = &mut self.goal {
            let pose = source.update(cx)?.and_then(|poses| poses.into_iter().next());
            source.write(pose.map(Value::object), cx);
        }
        if let Some(source) = &mut self.goals {
            let poses = source.update(cx)?;
            source.write(poses.map(Value::object), cx);
        }
        branch.tick(0, cx)
    }

    fn save(&self, state: &mut StateWriter) {
        let Self { goal, goals } = self;
        for (name, source) in [("goal", goal), ("goals", goals)] {
            source.iter().for_each(|source| state.write_unless_default(name, &source.history));
        }
    }

    fn restore(&mut self, state: &mut StateReader) -> Result<(), RestoreError> {
        for (name, source) in [("goal", &mut self.goal), ("goals", &mut self.goals)] {
            if let Some(source) = source {
                source.history = state.read(name)?.unwrap_or_default();
            }
        }
        Ok(())
    }
}

/// One of GoalUpdater's two pairs of ports, with its topic. A single goal is a list of one.
#[derive(Clone)]
struct GoalSource {
    input: Option<Input<Vec<Target>>>,
    output: Option<Output>,
    updates: Subscription,
    history: GoalHistory,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct GoalHistory {
    #[serde(with = "stored_targets")]
    previous_input: Option<Vec<Target>>,
    #[serde(with = "stored_targets")]
    latest_update: Option<Vec<Target>>,
}

impl GoalSource {
    /// Binds the ports that end in `suffix`. Returns `None` if the node has neither, so that no
    /// subscription needs a type that only later distributions have.
    fn new(node: &mut Builder, suffix: &str, (topic, interface): (&str, &str)) -> Option<Self> {
        let input = node.optional_input(&format!("input_{suffix}"));
        let output = node.output(&format!("output_{suffix}"));
        (input.is_some() || output.is_some()).then(|| Self {
            input,
            output,
            updates: Subscription::new(node, topic, interface, TopicMode::In),
            history: GoalHistory::default(),
        })
    }

    /// Returns the latest update since the input changed, or else the input.
    fn update(&mut self, cx: &mut Context) -> Result<Option<Vec<Target>>, TickAborted> {
        let input = read_optional_if_set(cx, &self.input);
        let input = input.map_err(|failure| cx.abort_tick(failure.message))?;
        let update = self.updates.take_new_message(cx).and_then(|message| {
            let list = || DynamicMessage::extract_poses(message.get("goals")?);
            message.pose("").map(|pose| vec![pose]).or_else(list)
        });
        let previous_input = std::mem::replace(&mut self.history.previous_input, input.clone());
        let is_replaced = previous_input.is_some() && previous_input != input;
        self.history.latest_update = update
            .or(self.history.latest_update.take())
            .filter(|poses| !is_replaced && !poses.is_empty());
        // This is repeated, because TF may not cover the stamp of an update when it arrives.
        if let Some(poses) = &mut self.history.latest_update {
            cx.robot.frames.transform_all_to_global(poses);
        }
        Ok(self.history.latest_update.clone().or(input))
    }

    fn write(&self, value: Option<Value>, cx: &mut Context) {
        if let Some((output, value)) = self.output.zip(value) {
            output.write(value, cx);
        }
    }
}
