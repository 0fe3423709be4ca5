//! Tests of the built-in robot and of `navtree sim`.

mod command;
mod keys;
mod mocks;
mod stack;
