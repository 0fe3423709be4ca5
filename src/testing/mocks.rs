//! The key `mocks`: results that replace those of a node.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::engine::{ScriptedResult, Status, Value};
use crate::failure::{Failure, Reason};
use crate::literal::TextOr;
use crate::nodes::declared::convert_field;
use crate::protocol::DynamicMessage;
use crate::sim::deserialize::{deserialize_duration, deserialize_name, deserialize_some};

/// One result of a mock.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "keys like `result` and `takes`")]
pub(super) struct MockKeys {
    #[serde(deserialize_with = "deserialize_name")]
    result: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    reason: Option<String>,
    #[serde(deserialize_with = "deserialize_some")]
    code: Option<u16>,
    #[serde(deserialize_with = "deserialize_name")]
    message: Option<String>,
    outputs: BTreeMap<String, DynamicMessage>,
    #[serde(deserialize_with = "deserialize_duration")]
    takes: Duration,
    #[serde(deserialize_with = "deserialize_duration")]
    from: Duration,
}

/// Validates the successive results of one mock. A string is short for its `result`.
pub(super) fn convert_mock(results: &[TextOr<MockKeys>]) -> Result<Vec<ScriptedResult>, String> {
    let results = results.iter().map(|result| match result {
        TextOr::Text(text) => {
            MockKeys { result: Some(text.clone()), ..Default::default() }.to_result()
        }
        TextOr::Value(keys) => keys.to_result(),
    });
    let results: Vec<_> = results.collect::<Result<_, _>>()?;
    let start_times = results.iter().map(|result| result.start_time);
    if results.first().is_some_and(|first| !first.start_time.is_zero()) {
        Err("the first result has `from`; put the result for the time before it first".into())
    } else if !start_times.filter(|time| !time.is_zero()).is_sorted() {
        Err("the results' `from` times are not in ascending order".into())
    } else {
        Ok(results)
    }
}

impl MockKeys {
    fn to_result(&self) -> Result<ScriptedResult, String> {
        let has_failure = self.reason.is_some() || self.code.is_some() || self.message.is_some();
        let status = match &self.result {
            Some(name) => ([Status::Success, Status::Failure, Status::Running].into_iter())
                .find(|status| status.name().eq_ignore_ascii_case(name))
                .ok_or_else(|| format!("the result `{name}` is not success, failure or running"))?,
            None => Status::of(!has_failure),
        };
        if has_failure && status != Status::Failure {
            return Err("`reason`, `code` and `message` apply only to the result `failure`".into());
        } else if status == Status::Running && !self.takes.is_zero() {
            return Err(
                "`takes` does not apply to the result `running`, which lasts until a halt".into()
            );
        }
        let failure = Failure {
            reason: self.reason.as_deref().map_or(Ok(Reason::Aborted), str::parse)?,
            code: self.code.unwrap_or_default(),
            message: self.message.clone().unwrap_or_default(),
        };
        let outputs = self.outputs.iter().map(|(port, value)| {
            let value = convert_output(value.json());
            Ok((port.clone(), value.ok_or_else(|| format!("the output `{port}` has no value"))?))
        });
        Ok(ScriptedResult {
            status,
            failure: has_failure.then_some(failure),
            outputs: outputs.collect::<Result<_, String>>()?,
            duration: self.takes,
            start_time: self.from,
        })
    }
}

/// Converts `value` as a declared leaf converts a field. A list of strings becomes a port's literal.
fn convert_output(value: &Json) -> Option<Value> {
    let strings = value.as_array().and_then(|items| items.iter().map(Json::as_str).collect());
    match strings {
        Some::<Vec<_>>(items) if items.iter().any(|item| item.contains(';')) => {
            Some(Value::String(items.join("|").into()))
        }
        _ => convert_field(value),
    }
}
