//! Ports whose text has `{key}` placeholders.

use std::fmt::Write;
use std::sync::Arc;

use super::{Builder, PortBinding};
use crate::engine::script::format_value;
use crate::engine::{Context, KeyUsage, Slot, Value};
use crate::failure::{Failure, Reason};
use crate::literal::Target;
use crate::syntax::limits::MAX_STRING_BYTES;

/// A float has at most this many significant decimals.
const MAX_PRECISION: usize = 17;

/// A text in which each `{key}` stands for the value of that entry.
#[derive(Clone, Debug, Default)]
pub(crate) struct Template(Arc<[Segment<Slot>]>);

#[derive(Debug, PartialEq)]
enum Segment<Key> {
    Literal(String),
    /// `precision` is the number of decimals of a number.
    Placeholder {
        key: Key,
        precision: Option<usize>,
    },
}

impl Builder<'_, '_> {
    /// Compiles the template in the port `name`.
    pub(crate) fn template_input(&mut self, name: &str) -> Template {
        let Some(PortBinding { port, text, span, .. }) = self.find_binding(name) else {
            return Template::default();
        };
        let segments = parse_template(text).inspect_err(|error| self.reject_port(name, error));
        let segments = segments.unwrap_or_default().into_iter().map(|segment| match segment {
            Segment::Literal(text) => Segment::Literal(text),
            Segment::Placeholder { key, precision } => {
                let slot = self.emitter.record_access(self.site, key, span, KeyUsage::Port(port));
                Segment::Placeholder { key: slot, precision }
            }
        });
        Template(segments.collect())
    }
}

impl Template {
    /// Returns the text with its placeholders replaced. An entry with no value is replaced by
    /// `unset_text`, or else is a `bad_value` failure.
    pub(crate) fn render(&self, cx: &Context, unset_text: Option<&str>) -> Result<String, Failure> {
        let mut result = String::new();
        for segment in &*self.0 {
            match *segment {
                Segment::Literal(ref text) => result += text,
                Segment::Placeholder { key, precision } => match cx.blackboard.get(key) {
                    Some(value) => append_value(&mut result, value, precision),
                    None => {
                        result += unset_text.ok_or_else(|| {
                            let message = format!("`{}` has no value", cx.blackboard.key(key));
                            Failure::new(Reason::BadValue, message)
                        })?;
                    }
                },
            }
            if result.len() > MAX_STRING_BYTES {
                let message = format!("the text exceeds {} MiB", MAX_STRING_BYTES >> 20);
                return Err(Failure::new(Reason::BadValue, message));
            }
        }
        Ok(result)
    }
}

fn append_value(text: &mut String, value: &Value, precision: Option<usize>) {
    let number = match value {
        Value::String(digits) => Value::parse_number(digits.trim()).and_then(|it| it.as_number()),
        value => value.as_number(),
    };
    match (number.zip(precision), value.downcast::<Target>()) {
        (Some((number, precision)), _) => write!(text, "{number:.precision$}"),
        (None, Some(pose)) => write!(text, "{pose:#}"),
        (None, None) => text.write_str(&format_value(value)),
    }
    .expect("a String accepts every write");
}

/// Splits `text` at its placeholders.
fn parse_template(mut text: &str) -> Result<Vec<Segment<&str>>, String> {
    let (mut segments, mut literal) = (Vec::new(), String::new());
    while let Some(index) = text.find(['{', '}']) {
        let (brace, rest) = (&text[index..=index], &text[index + 1..]);
        literal += &text[..index];
        if let Some(rest) = rest.strip_prefix(brace) {
            literal += brace;
            text = rest;
            continue;
        }
        let Some((placeholder, rest)) = rest.split_once('}').filter(|_| brace == "{") else {
            return Err(format!("a `{brace}` has no partner; write `{brace}{brace}` for a brace"));
        };
        segments.push(Segment::Literal(std::mem::take(&mut literal)));
        segments.push(parse_placeholder(placeholder)?);
        text = rest;
    }
    segments.push(Segment::Literal(literal + text));
    Ok(segments)
}

fn parse_placeholder(placeholder: &str) -> Result<Segment<&str>, String> {
    let (key, format) = placeholder.split_once(':').unzip();
    let key = key.unwrap_or(placeholder).trim();
    let precision = format.map(|format| {
        let precision = format.trim().strip_prefix('.')?.trim_end_matches('f').parse().ok();
        precision.filter(|&precision| precision <= MAX_PRECISION)
    });
    if key.is_empty() || key.contains(['{', '"', ' ']) || precision == Some(None) {
        return Err(format!(
            "`{{{placeholder}}}` is not a placeholder; expected `{{key}}`, `{{key:.2}}` for two \
             decimals, or `{{{{` for a brace"
        ));
    }
    Ok(Segment::Placeholder { key, precision: precision.flatten() })
}
