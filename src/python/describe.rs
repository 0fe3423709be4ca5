//! Imports Python files in a short-lived process, to learn their leaves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::message::{HostMessage, ProcessMessage};
use super::process::{Process, wait_for_io};
use crate::literal::{YamlError, format_duration};
use crate::nodes::python::PythonNodes;
use crate::protocol::{PythonCode, PythonFile};
use crate::settings::Settings;

const POLL_PERIOD: Duration = Duration::from_millis(100);

/// Returns the leaves that `files` declare. Their top-level code runs, but no leaf does.
pub fn describe_python_files(
    files: Vec<PythonFile>,
    settings: &Settings,
) -> Result<PythonNodes, YamlError> {
    let first_path = files.first().map(|file| file.path.clone()).unwrap_or_default();
    let create_error = |cause| YamlError::Import(first_path.clone(), cause);
    let executable = settings.python_executable.to_string();
    let setup = HostMessage::Setup { files: &files, describes: true, seed: None };
    let mut process = Process::spawn(&executable, &setup).map_err(create_error)?;
    let (deadline, mut last_line) = (Instant::now() + settings.startup_timeout, String::new());
    let cause = loop {
        process.flush();
        wait_for_io(process.poll_descriptors(), POLL_PERIOD);
        let messages = process.read_messages();
        process.read_output(|line| last_line = format!(": {}", String::from_utf8_lossy(line)));
        let messages = match messages {
            Ok(messages) => messages,
            Err(cause) => break cause + &last_line,
        };
        for message in messages {
            match message {
                ProcessMessage::Leaves(leaves, revision) => {
                    let code = Arc::new(PythonCode { executable, files, revision });
                    return Ok(PythonNodes { code, leaves });
                }
                ProcessMessage::Invalid { file, line, message } => {
                    return Err(YamlError::Validation(file, line, message));
                }
                _ => {}
            }
        }
        if process.read_memory_bytes() as f64 > settings.python_megabytes * 1e6 {
            break format!("it uses over {} MB (`python_megabytes`)", settings.python_megabytes);
        } else if Instant::now() >= deadline {
            let timeout = format_duration(settings.startup_timeout);
            break format!("its top-level code did not end within {timeout} (`startup_timeout`)");
        }
    };
    Err(create_error(cause))
}
