//! The directory of a robot's files.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::ros::middleware::domain_id;

/// Returns `$ROS_HOME/navtree/KIND/DOMAIN.NAMESPACE`, which is distinct for each robot on a
/// machine.
pub(super) fn find_directory(kind: &str, namespace: &str) -> Result<PathBuf> {
    let robot = format!("{}{}", domain_id()?, namespace.replace('/', ".").trim_end_matches('.'));
    Ok(find_root_directory()?.join(kind).join(robot))
}

/// Returns `$ROS_HOME/navtree`.
pub(super) fn find_root_directory() -> Result<PathBuf> {
    let home = env::var_os("ROS_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".ros")));
    Ok(home.context("cannot find the home directory; set ROS_HOME")?.join("navtree"))
}
