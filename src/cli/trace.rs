//! `navtree trace`.

mod leaf_script;
mod python;
mod step_log;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use leaf_script::parse_leaf_script;
use python::TracePython;
use step_log::StepLog;

use super::error::Error;
use super::tree_args::TreeArgs;
use crate::engine::{LeafScripts, NodeReport, ScriptedResult, Status, Tree};
use crate::literal::{DurationUnit, parse_duration};
use crate::robot::Robot;
use crate::settings::Settings;
use crate::suggest::format_suggestion;
use crate::time::TreeTime;
use crate::{Options, load_file};

/// Without `--ticks`, the trace stops after this many ticks, even if the tree is still running.
const DEFAULT_MAX_TICKS: u64 = 10_000;

const AFTER_HELP: &str = "\
Examples:
  navtree trace trees/fallback.xml --leaf NavigateDirect=R,F --leaf NavigateDetour=R,R,S
  navtree trace mission.xml --leaf Dock=R --ticks 5 --halt-after 3 --json
  navtree trace mission.xml --leaf 'Detect=S(count=2,label=box)' --leaf Drive=R,F:blocked

Exit code: 0 whatever the tree returns, 1 after an invalid value or an exception, 2 bad input.";

/// Tick a tree on virtual time, with leaves that return scripted results
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// The tree file
    #[arg(value_name = "TREE")]
    file: PathBuf,
    /// The results that the nodes of this name or type return, in a cycle. F:REASON[:CODE] fails
    /// with a reason, and S(PORT=VALUE,…) writes outputs
    #[arg(short, long = "leaf", value_name = "NAME=R,S,F", value_parser = parse_leaf_script)]
    leaves: Vec<(String, Vec<ScriptedResult>)>,
    /// Tick exactly N times, even after the root has ended [default: until it ends]
    #[arg(short = 'n', long, value_name = "N")]
    ticks: Option<u64>,
    /// Halt the tree after tick K
    #[arg(long, value_name = "K")]
    halt_after: Vec<u64>,
    /// The virtual time between ticks
    #[arg(long, value_name = "DURATION", default_value = "50ms", value_parser = |text: &str| parse_duration(text, DurationUnit::Milliseconds))]
    period: Duration,
    /// Print each step and the last blackboard as JSON
    #[arg(long)]
    json: bool,
    /// Print only the last status
    #[arg(short, long, conflicts_with = "json")]
    quiet: bool,
    #[command(flatten)]
    tree: TreeArgs,
}

impl Args {
    pub(super) fn run(
        mut self,
        custom_nodes: crate::OwnNodes,
        out: &mut impl Write,
    ) -> Result<ExitCode, Error> {
        let options = Options {
            leaf_scripts: LeafScripts {
                results: self.leaves.into_iter().collect(),
                is_trace: true,
            },
            ..self.tree.load_options(custom_nodes)?
        };
        let program = load_file(&self.file, &options)?;
        // The other warnings concern execution on a robot, and `check` reports them.
        let warnings = program.warnings().iter();
        for warning in warnings.filter(|warning| {
            matches!(
                warning.code,
                "unscripted-leaf" | "unused-input" | "unknown-port" | "wrong-unit"
            )
        }) {
            writeln!(io::stderr(), "warning: {warning}")?;
        }
        let mut tree = program.into_tree();
        warn_about_unused_scripts(&tree, &options.leaf_scripts.results)?;
        let step_log = (!self.quiet).then(|| StepLog::new(&mut tree));
        let mut robot = Robot::new(Settings::for_installed_nav2().into(), Default::default(), 0);
        let python = TracePython::start(&tree, &mut robot);
        let mut tracer =
            Tracer { tree, robot, now: TreeTime::ZERO, status: Status::Idle, step_log, python };
        self.halt_after.sort_unstable();
        let outcome = tracer.run_ticks(self.ticks, &self.halt_after, self.period);
        if let Some(python) = tracer.python.take() {
            python.finish(tracer.now, &mut tracer.robot);
        }
        match &tracer.step_log {
            None => writeln!(out, "{}", tracer.status)?,
            Some(step_log) if self.json => step_log.write_json(&tracer.tree, out)?,
            Some(step_log) => step_log.write_table(&tracer.tree, out)?,
        }
        out.flush()?;
        if let Err(error) = outcome {
            writeln!(io::stderr(), "error: {error}")?;
            return Ok(ExitCode::FAILURE);
        }
        if self.ticks.is_none() && tracer.status == Status::Running {
            writeln!(
                io::stderr(),
                "note: still running after {DEFAULT_MAX_TICKS} ticks; give --ticks for more"
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

struct Tracer {
    tree: Tree,
    robot: Robot,
    now: TreeTime,
    status: Status,
    step_log: Option<StepLog>,
    /// `None` if the tree has no leaf in Python.
    python: Option<TracePython>,
}

impl Tracer {
    /// Ticks the tree, and halts it after each tick number in the sorted `halts`. Returns an error
    /// message if a failure ends the mission.
    fn run_ticks(
        &mut self,
        ticks: Option<u64>,
        mut halts: &[u64],
        period: Duration,
    ) -> Result<(), String> {
        for tick_count in 0.. {
            while let [halt_tick, remaining @ ..] = halts
                && *halt_tick == tick_count
            {
                halts = remaining;
                self.tree.halt(self.now, &mut self.robot);
                self.end_step(None)?;
            }
            let has_ended = !matches!(self.status, Status::Idle | Status::Running);
            if tick_count == ticks.unwrap_or(DEFAULT_MAX_TICKS) || ticks.is_none() && has_ended {
                break;
            }
            if tick_count > 0 {
                self.now = self.now + period;
            }
            if let Some(python) = &mut self.python {
                python.advance(self.now, &mut self.robot)?;
            }
            self.status = self.tree.tick(self.now, &mut self.robot);
            self.end_step(Some(self.status))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn end_step(&mut self, status: Option<Status>) -> Result<(), String> {
        if let Some(step_log) = &mut self.step_log {
            step_log.push(&mut self.tree, self.now, status);
        }
        if self.tree.has_reports() { self.check_reports() } else { Ok(()) }
    }

    /// Discards the reports. Returns an error message if one is a failure that ends the mission.
    fn check_reports(&mut self) -> Result<(), String> {
        let error = self.tree.drain_reports().find_map(|(node, report)| match report {
            NodeReport::Failed(failure) if failure.reason.is_fatal() => Some((node, failure)),
            _ => None,
        });
        error.map_or(Ok(()), |(node, failure)| {
            Err(format!("{}: {}", self.tree.label(node), failure.message))
        })
    }
}

fn warn_about_unused_scripts(
    tree: &Tree,
    scripted: &BTreeMap<String, Vec<ScriptedResult>>,
) -> io::Result<()> {
    if scripted.is_empty() {
        return Ok(());
    }
    let names: foldhash::HashSet<_> =
        tree.nodes().flat_map(|node| [node.name(), node.type_name()]).collect();
    for name in scripted.keys().filter(|name| !names.contains(name.as_str())) {
        let hint = format_suggestion(name, names.iter().copied());
        writeln!(io::stderr(), "warning: no node has the name or type `{name}`{hint}")?;
    }
    Ok(())
}
