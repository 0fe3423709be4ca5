//! `navtree sim`.

mod args;
mod artifacts;
mod batch;
mod single;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use annotate_snippets::Renderer;

use super::error::{Error, SetupError};
use super::output_path::{check_distinct_outputs, check_output_path};
use crate::Options;
use crate::literal::{YamlLocation, parse_outline, read_text};
use crate::settings::{ParameterValue, Settings};
use crate::sim::{IssueKind, Scenario, Simulation, find_scenario_issues};
pub(super) use args::Args;

impl Args {
    pub(super) fn run(
        self,
        custom_nodes: crate::OwnNodes,
        out: &mut impl Write,
    ) -> Result<ExitCode, Error> {
        for output in [&self.svg, &self.report, &self.record].into_iter().flatten() {
            check_output_path(&self.tree, output)?;
        }
        check_distinct_outputs(&[
            ("--svg", &self.svg),
            ("--report", &self.report),
            ("--record", &self.record),
        ])?;
        let simulation = self.create_simulation(custom_nodes)?;
        let exit_code = match self.runs {
            Some(runs) => {
                batch::run_batch(&simulation, (self.seed..self.seed + runs).into(), self.json, out)?
            }
            None => single::run_single(&simulation, &self, out)?,
        };
        Ok(exit_code.into())
    }

    fn create_simulation(&self, custom_nodes: crate::OwnNodes) -> Result<Simulation, Error> {
        let mut settings = Settings::for_installed_nav2();
        for (name, text) in &self.params {
            settings.set(name, &parse_parameter_value(text)).map_err(SetupError::from)?;
        }
        settings.inputs.extend(self.load.inputs.iter().cloned());
        let scenario = match &self.scenario {
            Some(path) => Scenario::load(path).map_err(SetupError::from)?,
            None => Scenario::built_in(),
        };
        // The built-in scenario serves many trees, so a tree need not use its inputs.
        let optional_inputs = (scenario.inputs.keys())
            .filter(|key| self.scenario.is_none() && !settings.inputs.contains_key(*key));
        let options = self.load.clone().with_defaults_from(&settings).load_options(custom_nodes)?;
        let options = Options {
            optional_inputs: optional_inputs.cloned().collect(),
            ..create_run_options(options, &settings, &scenario)
        };
        let simulation =
            Simulation::load(&self.tree, &options, settings, scenario, self.time_limit)?;
        let (program, _) = simulation.program_and_settings();
        for warning in program.warnings() {
            let _ = writeln!(io::stderr(), "{}\n", warning.render(&Renderer::plain()));
        }
        if let Some(path) = &self.scenario {
            report_scenario_issues(&simulation, path)?;
        }
        Ok(simulation)
    }
}

/// Adds to `options` the endpoints and the inputs of a run. Those of `settings` take precedence.
pub(super) fn create_run_options(
    options: Options,
    settings: &Settings,
    scenario: &Scenario,
) -> Options {
    let inputs = scenario.inputs.clone().into_iter().chain(settings.inputs.clone()).collect();
    Options { endpoints: settings.create_endpoint_table(), inputs, ..options }
}

/// Prints a warning for each entry of the scenario file `path` that is probably a typo, and returns
/// an error for one that the simulator cannot execute.
fn report_scenario_issues(simulation: &Simulation, path: &Path) -> Result<(), Error> {
    let outline = read_text(path).and_then(|text| parse_outline(&text, path)).unwrap_or_default();
    let location = YamlLocation::new(path, outline);
    for issue in find_scenario_issues(simulation.scenario(), simulation) {
        let error = issue.to_error(&location);
        match issue.kind {
            IssueKind::Invalid => return Err(error.into()),
            IssueKind::Suspicious => _ = writeln!(io::stderr(), "warning: {error}\n"),
            IssueKind::Unused => {}
        }
    }
    Ok(())
}

/// Parses a parameter's value by YAML's typing rules, as ROS does.
fn parse_parameter_value(text: &str) -> ParameterValue {
    use yaml_serde::Value as Yaml;
    fn convert_yaml(yaml: Yaml) -> Option<ParameterValue> {
        Some(match yaml {
            Yaml::Bool(flag) => ParameterValue::Bool(flag),
            Yaml::Number(n) => {
                n.as_i64().map(ParameterValue::Integer).or(n.as_f64().map(ParameterValue::Float))?
            }
            Yaml::String(text) => ParameterValue::String(text),
            Yaml::Sequence(items) => {
                ParameterValue::List(items.into_iter().map(convert_yaml).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
    yaml_serde::from_str(text)
        .ok()
        .and_then(convert_yaml)
        .unwrap_or_else(|| ParameterValue::String(text.into()))
}
