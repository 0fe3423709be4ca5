//! Hosts the child processes that run leaves in Python.
//!
//! The core sends [`PythonCommand`](crate::protocol::PythonCommand)s and receives
//! [`PythonEvent`](crate::protocol::PythonEvent)s. A driver passes them through a
//! [`BackgroundHost`] in real time, or through a [`LockstepHost`] on virtual time. Neither starts a
//! process before its first command.

mod background;
mod describe;
mod host;
mod interpreter;
mod lockstep;
mod message;
mod output;
mod package;
mod process;
mod suspension;

pub use background::BackgroundHost;
pub use describe::describe_python_files;
pub use lockstep::LockstepHost;
pub use output::HostOutput;
pub use package::PACKAGE_FILES;
