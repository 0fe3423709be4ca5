//! The tree language, through the library and the `navtree` program.

mod allocation;
mod allow;
mod attributes;
mod commands;
mod conformance;
mod deviations;
mod errors;
mod files;
mod harness;
mod inputs;
mod interfaces;
mod known_faults;
mod leaf_scripts;
mod logic;
mod nav2_controls;
mod observation;
mod patterns;
mod ports;
mod scripts;
mod size_limits;
mod timeouts;
mod version_3;
mod warnings;
mod worst_case;
mod yaml_limits;
