//! navtree runs behaviour-tree missions on Nav2, and stops the robot when the tree says stop.
//!
//! The core has no threads, clocks, sockets or ROS types: [`protocol::Event`]s and the time go
//! in, and [`protocol::Command`]s come out. `docs/architecture.md` describes the modules.
//!
//! To write a node type, start at [`engine::NodeType`] and [`nodes::task`]. To load a tree, start
//! at [`load_file`]. The modules that this documentation hides are public only for navtree's own
//! programs and tests, and may change in any release.

mod check;
pub mod cli;
#[doc(hidden)]
pub mod dispatch;
pub mod distribution;
pub mod engine;
mod exit_code;
pub mod failure;
pub mod geometry;
pub mod goals;
#[doc(hidden)]
pub mod groot;
pub mod literal;
mod load;
#[doc(hidden)]
pub mod mission;
mod navigator_keys;
pub mod nodes;
pub mod protocol;
#[doc(hidden)]
pub mod python;
#[doc(hidden)]
pub mod record;
pub mod robot;
#[cfg(feature = "ros")]
pub mod ros;
pub mod settings;
#[doc(hidden)]
pub mod sim;
#[doc(hidden)]
pub mod stats;
#[doc(hidden)]
pub mod suggest;
pub mod syntax;
mod testing;
mod tf;
pub mod time;
#[doc(hidden)]
pub mod view;

pub use check::{TreeInput, TreeSummary, WorstCase};
pub use engine::{OwnNodes, Status, Tree};
pub use load::{CheckResult, Options, Program, check_file, check_text, load_file, load_text};
pub use syntax::Diagnostics;
