//! A test's scenario: the scenario files and inline scenarios of the file and of the test, merged.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::{Section, TestCase, check_inputs};
use crate::literal::{TextOr, YamlError, YamlLocation, parse_outline, parse_yaml, read_text};
use crate::sim::{IssueKind, Map, Scenario, ScenarioError, Simulation, find_scenario_issues};

/// The scenario files and the maps that earlier tests have loaded, by path.
#[derive(Default)]
pub(crate) struct ScenarioCache {
    files: BTreeMap<PathBuf, (Scenario, YamlLocation)>,
    maps: BTreeMap<PathBuf, Arc<Map>>,
}

/// A merged scenario, and the layers that it consists of.
pub(crate) struct LayeredScenario {
    pub(crate) merged: Scenario,
    layers: Vec<ScenarioLayer>,
}

struct ScenarioLayer {
    scenario: Scenario,
    location: YamlLocation,
    /// Whether it was written for this test's tree. A scenario file may serve many trees.
    is_strict: bool,
}

impl ScenarioCache {
    /// Returns the scenario of `test`, which is the built-in one if it has no `scenario`.
    pub(crate) fn load_scenario(
        &mut self,
        test: &TestCase,
    ) -> Result<LayeredScenario, ScenarioError> {
        let mut layers = Vec::new();
        for Section { keys, location, is_strict } in &test.sections {
            let location = location.get("scenario");
            for (index, layer) in
                keys.scenario.iter().flat_map(|layers| layers.0.iter().enumerate())
            {
                layers.push(match layer {
                    TextOr::Text(file) => {
                        self.load_file(&test.file_path.with_file_name("").join(file))?
                    }
                    TextOr::Value(scenario) => ScenarioLayer {
                        scenario: self.attach_map(scenario.clone(), test.file_path)?,
                        // A single layer is not in a list.
                        location: location.get(&index.to_string()),
                        is_strict: *is_strict,
                    },
                });
            }
        }
        let Some(last) = layers.last() else {
            return Ok(LayeredScenario { merged: Scenario::built_in(), layers });
        };
        let mut merged = layers[0].scenario.clone();
        for ScenarioLayer { scenario, location, .. } in &layers[1..] {
            merged.merge(scenario.clone(), |key| location.has_key(key));
        }
        merged.check_consistency().map_err(|(key, cause)| {
            let layer = layers.iter().rfind(|layer| layer.location.has_key(key)).unwrap_or(last);
            layer.location.get(key).create_error(cause)
        })?;
        Ok(LayeredScenario { merged, layers })
    }

    fn load_file(&mut self, path: &Path) -> Result<ScenarioLayer, ScenarioError> {
        if !self.files.contains_key(path) {
            let text = read_text(path)?;
            let scenario = self.attach_map(parse_yaml(&text, path)?, path)?;
            let location = YamlLocation::new(path, parse_outline(&text, path)?);
            self.files.insert(path.into(), (scenario, location));
        }
        let (scenario, location) = self.files[path].clone();
        Ok(ScenarioLayer { scenario, location, is_strict: false })
    }

    /// Loads the map of `scenario`, which is written in the file `path`.
    fn attach_map(
        &mut self,
        mut scenario: Scenario,
        path: &Path,
    ) -> Result<Scenario, ScenarioError> {
        scenario.map = match scenario.resolve_map_path(path).map(|path| self.maps.entry(path)) {
            Some(Entry::Occupied(entry)) => entry.get().clone(),
            Some(Entry::Vacant(entry)) => {
                let map = Map::load(entry.key())?;
                entry.insert(map.into()).clone()
            }
            None => Map::built_in(),
        };
        Ok(scenario)
    }
}

impl LayeredScenario {
    /// Returns an error for an entry that does not fit the trees, or else the warnings.
    pub(super) fn check(&self, simulation: &Simulation) -> Result<Vec<YamlError>, YamlError> {
        let mut warnings = Vec::new();
        for ScenarioLayer { scenario, location, is_strict } in &self.layers {
            if *is_strict {
                check_inputs(&scenario.inputs, location, &simulation.list_programs())?;
            }
            for issue in find_scenario_issues(scenario, simulation) {
                let error = issue.to_error(location);
                match issue.kind {
                    _ if *is_strict => return Err(error),
                    IssueKind::Invalid => return Err(error),
                    IssueKind::Suspicious => warnings.push(error),
                    IssueKind::Unused => {}
                }
            }
        }
        Ok(warnings)
    }
}
