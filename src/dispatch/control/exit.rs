//! The exit code with which the process is to end.

#[derive(Clone, Copy)]
pub(super) enum Exit {
    WithMissionCode,
    WithCode(u8),
}
