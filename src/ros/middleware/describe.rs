//! Describes an interface by introspection, for distributions that install no type descriptions.

use anyhow::Result;

use super::message::Shape;
use super::types::MessageType;
use crate::protocol::FieldType;

/// Returns the types of the sent message, the received one and, for an action, the feedback.
pub(in crate::ros) fn describe_interface(
    interface: &str,
) -> Result<(FieldType, FieldType, Option<FieldType>)> {
    let describe_part = |suffix: &str| {
        MessageType::load(&format!("{interface}{suffix}")).map(|part| Shape::from(part).describe())
    };
    Ok(match interface.split('/').nth(1) {
        Some("action") => {
            (describe_part("_Goal")?, describe_part("_Result")?, Some(describe_part("_Feedback")?))
        }
        Some("srv") => (describe_part("_Request")?, describe_part("_Response")?, None),
        _ => (describe_part("")?, describe_part("")?, None),
    })
}
