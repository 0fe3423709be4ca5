//! The loader's work for the mission queue, and changes of the `inputs.*` parameters.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::TreeLoader;
use crate::dispatch::control::LoadedTree;
use crate::dispatch::scheduler::{
    MissionDefinition, Rejection, Submission, TreeText, check_submission,
};
use crate::settings::ParameterValue;
use crate::{Options, Program};

impl TreeLoader {
    /// Changes inputs for later missions, unless a default tree rejects a value.
    pub(super) fn set_inputs(&mut self, changes: &BTreeMap<String, ParameterValue>) -> Result<()> {
        ensure!(self.settings.serve, "the node runs only one mission, which has read its inputs");
        let mut inputs = self.settings.inputs.clone();
        inputs.extend(changes.iter().map(|(key, value)| (key.clone(), value.to_string())));
        let recompile = |program: &Arc<Program>| {
            let (inputs, endpoints) = (inputs.clone(), self.options.endpoints.clone());
            let options = Options {
                inputs,
                endpoints,
                optional_inputs: Vec::new(),
                ..program.options().clone()
            };
            TreeText::from(&**program).load(options).map(Arc::new)
        };
        let default_trees =
            self.default_trees.iter().map(recompile).collect::<Result<Vec<_>, _>>()?;
        let idle_tree = self.idle_tree.as_ref().map(recompile).transpose()?;
        // With no other tree to select, a new key that none reads is a typo.
        for key in changes.keys().filter(|key| !self.settings.inputs.contains_key(*key)) {
            let is_unused = |program: &Arc<Program>| {
                let mut warnings = program.warnings().iter();
                warnings.any(|it| {
                    it.code == "unused-input" && it.message.ends_with(&format!("`{key}`"))
                })
            };
            let is_typo = self.directories.is_empty()
                && default_trees.iter().chain(&idle_tree).all(is_unused);
            ensure!(!is_typo, "no tree uses the input `{key}`");
        }
        (self.default_trees, self.idle_tree) = (default_trees, idle_tree);
        (self.options.inputs, self.settings.inputs) = (inputs.clone(), inputs);
        Ok(())
    }

    pub(super) fn check_submission(
        &mut self,
        submission: &Submission,
    ) -> Result<MissionDefinition, Rejection> {
        if self.settings.always_reload {
            self.reload().map_err(reject_tree)?;
        }
        let program = check_submission(submission, &self.default_trees[0], &self.options)?;
        self.resolve_endpoints(&program).map_err(reject_tree)?;
        Ok((&program).into())
    }

    pub(super) fn load_mission(
        &mut self,
        definition: Option<&MissionDefinition>,
    ) -> Result<LoadedTree, Rejection> {
        let program = match definition {
            Some(definition) => {
                let program = definition.load(&self.options)?;
                self.options.endpoints = self.resolve_endpoints(&program).map_err(reject_tree)?;
                program.into()
            }
            None => {
                self.idle_tree.clone().ok_or(Rejection::new("bad_tree", "`idle_tree` is empty"))?
            }
        };
        Ok(LoadedTree { program, endpoints: self.options.endpoints.clone() })
    }
}

fn reject_tree(error: anyhow::Error) -> Rejection {
    Rejection::new("bad_tree", format!("{error:#}"))
}
