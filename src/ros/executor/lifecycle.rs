//! The services of a managed node, and the bond that Nav2's lifecycle manager requires.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::events::{ExecutorEvent, LifecycleQuery};
use crate::dispatch::control::{LifecycleState, TRANSITIONS, Transition, TransitionSelector};
use crate::protocol::{DynamicMessage, Stamp};
use crate::ros::middleware::convert::to_header;
use crate::ros::middleware::{Arguments, EventLoop, Field, Publisher, Qos};
use crate::settings::Settings;
use crate::time::SteadyTime;

/// The period and the timeout are the values that Nav2 uses.
const BOND_PERIOD: Duration = Duration::from_millis(100);
const BOND_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) struct Lifecycle {
    events: Publisher,
    /// `None` with `autostart`, since such a node has no lifecycle manager.
    bond: Option<Bond>,
}

struct Bond {
    publisher: Publisher,
    node_name: String,
    /// Generated again at each activation.
    instance_id: Uuid,
    next_heartbeat: SteadyTime,
}

impl Lifecycle {
    pub(super) fn new(
        event_loop: &mut EventLoop<ExecutorEvent>,
        arguments: &Arguments,
        settings: &Settings,
    ) -> Result<Self> {
        let mut publisher = |topic, interface| {
            event_loop.create_publisher(&arguments.resolve(topic)?, interface, Qos::DEFAULT)
        };
        let bond =
            (!settings.autostart).then(|| publisher("bond", "bond/msg/Status")).transpose()?;
        Ok(Self {
            events: publisher("~/transition_event", "lifecycle_msgs/msg/TransitionEvent")?,
            bond: bond.map(|publisher| Bond {
                publisher,
                node_name: arguments.node_name.clone(),
                instance_id: Uuid::nil(),
                next_heartbeat: SteadyTime::NEVER,
            }),
        })
    }

    /// Publishes the bond's heartbeat while the node is active, and breaks the bond afterwards.
    /// Returns when the next heartbeat is due.
    pub(super) fn update_bond(
        &mut self,
        now: SteadyTime,
        stamp: Stamp,
        lifecycle_state: LifecycleState,
    ) -> SteadyTime {
        let Some(bond) = &mut self.bond else { return SteadyTime::NEVER };
        let is_active =
            matches!(lifecycle_state, LifecycleState::Active | LifecycleState::Deactivating);
        if is_active && bond.next_heartbeat == SteadyTime::NEVER {
            (bond.instance_id, bond.next_heartbeat) = (Uuid::new_v4(), now);
        }
        if now >= bond.next_heartbeat {
            _ = bond.publisher.publish_json(&json!({
                "header": to_header("", stamp),
                "id": bond.node_name,
                "instance_id": bond.instance_id.to_string(),
                "active": is_active,
                "heartbeat_timeout": BOND_TIMEOUT.as_secs_f64(),
                "heartbeat_period": BOND_PERIOD.as_secs_f64(),
            }));
            bond.next_heartbeat =
                if is_active { now.next_multiple_of(BOND_PERIOD) } else { SteadyTime::NEVER };
        }
        bond.next_heartbeat
    }

    /// Publishes the two events of a completed transition: into its intermediate state, and out of it.
    pub(super) fn publish_transition(&self, transition: Transition, stamp: Stamp) {
        let (state_id, state_label, success_id) = match transition.label {
            "configure" => (10, "configuring", 10),
            "cleanup" => (11, "cleaningup", 20),
            "activate" => (13, "activating", 30),
            "deactivate" => (14, "deactivating", 40),
            _ => (12, "shuttingdown", 50),
        };
        let (mut start, mut end) = (to_description(transition), to_description(transition));
        start["goal_state"] = json!({"id": state_id, "label": state_label});
        end["start_state"] = start["goal_state"].clone();
        end["transition"] = json!({"id": success_id, "label": "transition_success"});
        for mut event in [start, end] {
            // The field's name and type depend on the distribution.
            (event["timestamp"], event["stamp"]) =
                ((stamp.as_nanos() as u64).into(), DynamicMessage::encode_duration(stamp));
            _ = self.events.publish_json(&event);
        }
    }
}

pub(super) fn create_query_services(
    event_loop: &mut EventLoop<ExecutorEvent>,
    arguments: &Arguments,
) -> Result<()> {
    let services = [
        ("~/get_state", "GetState", LifecycleQuery::State),
        ("~/get_available_states", "GetAvailableStates", LifecycleQuery::AvailableStates),
        (
            "~/get_available_transitions",
            "GetAvailableTransitions",
            LifecycleQuery::AvailableTransitions,
        ),
        ("~/get_transition_graph", "GetAvailableTransitions", LifecycleQuery::TransitionGraph),
    ];
    services.into_iter().try_for_each(|(name, type_name, query)| {
        let (name, interface) =
            (arguments.resolve_service(name)?, format!("lifecycle_msgs/srv/{type_name}"));
        event_loop.create_service(&name, &interface, move |_, responder| {
            Some(ExecutorEvent::LifecycleQuery(query, responder))
        })
    })
}

impl LifecycleQuery {
    /// Returns the response of a node that is in `state`.
    pub(super) fn create_response(self, state: LifecycleState) -> Json {
        use LifecycleState::{Active, Finalized, Inactive, Unconfigured};
        let list_transitions = |from: Option<LifecycleState>| {
            let selected = TRANSITIONS
                .into_iter()
                .filter(|transition| from.is_none_or(|from| transition.from == from));
            json!({"available_transitions": Json::from_iter(selected.map(to_description))})
        };
        match self {
            Self::State => json!({"current_state": to_state(state)}),
            Self::AvailableStates => {
                json!({"available_states": ([Unconfigured, Inactive, Active, Finalized].map(to_state))})
            }
            Self::AvailableTransitions => list_transitions(Some(state)),
            Self::TransitionGraph => list_transitions(None),
        }
    }
}

pub(super) fn read_selector(transition: Field) -> TransitionSelector {
    match transition.get("label").string() {
        label if label.is_empty() => TransitionSelector::Id(transition.get("id").integer()),
        label => TransitionSelector::Label(label.into()),
    }
}

fn to_state(state: LifecycleState) -> Json {
    json!({"id": state as u8, "label": state.label()})
}

fn to_description(Transition { id, label, from, to }: Transition) -> Json {
    json!({"transition": {"id": id, "label": label}, "start_state": to_state(from), "goal_state": to_state(to)})
}
