//! The places file: names for poses and routes.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::json::{self, strip_json_prefix};
use super::rviz_waypoint::RvizWaypoint;
use super::target::split_fields;
use super::{NamedEntries, Target, TargetError, YamlError, parse_number, parse_yaml, read_text};
use crate::suggest::format_suggestion;

/// The top-level key of a file from RViz's Nav2 panel, and the name of the route that it defines.
const RVIZ_ROUTE: &str = "waypoints";

/// Named poses and routes. Names are case-insensitive.
#[derive(Clone, Debug, Default)]
pub struct Places {
    text: Arc<str>,
    poses: BTreeMap<String, Target>,
    routes: BTreeMap<String, Vec<Target>>,
}

impl PartialEq for Places {
    fn eq(&self, other: &Self) -> bool {
        self.poses == other.poses && self.routes == other.routes
    }
}

/// An error from loading a places file.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct PlacesError(#[from] YamlError);

impl Places {
    /// Reads a places file.
    pub fn load(path: &Path) -> Result<Self, PlacesError> {
        Self::parse(&read_text(path)?, &path.to_string_lossy())
    }

    /// Parses the contents of a places file. `name` is the file name for error messages.
    pub fn parse(text: &str, name: &str) -> Result<Self, PlacesError> {
        #[derive(Deserialize)]
        #[serde(
            deny_unknown_fields,
            expecting = "a file that starts with `places:`, `routes:` or `waypoints:`"
        )]
        struct File {
            #[serde(default)]
            places: NamedEntries<Target>,
            #[serde(default)]
            routes: NamedEntries<Vec<Waypoint>>,
            waypoints: Option<NamedEntries<RvizWaypoint>>,
        }
        let File { mut places, mut routes, waypoints } = parse_yaml(text, Path::new(name))?;
        if let Some(NamedEntries(waypoints)) = waypoints {
            let is_route = |key: &str| key.eq_ignore_ascii_case(RVIZ_ROUTE);
            let is_waypoint =
                |key: &str| waypoints.iter().any(|(other, _)| other.eq_ignore_ascii_case(key));
            let duplicate_place = places.0.iter().map(|(key, _)| key).find(|key| is_waypoint(key));
            let duplicate_route = routes.0.iter().map(|(key, _)| key).find(|key| is_route(key));
            if let Some(key) = duplicate_place.or(duplicate_route) {
                let cause = format!("`{key}` is given twice");
                Err(YamlError::at(name, text, &[RVIZ_ROUTE], cause))?;
            }
            let poses = waypoints.iter().map(|(_, pose)| Waypoint::Pose(pose.0.clone()));
            routes.0.push((RVIZ_ROUTE.into(), poses.collect()));
            places.0.extend(waypoints.into_iter().map(|(key, pose)| (key, pose.0)));
        }
        let mut parsed =
            Self { text: text.into(), poses: places.into_lowercase_map(), routes: BTreeMap::new() };
        for (route, waypoints) in routes.0 {
            let create_error = |cause| {
                YamlError::at(
                    name,
                    text,
                    &["routes", &route],
                    format!("the route `{route}`: {cause}"),
                )
            };
            let waypoints = waypoints.into_iter().map(|waypoint| match waypoint {
                Waypoint::Literal(text) => {
                    Target::parse(&text, &parsed).map_err(|error| error.to_string())
                }
                Waypoint::Pose(pose) => Ok(pose),
            });
            match waypoints.collect::<Result<Vec<_>, _>>() {
                Ok(waypoints) if waypoints.is_empty() => {
                    Err(create_error("expected at least one waypoint".into()))?
                }
                Ok(_) if parsed.get(&route).is_some() => {
                    Err(create_error("a place has the same name".into()))?
                }
                waypoints => {
                    parsed.routes.insert(route.to_lowercase(), waypoints.map_err(create_error)?)
                }
            };
        }
        Ok(parsed)
    }

    /// Returns the source text of the file.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the pose of the place `name`.
    pub fn get(&self, name: &str) -> Option<&Target> {
        self.poses.get(&name.to_lowercase())
    }

    /// Returns the waypoints of the route `name`.
    pub fn route(&self, name: &str) -> Option<&[Target]> {
        self.routes.get(&name.to_lowercase()).map(Vec::as_slice)
    }

    /// Returns the places, by lowercase name.
    pub(crate) fn poses(&self) -> impl Iterator<Item = (&str, &Target)> {
        self.poses.iter().map(|(name, pose)| (name.as_str(), pose))
    }

    /// Returns the routes, by lowercase name.
    pub(crate) fn routes(&self) -> impl Iterator<Item = (&str, &[Target])> {
        self.routes.iter().map(|(name, route)| (name.as_str(), route.as_slice()))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.poses.keys().chain(self.routes.keys()).map(String::as_str)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.names().next().is_none()
    }
}

impl Target {
    /// Parses `text` as a pose, or looks it up in `places`.
    pub fn parse(text: &str, places: &Places) -> Result<Self, TargetError> {
        let text = text.trim();
        match places.get(text) {
            Some(place) => Ok(place.clone()),
            None if places.route(text).is_some() => Err(TargetError::Route(text.into())),
            None if let Some(document) = strip_json_prefix(text) => json::parse_pose(document),
            None if text.contains(';') || text.is_empty() => Self::from_fields(text),
            None if text.contains([',', ' '])
                && text.contains(|c: char| c.is_ascii_digit())
                && !text.starts_with(char::is_alphabetic) =>
            {
                Err(TargetError::Separator(text.into()))
            }
            None if places.is_empty() => Err(TargetError::UnknownPlace(
                text.into(),
                "; no places file is loaded (--places, or the parameter places_file)".into(),
            )),
            None => {
                Err(TargetError::UnknownPlace(text.into(), format_suggestion(text, places.names())))
            }
        }
    }

