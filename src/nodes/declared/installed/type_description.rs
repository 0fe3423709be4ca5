//! Reads the type description (REP 2011) that rosidl installs as JSON beside each `.idl` file. It
//! includes every nested type.

use serde::Deserialize;

use crate::nodes::declared::interface_types::InterfaceType;
use crate::protocol::FieldType;

/// rosidl adds this member to a message that has none.
const PLACEHOLDER_MEMBER: &str = "structure_needs_at_least_one_member";
/// `type_description_interfaces/FieldType` has four blocks of this many ids: single values, arrays,
/// bounded sequences and unbounded sequences.
const TYPE_ID_BLOCK_LENGTH: u8 = 48;
/// No valid type contains itself, so only a corrupt file reaches this.
const MAX_NESTING_DEPTH: usize = 64;

#[derive(Deserialize)]
struct DescriptionFile {
    type_description_msg: TypeDescription,
}

#[derive(Deserialize)]
struct TypeDescription {
    type_description: MessageDescription,
    referenced_type_descriptions: Vec<MessageDescription>,
}

#[derive(Deserialize)]
struct MessageDescription {
    type_name: String,
    fields: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    #[serde(rename = "type")]
    member_type: MemberType,
}

#[derive(Deserialize)]
struct MemberType {
    type_id: u8,
    capacity: usize,
    string_capacity: usize,
    nested_type_name: String,
}

/// Returns the message types of `interface` from `text`, the content of its description file.
pub(super) fn parse_type_description(text: &str, interface: &str) -> Result<InterfaceType, String> {
    let file: DescriptionFile = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let convert =
        |suffix| file.type_description_msg.convert_message(&format!("{interface}{suffix}"), 0);
    let (sent, received, feedback) = match interface.split('/').nth(1) {
        Some("action") => ("_Goal", "_Result", Some("_Feedback")),
        Some("srv") => ("_Request", "_Response", None),
        _ => ("", "", None),
    };
    Ok(InterfaceType {
        sent: convert(sent)?,
        received: convert(received)?,
        feedback: feedback.map(convert).transpose()?,
    })
}

impl TypeDescription {
    fn convert_message(&self, type_name: &str, depth: usize) -> Result<FieldType, String> {
        if depth > MAX_NESTING_DEPTH {
            return Err(format!("`{type_name}` is nested over {MAX_NESTING_DEPTH} levels deep"));
        }
        let message = std::iter::once(&self.type_description)
            .chain(&self.referenced_type_descriptions)
            .find(|message| message.type_name == type_name)
            .ok_or_else(|| format!("it does not describe `{type_name}`"))?;
        let members = message.fields.iter().filter(|member| member.name != PLACEHOLDER_MEMBER);
        let members = members.map(|Member { name, member_type }| {
            Ok((name.clone(), self.convert_member(member_type, depth)?))
        });
        members.collect::<Result<_, _>>().map(FieldType::Message)
    }

    fn convert_member(&self, member: &MemberType, depth: usize) -> Result<FieldType, String> {
        let signed = |bits: u32| FieldType::Integer {
            min: i64::MIN >> (64 - bits),
            max: u64::MAX >> (65 - bits),
        };
        let unsigned = |bits: u32| FieldType::Integer { min: 0, max: u64::MAX >> (64 - bits) };
        let max_length = Some(member.string_capacity).filter(|&capacity| capacity > 0);
        let item = match member.type_id % TYPE_ID_BLOCK_LENGTH {
            1 => self.convert_message(&member.nested_type_name, depth + 1)?,
            2 => signed(8),
            // uint8, char and byte
            3 | 13 | 16 => unsigned(8),
            4 => signed(16),
            // uint16 and wchar
            5 | 14 => unsigned(16),
            6 => signed(32),
            7 => unsigned(32),
            8 => signed(64),
            9 => unsigned(64),
            10 => FieldType::Float32,
            // double and long double
            11 | 12 => FieldType::Float64,
            15 => FieldType::Boolean,
            17 | 19 | 21 => FieldType::Text { max_length },
            18 | 20 | 22 => FieldType::WideText { max_length },
            _ => FieldType::Unknown,
        };
        let (min_length, max_length) = match member.type_id / TYPE_ID_BLOCK_LENGTH {
            0 => return Ok(item),
            1 => (member.capacity, Some(member.capacity)),
            2 => (0, Some(member.capacity)),
            _ => (0, None),
        };
        Ok(FieldType::List { item: item.into(), min_length, max_length })
    }
}
