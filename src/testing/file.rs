//! A test file: its schema, and each test with the file's defaults applied.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::range::Range;
use std::time::Duration;

use serde::Deserialize;

use super::expectations::ExpectationKeys;
use super::mocks::{MockKeys, convert_mock};
use crate::engine::LeafScripts;
use crate::literal::{
    OneOrMany, TextOr, YamlError, YamlLocation, parse_outline, parse_yaml, read_text,
};
use crate::load::Program;
use crate::settings::{ParameterValue, Settings};
use crate::sim::Scenario;
use crate::sim::deserialize::{
    deserialize_inputs, deserialize_name, deserialize_some, deserialize_some_duration,
};
use crate::suggest::format_suggestion;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_hours(1);
const MAX_RUN_COUNT: u64 = 10_000_000;
/// The parameters that select files, and the keys that replace them.
const PATH_PARAMETERS: [(&str, &str); 5] = [
    ("tree_file", "tree"),
    ("tree_id", "tree_id"),
    ("tree_folders", "tree_folders"),
    ("places_file", "places"),
    ("nodes_file", "nodes"),
];

/// A parsed test file.
pub(crate) struct TestFile {
    path: PathBuf,
    keys: SectionKeys,
    location: YamlLocation,
}

/// The keys of the file or of one test. The file's are the defaults of its tests.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "keys like `tree`, `name` and `expect`")]
pub(super) struct SectionKeys {
    #[serde(deserialize_with = "deserialize_name")]
    name: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    tree: Option<String>,
    #[serde(deserialize_with = "deserialize_name")]
    tree_id: Option<String>,
    #[serde(deserialize_with = "deserialize_some")]
    tree_folders: Option<OneOrMany<String>>,
    #[serde(deserialize_with = "deserialize_name")]
    places: Option<String>,
    #[serde(deserialize_with = "deserialize_some")]
    nodes: Option<OneOrMany<String>>,
    parameters: BTreeMap<String, ParameterValue>,
    #[serde(deserialize_with = "deserialize_inputs")]
    inputs: BTreeMap<String, String>,
    #[serde(deserialize_with = "deserialize_some")]
    pub(super) scenario: Option<OneOrMany<TextOr<Scenario>>>,
    mocks: BTreeMap<String, OneOrMany<TextOr<MockKeys>>>,
    #[serde(deserialize_with = "deserialize_some_duration")]
    time_limit: Option<Duration>,
    #[serde(deserialize_with = "deserialize_some")]
    runs: Option<u64>,
    #[serde(deserialize_with = "deserialize_some")]
    seed: Option<u64>,
    #[serde(deserialize_with = "deserialize_some")]
    expect: Option<ExpectationKeys>,
    tests: Vec<SectionKeys>,
}

/// The file's keys or a test's, with their location.
#[derive(Clone)]
pub(super) struct Section<'a> {
    pub(super) keys: &'a SectionKeys,
    pub(super) location: YamlLocation,
    /// Whether the keys were written for this test's tree, so that an unused one is an error.
    pub(super) is_strict: bool,
}

/// One test. Its paths are relative to the working directory.
pub(crate) struct TestCase<'a> {
    pub(crate) name: &'a str,
    pub(crate) location: YamlLocation,
    pub(crate) tree: PathBuf,
    pub(crate) tree_id: Option<String>,
    pub(crate) tree_directories: Vec<PathBuf>,
    pub(crate) places: Option<PathBuf>,
    pub(crate) nodes_files: Vec<PathBuf>,
    /// The parameters and the inputs.
    pub(crate) settings: Settings,
    pub(crate) mocks: LeafScripts,
    pub(crate) time_limit: Duration,
    pub(crate) seeds: Range<u64>,
    pub(super) expectations: &'a ExpectationKeys,
    pub(super) file_path: &'a Path,
    /// The file's section, and then the test's.
    pub(super) sections: [Section<'a>; 2],
}

impl TestFile {
    /// Reads and parses the test file at `path`.
    pub(crate) fn load(path: &Path) -> Result<Self, YamlError> {
        let text = read_text(path)?;
        let keys: SectionKeys = parse_yaml(&text, path)?;
        let location = YamlLocation::new(path, parse_outline(&text, path)?);
        if let Some(key) = ["name", "expect"].into_iter().find(|key| location.has_key(key)) {
            let cause = format!("`{key}` belongs to a test; put it in an item of `tests`");
            return Err(location.get(key).create_error(cause));
        } else if keys.tests.is_empty() {
            return Err(location.get("tests").create_error("the file has no `tests`"));
        }
        Ok(Self { path: path.into(), keys, location })
    }

