//! A request for a mission, as a client writes it in JSON.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::Rejection;
use crate::literal::Target;
use crate::suggest::format_suggestion;

/// The maximum size of a request.
pub const MAX_REQUEST_BYTES: usize = 64 << 10;
const MAX_ID_BYTES: usize = 128;
const KEYS: [&str; 4] = ["id", "tree", "inputs", "priority"];

/// A request for a mission.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Submission {
    /// Empty if the request has no valid id.
    pub id: String,
    /// The name of a tree in `tree_folders`. Empty is `tree_file`.
    pub tree: String,
    /// The inputs, as the literals that a tree file would have.
    pub inputs: BTreeMap<String, String>,
    /// A higher priority runs first.
    pub priority: i32,
    /// Set if the request is malformed. The other fields then hold what could be read.
    pub error: Option<Rejection>,
}

impl Submission {
    /// Parses a message of `~/submit`.
    pub fn parse(text: &str) -> Self {
        match parse_object(text) {
            Ok(fields) => Self::from_fields(&fields),
            Err(message) => Self::from_error(read_id(text).unwrap_or_default(), message),
        }
    }

    /// Parses an ExecuteTree goal, whose `payload` is empty, a request, or only the inputs.
    pub fn parse_payload(target_tree: &str, payload: &str, default_id: String) -> Self {
        let mut fields = match parse_object(payload) {
            Ok(fields) => fields,
            Err(_) if payload.trim().is_empty() => Map::new(),
            Err(message) => return Self::from_error(default_id, message),
        };
        let is_request = fields.get("inputs").is_some_and(Json::is_object)
            || fields.keys().all(|key| KEYS.contains(&key.as_str()));
        if !is_request {
            fields = Map::from_iter([("inputs".into(), fields.into())]);
        }
        fields.entry("id").or_insert(default_id.clone().into());
        fields.entry("tree").or_insert(target_tree.into());
        let (submission, target_tree) = (Self::from_fields(&fields), target_tree.trim());
        match submission.error {
            Some(_) if submission.id.is_empty() => Self { id: default_id, ..submission },
            None if !target_tree.is_empty() && submission.tree != target_tree => Self::from_error(
                submission.id,
                format!("`tree` is `{}`, but `target_tree` is `{target_tree}`", submission.tree),
            ),
            _ => submission,
        }
    }

    /// Reads the keys of a request.
    pub fn from_fields(fields: &Map<String, Json>) -> Self {
        let mut submission = Self::default();
        let error = submission.read_fields(fields).err();
        Self { error: error.map(|message| Rejection::new("bad_request", message)), ..submission }
    }

    fn from_error(id: String, message: String) -> Self {
        Self { id, error: Some(Rejection::new("bad_request", message)), ..Self::default() }
    }

    fn read_fields(&mut self, fields: &Map<String, Json>) -> Result<(), String> {
        let get = |key| fields.get(key).filter(|value| !value.is_null());
        let id = get("id").map(parse_id).transpose()?;
        self.id = id.clone().unwrap_or_default();
        if let Some(key) = fields.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let suggestion = format_suggestion(key, KEYS);
            return Err(format!(
                "unknown key `{key}`, expected id, tree, inputs or priority{suggestion}"
            ));
        }
        id.ok_or("the request has no `id`")?;
        if let Some(tree) = get("tree") {
            let name =
                tree.as_str().ok_or_else(|| format!("`tree` is {tree}, expected a string"))?;
            self.tree = name.trim().into();
        }
        if let Some(priority) = get("priority") {
            let number = priority.as_f64().filter(|number| f64::from(*number as i32) == *number);
            let error = || format!("`priority` is {priority}, expected a 32-bit integer");
            self.priority = number.ok_or_else(error)? as i32;
        }
        let Some(inputs) = get("inputs") else { return Ok(()) };
        let error = || format!("`inputs` is {inputs}, expected an object");
        for (key, value) in inputs.as_object().ok_or_else(error)? {
            let literal =
                format_literal(value).map_err(|error| format!("the input `{key}`: {error}"));
            self.inputs.insert(key.clone(), literal?);
        }
        Ok(())
    }
}

fn parse_object(text: &str) -> Result<Map<String, Json>, String> {
    if text.len() > MAX_REQUEST_BYTES {
        let size = text.len();
        return Err(format!("the request has {size} bytes, expected at most {MAX_REQUEST_BYTES}"));
    }
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("the request is not a JSON object: {error}"))
}

/// Reads only the id of a request that is too large to keep.
fn read_id(text: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct IdOnly {
        id: String,
    }
    parse_id(&serde_json::from_str::<IdOnly>(text).ok()?.id.into()).ok()
}

fn parse_id(value: &Json) -> Result<String, String> {
    let id = match value {
        Json::String(text) => text.trim().to_owned(),
        Json::Number(number) if !number.is_f64() => number.to_string(),
        _ => String::new(),
    };
    match is_valid_id(&id) {
        true => Ok(id),
        false => Err(format!(
            "`id` is {value}, expected a string of 1 to {MAX_ID_BYTES} bytes with no control characters"
        )),
    }
}

/// Returns whether a mission can have `id`.
pub fn is_valid_id(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control)
}

/// Formats `value` as a port's literal. An object is a pose. The items of a list are joined by `;`,
/// or by `|` if one has fields of its own.
fn format_literal(value: &Json) -> Result<String, String> {
    Ok(match value {
        Json::Null => return Err("null is not a value".into()),
        Json::Bool(_) | Json::Number(_) => value.to_string(),
        Json::String(text) => text.clone(),
        Json::Array(items) => {
            let items: Vec<_> = items.iter().map(format_literal).collect::<Result<_, _>>()?;
            items.join(if items.iter().any(|item| item.contains(';')) { "|" } else { ";" })
        }
        Json::Object(fields) if fields.contains_key("pose") => {
            let pose = Target::parse(&format!("json:{value}"), &Default::default());
            pose.map_err(|error| error.to_string())?.to_string()
        }
        Json::Object(_) => {
            Target::from_json(value.clone()).map_err(|error| error.to_string())?.to_string()
        }
    })
}
