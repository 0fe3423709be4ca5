//! Package lookup in the ament index.

use std::env;
use std::path::PathBuf;

/// Returns the share directory of `package` in the first prefix of `AMENT_PREFIX_PATH` whose ament
/// index lists it.
pub fn find_package_share(package: &str) -> Option<PathBuf> {
    let prefixes = env::var_os("AMENT_PREFIX_PATH").unwrap_or_default();
    env::split_paths(&prefixes)
        .map(|prefix| prefix.join("share"))
        .find(|share| share.join("ament_index/resource_index/packages").join(package).is_file())
        .map(|share| share.join(package))
}
