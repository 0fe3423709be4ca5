//! Control nodes, which have several children.

pub(super) mod conditional;
pub(super) mod finally;
pub(super) mod parallel;
pub(super) mod parallel_all;
pub(super) mod pause_while;
pub(super) mod reactive;
pub(super) mod series;
pub(super) mod switch;
pub(super) mod try_catch;