    /// Returns the tests, in file order. Their `parameters` override `default_settings`.
    pub(crate) fn list_tests(
        &self,
        default_settings: &Settings,
    ) -> Result<Vec<TestCase<'_>>, YamlError> {
        let (mut names, list_location) = (foldhash::HashSet::default(), self.location.get("tests"));
        let tests = self.keys.tests.iter().enumerate().map(|(index, keys)| {
            let location = list_location.get(&index.to_string());
            let test = self.create_test(keys, location, default_settings.clone())?;
            match names.insert(test.name) {
                true => Ok(test),
                false => {
                    Err(test.location.create_error(format!("two tests are named `{}`", test.name)))
                }
            }
        });
        tests.collect()
    }

    fn create_test<'a>(
        &'a self,
        keys: &'a SectionKeys,
        location: YamlLocation,
        mut settings: Settings,
    ) -> Result<TestCase<'a>, YamlError> {
        let defaults = &self.keys;
        let create_missing_error = |key| location.create_error(format!("the test has no `{key}`"));
        if location.has_key("tests") {
            return Err(location.get("tests").create_error("a test cannot contain `tests`"));
        }
        // A mock removes its node's servers and topics from the tree.
        let has_default_tree =
            keys.tree.is_none() && keys.tree_id.is_none() && keys.mocks.is_empty();
        let sections = [
            Section {
                keys: defaults,
                location: self.location.clone(),
                is_strict: has_default_tree,
            },
            Section { keys, location: location.clone(), is_strict: true },
        ];
        let mut mocks = LeafScripts::default();
        for Section { keys, location, .. } in &sections {
            for (name, value) in &keys.parameters {
                let create_error = |error| location.get("parameters").get(name).create_error(error);
                if let Some((_, key)) =
                    PATH_PARAMETERS.iter().find(|(parameter, _)| parameter == name)
                {
                    return Err(create_error(format!(
                        "a test sets `{name}` with its own key `{key}`"
                    )));
                }
                settings.set(name, value).map_err(|error| create_error(error.to_string()))?;
            }
            settings.inputs.extend(keys.inputs.clone());
            for (name, OneOrMany(results)) in &keys.mocks {
                let create_error = |error| location.get("mocks").get(name).create_error(error);
                mocks.results.insert(name.clone(), convert_mock(results).map_err(create_error)?);
            }
        }
        // The parameter is a path, or else a name in `tree_folders`.
        let idle_tree = self.path.with_file_name("").join(&*settings.idle_tree);
        if idle_tree.is_file() {
            settings.idle_tree = idle_tree.to_string_lossy().into();
        }
        let run_count = keys.runs.or(defaults.runs).unwrap_or(1);
        let first_seed = keys.seed.or(defaults.seed).unwrap_or(1);
        let end_seed =
            first_seed.checked_add(run_count).filter(|_| (1..=MAX_RUN_COUNT).contains(&run_count));
        let end_seed = end_seed.ok_or_else(|| {
            let cause = format!("`runs` is {run_count} from the seed {first_seed}; expected 1 to {MAX_RUN_COUNT} runs with 64-bit seeds");
            sections[usize::from(keys.runs.is_some())].location.get("runs").create_error(cause)
        })?;
        let resolve_path = |path: &String| self.path.with_file_name("").join(path);
        let resolve_paths = |paths: Option<&OneOrMany<String>>| {
            paths.map_or_default(|OneOrMany(paths)| paths.iter().map(resolve_path).collect())
        };
        let tree = keys.tree.as_ref().or(defaults.tree.as_ref()).map(resolve_path);
        Ok(TestCase {
            name: keys.name.as_deref().ok_or_else(|| create_missing_error("name"))?,
            tree: tree.ok_or_else(|| create_missing_error("tree"))?,
            expectations: keys.expect.as_ref().ok_or_else(|| create_missing_error("expect"))?,
            tree_id: keys
                .tree_id
                .clone()
                .or(defaults.tree_id.clone().filter(|_| keys.tree.is_none())),
            tree_directories: resolve_paths(
                keys.tree_folders.as_ref().or(defaults.tree_folders.as_ref()),
            ),
            places: keys.places.as_ref().or(defaults.places.as_ref()).map(resolve_path),
            nodes_files: resolve_paths(keys.nodes.as_ref().or(defaults.nodes.as_ref())),
            time_limit: keys.time_limit.or(defaults.time_limit).unwrap_or(DEFAULT_TIME_LIMIT),
            seeds: (first_seed..end_seed).into(),
            file_path: &self.path,
            settings,
            mocks,
            sections,
            location,
        })
    }
}

impl TestCase<'_> {
    /// Returns an error if no tree of `programs` uses one of the test's inputs or mocks.
    pub(super) fn check_names(&self, programs: &[&Program]) -> Result<(), YamlError> {
        let nodes = programs.iter().flat_map(|program| program.tree().nodes());
        let names: foldhash::HashSet<_> = match self.mocks.results.is_empty() {
            true => Default::default(),
            false => nodes.flat_map(|node| [node.name(), node.type_name()]).collect(),
        };
        for Section { keys, location, .. } in
            self.sections.iter().filter(|section| section.is_strict)
        {
            if let Some(name) = keys.mocks.keys().find(|name| !names.contains(name.as_str())) {
                let suggestion = format_suggestion(name, names.iter().copied());
                let cause = format!(
                    "no node has the name or type `{name}`{suggestion}; for a leaf that a coroutine runs, script its server in `scenario`"
                );
                return Err(location.get("mocks").get(name).create_error(cause));
            }
            check_inputs(&keys.inputs, location, programs)?;
        }
        Ok(())
    }
}

/// Returns an error if no tree of `programs` uses one of `inputs`, the key `inputs` of `location`.
pub(super) fn check_inputs(
    inputs: &BTreeMap<String, String>,
    location: &YamlLocation,
    programs: &[&Program],
) -> Result<(), YamlError> {
    match inputs.keys().find(|key| !programs.iter().any(|program| program.uses_key(key))) {
        Some(key) => {
            let suggestion =
                format_suggestion(key, programs.iter().flat_map(|program| program.used_keys()));
            let cause = format!("the tree never uses the input `{key}`{suggestion}");
            Err(location.get("inputs").get(key).create_error(cause))
        }
        None => Ok(()),
    }
}
