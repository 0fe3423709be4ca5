//! Finds the definitions of installed ROS interfaces under `AMENT_PREFIX_PATH`, without linking ROS.

mod type_description;

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::interface_types::{InterfaceType, InterfaceTypes};
use crate::protocol::FieldType;
use crate::suggest::format_suggestion;
use type_description::parse_type_description;

/// Below `share`. It has one file per interface package, with lines such as `srv/SetBool.idl`.
const INTERFACE_INDEX: &str = "ament_index/resource_index/rosidl_interfaces";

/// Looks up `interfaces`, each of the form `package/msg/Name`, for
/// [`NodesOrigin::load`](super::NodesOrigin::load). Returns `None` if no ROS is sourced.
pub(crate) fn describe_installed_interfaces(interfaces: Vec<String>) -> Option<InterfaceTypes> {
    let prefixes = env::var_os("AMENT_PREFIX_PATH")?;
    let share_directories: Vec<_> = env::split_paths(&prefixes)
        .map(|prefix| prefix.join("share"))
        .filter(|share| share.join(INTERFACE_INDEX).is_dir())
        .collect();
    if share_directories.is_empty() {
        return None;
    }
    let mut types = InterfaceTypes::default();
    for interface in interfaces {
        types
            .by_name
            .entry(interface)
            .or_insert_with_key(|interface| read_interface(&share_directories, interface));
    }
    Some(types)
}

fn read_interface(share_directories: &[PathBuf], interface: &str) -> Result<InterfaceType, String> {
    let (package, name) = interface.split_once('/').unwrap_or((interface, ""));
    let (share, index) = find_package(share_directories, package)?;
    let names = index.lines().filter_map(|line| line.strip_suffix(".idl"));
    if !names.clone().any(|installed| installed == name) {
        let suggestion = format_suggestion(name, names);
        return Err(format!("the package `{package}` has no `{name}`{suggestion}"));
    }
    let path = share.join(format!("{interface}.json"));
    // Distributions before Iron install no type descriptions.
    if !path.exists() {
        let [sent, received] = [FieldType::Unknown, FieldType::Unknown];
        return Ok(InterfaceType { sent, received, feedback: None });
    }
    fs::read_to_string(&path)
        .map_err(|error| error.to_string())
        .and_then(|text| parse_type_description(&text, interface))
        .map_err(|error| format!("{} is unreadable: {error}", path.display()))
}

/// Returns the first of `share_directories` that has `package`, and the package's index file.
fn find_package<'a>(
    share_directories: &'a [PathBuf],
    package: &str,
) -> Result<(&'a Path, String), String> {
    let read_index = |share: &'a PathBuf| {
        Some((&**share, fs::read_to_string(share.join(INTERFACE_INDEX).join(package)).ok()?))
    };
    share_directories.iter().find_map(read_index).ok_or_else(|| {
        let indexes = share_directories.iter().map(|share| share.join(INTERFACE_INDEX));
        let entries = indexes.flat_map(fs::read_dir).flatten().flatten();
        let packages: Vec<_> = entries.flat_map(|entry| entry.file_name().into_string()).collect();
        let suggestion = format_suggestion(package, packages.iter().map(String::as_str));
        format!("the package `{package}` is not under AMENT_PREFIX_PATH{suggestion}")
    })
}
