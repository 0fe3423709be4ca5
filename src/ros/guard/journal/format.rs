//! Version 1 of the journal format: text in slots of one disk sector. The first slot contains the
//! header, and each other slot contains one goal or is blank.

use std::fmt;

use crate::protocol::{GoalId, MotionRole};

pub(super) const HEADER: &str = "navtree journal 1";
pub(super) const SLOT_SIZE: usize = 512;
const ROLE_NAMES: [(MotionRole, &str); 5] = [
    (MotionRole::NavigatorClient, "errand"),
    (MotionRole::NonMotion, "aside"),
    (MotionRole::Navigator, "navigator"),
    (MotionRole::Velocity, "drive"),
    (MotionRole::Wait, "wait"),
];

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) id: GoalId,
    pub(super) role: MotionRole,
    /// The action's resolved name.
    pub(super) action: String,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role =
            ROLE_NAMES.iter().find(|(role, _)| *role == self.role).map_or("", |(_, name)| name);
        let fields = format!("{} {role} {}", self.id, self.action);
        write!(f, "{:08x} {fields}", crc32fast::hash(fields.as_bytes()))
    }
}

/// Returns the intact entries, regardless of the header. A torn slot is skipped: its goal had
/// either not been sent yet or already terminated.
pub(super) fn parse_entries(bytes: &[u8]) -> impl Iterator<Item = Entry> {
    bytes.chunks(SLOT_SIZE).filter_map(parse_entry)
}

/// Parses one slot. Damage to the padding does not invalidate the entry.
fn parse_entry(slot: &[u8]) -> Option<Entry> {
    let slot = String::from_utf8_lossy(slot);
    let mut tokens = slot.split_ascii_whitespace();
    let checksum = u32::from_str_radix(tokens.next()?, 16).ok()?;
    let [id, role, action] = [tokens.next()?, tokens.next()?, tokens.next()?];
    if checksum != crc32fast::hash(format!("{id} {role} {action}").as_bytes()) {
        return None;
    }
    let role = ROLE_NAMES.iter().find(|(_, name)| *name == role)?.0;
    Some(Entry { id: GoalId(id.parse().ok()?), role, action: action.into() })
}

/// Returns the version in the header, if it is above 1 and not the result of damage.
///
/// The header has no checksum, and one flipped bit turns its 1 into 3, 5, 9 or 10. Such a header
/// counts as damaged if each slot after it is valid in version 1.
pub(super) fn find_later_version(bytes: &[u8]) -> Option<u32> {
    let (header, body) = bytes.split_at(SLOT_SIZE.min(bytes.len()));
    let first_line = header.split(|&byte| byte == b'\n').next()?;
    let version = str::from_utf8(first_line).ok()?.strip_prefix("navtree journal ")?;
    let version = version.split(' ').next()?.parse().ok().filter(|version| *version > 1)?;
    let flipped_bit_count: u32 =
        header.iter().zip(pad_to_slot(HEADER).bytes()).map(|(a, b)| (a ^ b).count_ones()).sum();
    let is_valid = |slot: &[u8]| slot.trim_ascii().is_empty() || parse_entry(slot).is_some();
    let is_damaged =
        flipped_bit_count == 1 && !body.is_empty() && body.chunks(SLOT_SIZE).all(is_valid);
    (!is_damaged).then_some(version)
}

pub(super) fn pad_to_slot(line: &str) -> String {
    format!("{line:width$}\n", width = SLOT_SIZE - 1)
}
