//! Keeps an output file from overwriting an input, or another output.

use std::path::{Path, PathBuf};

use super::error::Error;

/// Rejects an `output` that would replace `input`, or any other file of a type that navtree reads.
pub(super) fn check_output_path(input: &Path, output: &Path) -> Result<(), Error> {
    let Ok(existing) = output.canonicalize() else { return Ok(()) };
    let has_extension = |expected: &&str| {
        existing.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(expected))
    };
    if ["xml", "yaml", "yml", "pgm", "png"].iter().any(has_extension)
        || input.canonicalize().is_ok_and(|input| input == existing)
    {
        let output = output.display();
        return Err(Error::Usage(format!(
            "the output would replace {output}; choose another name"
        )));
    }
    Ok(())
}

/// Rejects two `outputs` that are one file. Each is a flag's name, and its value if it is given.
pub(super) fn check_distinct_outputs(outputs: &[(&str, &Option<PathBuf>)]) -> Result<(), Error> {
    let mut resolved_outputs: Vec<(&str, PathBuf)> = Vec::new();
    for &(flag, path) in outputs {
        let Some(path) = path else { continue };
        let resolved = resolve_path(path).unwrap_or_else(|| path.clone());
        let duplicate = resolved_outputs.iter().find(|(_, other)| *other == resolved);
        // A device such as /dev/null takes any number of outputs.
        if let Some((other_flag, _)) = duplicate.filter(|_| !path.exists() || path.is_file()) {
            let path = path.display();
            return Err(Error::Usage(format!(
                "{other_flag} and {flag} both name {path}; give each its own file"
            )));
        }
        resolved_outputs.push((flag, resolved));
    }
    Ok(())
}

/// Returns the canonical form of `path`, whose file need not exist.
fn resolve_path(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| {
        let directory = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
        Some(directory.join(path.file_name()?))
    })
}
