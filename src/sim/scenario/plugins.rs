//! The plugins that the servers have loaded.

use serde::Deserialize;

/// The key `plugins`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "lists of plugin ids, with keys like `planners`")]
#[expect(missing_docs)]
pub struct Plugins {
    pub planners: PluginIds,
    pub controllers: PluginIds,
    pub goal_checkers: PluginIds,
    pub progress_checkers: PluginIds,
    pub path_handlers: PluginIds,
    pub smoothers: PluginIds,
}

/// The ids of the loaded plugins of one kind. If the scenario omits the list, any id is accepted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct PluginIds(Option<Vec<String>>);

impl PluginIds {
    /// Returns an error unless `id` selects a plugin. As in Nav2, the empty id selects the only one.
    pub(in crate::sim) fn check_id(&self, id: &str) -> Result<(), String> {
        let Some(loaded) = &self.0 else { return Ok(()) };
        if loaded.iter().any(|known| known == id) || id.is_empty() && loaded.len() == 1 {
            return Ok(());
        }
        Err(format!("the plugin id `{id}` is not one of those loaded: [{}]", loaded.join(", ")))
    }
}
