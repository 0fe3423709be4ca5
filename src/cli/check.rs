//! `navtree check`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use annotate_snippets::Renderer;
use serde::Serialize;

use super::counts::{format_count, format_diagnostic_counts};
use super::error::{EXIT_BAD_INPUT, Error};
use super::tree_args::TreeArgs;
use crate::syntax::{Diagnostic, Diagnostics, Severity};
use crate::{CheckResult, TreeInput, TreeSummary, check_file};

const AFTER_HELP: &str = "\
Examples:
  navtree check trees/*.xml
  navtree check mission.xml --places places.yaml --json

To accept a warning at one node, give the node an attribute such as _allow=\"no-limit\".

Exit code: 0 if every tree can run, and otherwise 2. With --deny-warnings, a warning gives 2 too.";

/// Report the errors and warnings of tree files, their inputs, and their worst-case duration
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// The tree files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Fail if there is any warning
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    tree: TreeArgs,
}

impl Args {
    pub(super) fn run(
        self,
        custom_nodes: crate::OwnNodes,
        out: &mut impl Write,
    ) -> Result<ExitCode, Error> {
        let options = self.tree.load_options(custom_nodes)?;
        let results =
            self.files.iter().map(|path| (path.display().to_string(), check_file(path, &options)));
        let results: Vec<_> = results.collect();
        let is_accepted = |diagnostics: &Diagnostics| {
            let is_denied = self.deny_warnings && diagnostics.count(Severity::Warning) > 0;
            !diagnostics.has_errors() && !is_denied
        };
        let is_passed = results.iter().all(|(_, result)| is_accepted(&result.diagnostics));
        let written = if self.json {
            write_json(out, is_accepted, &results)
        } else {
            results.iter().try_for_each(|(file, result)| write_text(out, file, result))
        };
        // A closed pipe must not turn a failed check into exit code 0.
        if !is_passed {
            if results.iter().all(|(_, result)| !result.diagnostics.has_errors()) {
                let _ = out.flush();
                return Err(Error::Usage("there are warnings, and --deny-warnings is set".into()));
            }
            return Ok(ExitCode::from(EXIT_BAD_INPUT));
        }
        Ok(written.map(|()| ExitCode::SUCCESS)?)
    }
}

fn write_json(
    out: &mut impl Write,
    is_accepted: impl Fn(&Diagnostics) -> bool,
    results: &[(String, CheckResult)],
) -> io::Result<()> {
    #[derive(Serialize)]
    struct JsonReport<'a> {
        ok: bool,
        files: Vec<JsonFile<'a>>,
    }
    #[derive(Serialize)]
    struct JsonFile<'a> {
        file: &'a str,
        ok: bool,
        errors: usize,
        warnings: usize,
        problems: &'a [Diagnostic],
        trees: &'a [TreeSummary],
    }
    let files =
        results.iter().map(|(file, CheckResult { diagnostics: problems, trees })| JsonFile {
            file,
            ok: is_accepted(problems),
            errors: problems.count(Severity::Error),
            warnings: problems.count(Severity::Warning),
            problems: problems.listed(),
            trees: if problems.has_errors() { &[] } else { trees },
        });
    let ok = files.clone().all(|file| file.ok);
    serde_json::to_writer_pretty(&mut *out, &JsonReport { ok, files: files.collect() })?;
    writeln!(out)
}

fn write_text(
    out: &mut impl Write,
    file: &str,
    CheckResult { diagnostics: problems, trees }: &CheckResult,
) -> io::Result<()> {
    if !problems.listed().is_empty() {
        let is_coloured = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
        writeln!(out, "{}\n", problems.render(&renderer))?;
    }
    writeln!(out, "{file}: {}", format_diagnostic_counts(problems))?;
    if problems.has_errors() {
        return Ok(());
    }
    for TreeSummary { id, nodes, inputs, worst_case } in trees {
        let name = if id.is_empty() { String::new() } else { format!("{id}, ") };
        writeln!(out, "  tree:       {name}{}", format_count(*nodes, "node"))?;
        if !inputs.is_empty() {
            writeln!(
                out,
                "  inputs:     {}",
                inputs.iter().map(format_input).collect::<Vec<_>>().join(", ")
            )?;
        }
        writeln!(out, "  worst case: {worst_case}")?;
    }
    Ok(())
}

fn format_input(TreeInput { key, type_name, required, .. }: &TreeInput) -> String {
    format!("{key} ({type_name}{})", if *required { "" } else { ", optional" })
}
