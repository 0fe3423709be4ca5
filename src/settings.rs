//! The node's parameters, and how files and flags set them.

mod bt_navigator;
mod overrides;
mod parameters;

pub use bt_navigator::PackageFinder;
pub use overrides::{
    BT_NAVIGATOR, LoadedSettings, NodeContext, ParameterOverride, ParameterSource,
};
pub use parameters::{
    ParameterValue, SettingError, Settings, parse_bool, parse_positive, parse_string,
};
