//! Tests of `navtree test`, and the test files of the shipped trees.

mod bad_files;
mod expectations;
mod harness;
mod missions;
mod mocks;
mod reports;
mod shipped;