    /// Parses a list: poses, places or routes separated by `|`, Nav2's list of nine-field poses,
    /// places separated by `;`, or JSON.
    pub fn parse_list(text: &str, places: &Places) -> Result<Vec<Self>, TargetError> {
        if let Some(document) = strip_json_prefix(text) {
            return json::parse_poses(document);
        }
        let mut targets = Vec::new();
        for part in text.split('|').filter(|part| !part.trim().is_empty()) {
            let fields = split_fields(part);
            if let Some(route) = places.route(part.trim()) {
                targets.extend_from_slice(route);
            } else if fields.iter().any(|field| places.get(field).is_some())
                && fields.iter().all(|field| parse_number(field).is_none())
            {
                for name in fields {
                    targets.push(Self::parse(name, places)?);
                }
            } else if fields.len().is_multiple_of(9) || has_goals_header(&fields) {
                for pose in fields[fields.len() % 9..].chunks(9) {
                    targets.push(Self::from_fields(&pose.join(";"))?);
                }
            } else {
                targets.push(Self::parse(part, places)?);
            }
        }
        Ok(targets)
    }
}

/// Returns whether `fields` is Nav2's literal of `nav_msgs/Goals`, which has a stamp and a frame
/// before its poses.
fn has_goals_header(fields: &[&str]) -> bool {
    fields.len() > 2 && fields.len() % 9 == 2 && parse_number(fields[1]).is_none()
}

/// One waypoint of a route: a place name or a pose.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a place's name, or a pose such as 1.0;2.0;90deg")]
enum Waypoint {
    Literal(String),
    Pose(Target),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_a_string_a_list_or_a_map() {
        let text = "\u{feff}places:\r\n  a: 1;2;90deg\r\n  b: [1, 2.0, 90deg]\r\n  \
                    C: {x: 1, y: 2, yaw: 90deg}\r\n  d: {x: 1, y: 2, frame: odom}\r\n";
        let places = Places::parse(text, "p.yaml").unwrap();
        assert_eq!(places.get("a").unwrap().position, [1.0, 2.0, 0.0]);
        assert_eq!(places.get("a"), places.get("b"));
        assert_eq!(places.get("a"), places.get("c"));
        assert_eq!(places.get("d").unwrap().frame.as_deref(), Some("odom"));
        assert_eq!(places.get("d").unwrap().orientation, None);
    }

    #[test]
    fn rviz_waypoints_are_places_and_a_route_in_file_order() {
        let text = "waypoints:\n  waypoint2:\n    pose:\n      - 2\n      - -1.5\n      - 0\n    \
                    orientation: [1, 0, 0, 0]\n  \
                    waypoint10: {pose: [3, 4, 0], orientation: [0.7071068, 0, 0, 0.7071068]}\n";
        let places = Places::parse(text, "p.yaml").unwrap();
        let route = Target::parse_list("waypoints", &places).unwrap();
        let poses: Vec<_> = route.iter().map(|pose| format!("{pose:#}")).collect();
        assert_eq!(poses, ["(2.00, -1.50, 0°)", "(3.00, 4.00, 90°)"]);
        assert_eq!(places.get("waypoint10"), route.last());
        let error = Target::parse("waypoints", &places).unwrap_err();
        assert_eq!(error.to_string(), "`waypoints` is a route, but one pose is expected");
    }

    #[test]
    fn invalid_rviz_waypoints_are_rejected() {
        let valid = "{pose: [1, 2, 0], orientation: [1, 0, 0, 0]}";
        for (text, cause) in [
            ("waypoints: {}".into(), "at least one waypoint"),
            (format!("waypoints: {{a: {}}}", valid.replace("2, 0", "2")), "length 3"),
            (format!("waypoints: {{a: {}}}", valid.replace('2', ".nan")), "not finite"),
            (format!("waypoints: {{a: {}}}", valid.replace("1, 0", "0, 0")), "is zero"),
            (format!("waypoints: {{a: {valid}}}\nplaces: {{A: 1;2}}"), "`A` is given twice"),
            (format!("waypoints: {{a: {valid}}}\nroutes: {{waypoints: [a]}}"), "given twice"),
        ] {
            let error = Places::parse(&text, "p.yaml").unwrap_err().to_string();
            assert!(error.starts_with("p.yaml:1: ") && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn an_error_names_the_file_the_line_and_the_cause() {
        let error = |text| Places::parse(text, "p.yaml").unwrap_err().to_string();
        let bad_number = error("places:\n  a: 1;2\n  b: 1;two\n");
        assert!(bad_number.starts_with("p.yaml:3: places.b: `two`"), "{bad_number}");
        assert!(error("places:\n  a: 1;2\n  A: 1;3\n").contains("`A` is given twice"));
    }

    #[test]
    fn a_route_error_has_the_line_of_the_route_and_not_of_a_place_with_its_name() {
        let text = "places:\n  dock: 1;2\nroutes:\n  dock: [3;4]\n";
        let error = Places::parse(text, "p.yaml").unwrap_err().to_string();
        assert!(error.starts_with("p.yaml:4: the route `dock`"), "{error}");
    }
}
