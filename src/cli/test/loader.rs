//! Loads the tree and the scenario of each test, as `navtree sim` does.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::range::Range;

use crate::cli::error::{Error, SetupError};
use crate::cli::sim::create_run_options;
use crate::cli::tree_args::TreeArgs;
use crate::literal::YamlLocation;
use crate::settings::Settings;
use crate::sim::Simulation;
use crate::testing::{ScenarioCache, TestCase, TestFile, TestRunner};
use crate::{Options, OwnNodes, Program};

/// A test that is ready to run.
pub(super) struct LoadedTest {
    pub(super) file: PathBuf,
    pub(super) name: String,
    pub(super) location: YamlLocation,
    pub(super) seeds: Range<u64>,
    pub(super) runner: TestRunner,
}

pub(super) struct TestLoader {
    custom_nodes: OwnNodes,
    default_settings: Settings,
    scenarios: ScenarioCache,
    /// The places and node types of the previous test, which the next one usually shares.
    previous_options: Option<(TreeArgs, Options)>,
    printed_warnings: BTreeSet<String>,
}

impl TestLoader {
    pub(super) fn new(custom_nodes: OwnNodes, default_settings: Settings) -> Self {
        Self {
            custom_nodes,
            default_settings,
            scenarios: ScenarioCache::default(),
            previous_options: None,
            printed_warnings: BTreeSet::new(),
        }
    }

    /// Loads the tests of the file `path` whose name contains `filter`.
    pub(super) fn load_file(
        &mut self,
        path: &Path,
        filter: &str,
    ) -> Result<Vec<LoadedTest>, Error> {
        let file = TestFile::load(path)?;
        let tests = file
            .list_tests(&self.default_settings)?
            .into_iter()
            .filter(|test| test.name.contains(filter));
        let tests = tests.map(|test| {
            let runner = self.create_runner(&test).map_err(|error| {
                Error::Test(error.into(), format!("`{}` at {}", test.name, test.location))
            })?;
            let TestCase { name, location, seeds, .. } = test;
            Ok(LoadedTest { file: path.into(), name: name.into(), location, seeds, runner })
        });
        tests.collect()
    }

    fn create_runner(&mut self, test: &TestCase) -> Result<TestRunner, Error> {
        let scenario = self.scenarios.load_scenario(test).map_err(SetupError::from)?;
        let options =
            create_run_options(self.load_options(test)?, &test.settings, &scenario.merged);
        // The runner reports an unused input at its line.
        let optional_inputs = options.inputs.keys().cloned().collect();
        let options = Options { leaf_scripts: test.mocks.clone(), optional_inputs, ..options };
        let (settings, merged) = (test.settings.clone(), scenario.merged.clone());
        let simulation = Simulation::load(&test.tree, &options, settings, merged, test.time_limit)?;
        let warnings = simulation.list_programs().into_iter().flat_map(Program::warnings);
        warnings.for_each(|warning| self.print_warning(warning.to_string()));
        let runner = TestRunner::new(test, &scenario, simulation)?;
        runner.warnings.iter().for_each(|warning| self.print_warning(warning.to_string()));
        Ok(runner)
    }

    fn load_options(&mut self, test: &TestCase) -> Result<Options, Error> {
        // Tests that differ only in their inputs share one import of the Python files.
        let settings = Settings { inputs: Default::default(), ..test.settings.clone() };
        let args = TreeArgs::from_test(test).with_defaults_from(&settings);
        let options = match self.previous_options.take() {
            Some((previous_args, options)) if previous_args == args => options,
            _ => args.clone().load_options(self.custom_nodes)?,
        };
        Ok(self.previous_options.insert((args, options)).1.clone())
    }

    fn print_warning(&mut self, warning: String) {
        if !self.printed_warnings.contains(&warning) {
            let _ = writeln!(io::stderr(), "warning: {warning}");
            self.printed_warnings.insert(warning);
        }
    }
}
