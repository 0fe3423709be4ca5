//! The trees of a simulated node that serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::dispatch::scheduler::{check_submission, load_idle_tree};
use crate::settings::Settings;
use crate::sim::Scenario;
use crate::{Diagnostics, Options, Program};

#[derive(Debug)]
pub(in crate::sim) struct ServedTrees {
    /// The node's options, whose endpoint table covers every tree of the scenario.
    pub(in crate::sim) options: Options,
    pub(in crate::sim) idle_tree: Option<Arc<Program>>,
    /// One program for each `tree` of the scenario's valid missions.
    pub(in crate::sim) submitted_trees: Vec<Program>,
}

impl ServedTrees {
    /// Loads each tree once, because the simulated servers need all endpoints in advance.
    pub(in crate::sim) fn load(
        default_tree: &Program,
        settings: &Settings,
        scenario: &Scenario,
    ) -> Result<Self, Diagnostics> {
        let mut options = Options {
            endpoints: default_tree.endpoints().clone(),
            ..default_tree.options().clone()
        };
        for directory in &mut options.tree_directories {
            *directory = directory.canonicalize().unwrap_or(directory.clone());
        }
        let idle_tree = load_idle_tree(settings, &options)?;
        idle_tree.iter().for_each(|program| options.endpoints = program.endpoints().clone());
        options.include_directories = options.tree_directories.clone();
        let mut submitted_trees = BTreeMap::new();
        let mut seen = foldhash::HashSet::default();
        for mission in scenario.missions.iter().filter(|it| seen.insert((&it.tree, &it.inputs))) {
            if let Ok(program) = check_submission(&mission.to_submission(), default_tree, &options)
            {
                options.endpoints = program.endpoints().clone();
                submitted_trees.insert(&mission.tree, program);
            }
        }
        let submitted_trees = submitted_trees.into_values().collect();
        Ok(Self { options, idle_tree: idle_tree.map(Arc::new), submitted_trees })
    }
}
