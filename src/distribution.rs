//! Nav2's distributions, and every difference between them that navtree follows.
//!
//! Other modules call a method here instead of comparing distributions. A mission's distribution is
//! the parameter `nav2_distribution`, so a recording stores it.

use std::fmt;
use std::fs;
use std::path::PathBuf;

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::syntax::find_package_share;

/// A release series of Nav2, by the name of its ROS distribution. Later ones compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distribution {
    /// Nav2 1.1.
    Humble,
    /// Nav2 1.2 and 1.3. It applies if no Nav2 is installed, and to a recording that names none.
    #[default]
    Jazzy,
    /// Nav2 1.4.
    Kilted,
    /// Nav2 1.5 and later.
    Lyrical,
}

/// The differences.
impl Distribution {
    /// Returns the default of RoundRobin's `wrap_around`.
    pub fn round_robin_wraps_around(self) -> bool {
        self < Self::Lyrical
    }

    /// Returns the default of IsPathValid's `max_cost`, if it is not that of the service.
    pub fn is_path_valid_max_cost(self) -> Option<u8> {
        (self == Self::Kilted).then_some(253)
    }

    /// Returns whether the result of NavigateThroughPoses lists the status of each waypoint.
    pub fn has_waypoint_statuses(self) -> bool {
        self >= Self::Kilted
    }
}

impl Distribution {
    /// Every distribution, oldest first.
    pub const ALL: [Self; 4] = [Self::Humble, Self::Jazzy, Self::Kilted, Self::Lyrical];

    /// Returns the distribution of the `nav2_msgs` in the ament index, or the default if there is
    /// none.
    pub fn detect() -> Self {
        Self::detect_with(find_package_share)
    }

    /// Returns the distribution of the `nav2_msgs` whose share directory `find_share` returns, or
    /// the default if there is none.
    pub fn detect_with(find_share: impl Fn(&str) -> Option<PathBuf>) -> Self {
        find_share("nav2_msgs")
            .and_then(|share| fs::read_to_string(share.join("package.xml")).ok())
            .and_then(|manifest| Self::from_manifest(&manifest))
            .unwrap_or_default()
    }

    /// Returns the distribution whose [`name`](Self::name) is `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|distribution| distribution.name() == name)
    }

    /// Returns the name in lower case, as in `ROS_DISTRO`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Humble => "humble",
            Self::Jazzy => "jazzy",
            Self::Kilted => "kilted",
            Self::Lyrical => "lyrical",
        }
    }

    /// Reads the `<version>` of a `package.xml`.
    fn from_manifest(manifest: &str) -> Option<Self> {
        let mut reader = Reader::from_str(manifest);
        loop {
            match reader.read_event().ok()? {
                Event::Start(tag) if tag.name().as_ref() == "version" => {
                    let span = reader.read_to_end(tag.name()).ok()?;
                    let version = manifest.get(span.start as usize..span.end as usize)?;
                    return Self::from_version(version.trim());
                }
                Event::Eof => return None,
                _ => {}
            }
        }
    }

    fn from_version(version: &str) -> Option<Self> {
        let mut parts = version.split('.').map(|part| part.parse::<u32>().ok());
        match (parts.next()??, parts.next()??) {
            (0, _) => None,
            (1, ..=1) => Some(Self::Humble),
            (1, 2 | 3) => Some(Self::Jazzy),
            (1, 4) => Some(Self::Kilted),
            _ => Some(Self::Lyrical),
        }
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::Distribution::{self, Humble, Jazzy, Kilted, Lyrical};

    #[test]
    fn the_version_in_the_manifest_selects_the_distribution() {
        for (version, expected) in [
            ("1.1.20", Some(Humble)),
            ("1.2.9", Some(Jazzy)),
            (" 1.3.14\n", Some(Jazzy)),
            ("1.4.2", Some(Kilted)),
            ("1.5.4", Some(Lyrical)),
            ("1.10.0", Some(Lyrical)),
            ("2.0.0", Some(Lyrical)),
            ("0.0.0", None),
            ("", None),
        ] {
            let manifest = format!(
                "<?xml version=\"1.0\"?><package><!-- <version>1.1.0</version> -->\
                 <version>{version}</version></package>"
            );
            assert_eq!(Distribution::from_manifest(&manifest), expected, "{version}");
        }
        assert_eq!(Distribution::from_manifest("<package>"), None);
    }
}
