//! Switch2 to Switch6, which select a child by a value.

use std::cell::LazyCell;
use std::sync::Arc;

use crate::engine::{
    Branch, Builder, Context, Control, Flow, Kind, Node, NodeType, Port, Slot, Status, TickResult,
    Value, impl_state, is_nearly_equal, parse_decimal,
};

pub(crate) const SWITCH_2: NodeType = switch_type::<2>("Switch2");
pub(crate) const SWITCH_3: NodeType = switch_type::<3>("Switch3");
pub(crate) const SWITCH_4: NodeType = switch_type::<4>("Switch4");
pub(crate) const SWITCH_5: NodeType = switch_type::<5>("Switch5");
pub(crate) const SWITCH_6: NodeType = switch_type::<6>("Switch6");

const PORTS: &[Port] = &[
    case_port("variable", "The value to compare, as a string or as a number."),
    case_port("case_1", "The value that selects child 1."),
    case_port("case_2", "The value that selects child 2."),
    case_port("case_3", "The value that selects child 3."),
    case_port("case_4", "The value that selects child 4."),
    case_port("case_5", "The value that selects child 5."),
    case_port("case_6", "The value that selects child 6."),
];

const fn case_port(name: &'static str, help: &'static str) -> Port {
    Port::new::<Arc<str>>(name, help).optional().accepting_blank().may_be_unset()
}

const fn switch_type<const CASE_COUNT: usize>(name: &'static str) -> NodeType {
    let help = "Runs the child whose case equals `variable`, or else the last child. It selects \
                again on every tick.";
    NodeType::new(Kind::Control, name, help, |node| build(node, CASE_COUNT))
        .ports(PORTS.split_at(CASE_COUNT + 1).0)
        .children(CASE_COUNT + 1, CASE_COUNT + 1)
}

fn build(node: &mut Builder, case_count: usize) -> Node {
    node.set_flow(Flow::Switch);
    let variable = SwitchOperand::new(node, "variable");
    if let SwitchOperand::Literal(text, None) = &variable
        && !text.is_empty()
    {
        let message =
            format!("the Switch compares the literal string `{text}`, not the value of a key");
        node.warn("forgotten-braces", "variable", message, format!("write `{{{text}}}`"));
    }
    let cases =
        PORTS[1..=case_count].iter().map(|port| SwitchOperand::new(node, port.name)).collect();
    Node::control(Switch { variable, cases, running_index: None })
}

/// The variable or one case.
#[derive(Clone)]
enum SwitchOperand {
    Omitted,
    /// A string, and the number that it spells.
    Literal(Arc<str>, Option<f64>),
    Entry(Slot),
}

impl SwitchOperand {
    fn new(node: &mut Builder, port: &str) -> Self {
        let Some(input) = node.optional_input::<Arc<str>>(port) else { return Self::Omitted };
        match input.constant() {
            Some(text) => Self::Literal(text.clone(), parse_decimal(text)),
            None => input.slot().map_or(Self::Omitted, Self::Entry),
        }
    }

    #[inline]
    fn read_string<'a>(&'a self, cx: &'a Context) -> Option<&'a str> {
        match self {
            Self::Literal(text, _) => Some(text),
            Self::Entry(slot) if let Value::String(text) = cx.blackboard.get(*slot)? => Some(text),
            _ => None,
        }
    }

    #[inline]
    fn read_number(&self, cx: &Context) -> Option<f64> {
        match *self {
            Self::Omitted => None,
            Self::Literal(_, number) => number,
            Self::Entry(slot) => match cx.blackboard.get(slot)? {
                Value::String(text) => parse_decimal(text),
                // BehaviorTree.CPP compares a float as it prints it, with six decimals.
                Value::Float(float) => Some((float * 1e6).round() / 1e6),
                other => other.as_number(),
            },
        }
    }
}

#[derive(Clone)]
struct Switch {
    variable: SwitchOperand,
    cases: Box<[SwitchOperand]>,
    running_index: Option<usize>,
}

impl Switch {
    fn find_matching_case(&self, cx: &Context) -> Option<usize> {
        let text = self.variable.read_string(cx);
        // Parsed only if a case is a number.
        let number = LazyCell::new(|| self.variable.read_number(cx));
        self.cases.iter().position(|case| {
            text.is_some() && case.read_string(cx) == text
                || (case.read_number(cx))
                    .is_some_and(|case| number.is_some_and(|number| is_nearly_equal(case, number)))
        })
    }
}

impl Control for Switch {
    fn tick(&mut self, branch: &mut Branch, cx: &mut Context) -> TickResult {
        let selected_index = self.find_matching_case(cx).unwrap_or(self.cases.len());
        if let Some(other) =
            self.running_index.filter(|&running_index| running_index != selected_index)
        {
            branch.reset(other, cx);
        }
        let status = branch.tick(selected_index, cx)?;
        self.running_index = (status == Status::Running).then_some(selected_index);
        if status.is_finished() {
            branch.reset_all(cx);
        }
        Ok(status)
    }

    fn halt(&mut self, _: &mut Branch, _: &mut Context) {
        self.running_index = None;
    }

    impl_state!(
        saved: [running_index],
        unsaved: [variable, cases],
        is_valid: |node, state| state.has_child(node.running_index),
    );
}
