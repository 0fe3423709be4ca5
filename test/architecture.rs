//! The source keeps to its layers, has no import cycle, and confines rcl and `unsafe`.
//!
//! A module imports another if it names an item that the other defines. A re-export is followed to
//! the definition, and is no import itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use pathfinding::directed::strongly_connected_components::strongly_connected_components;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree, Visibility};

/// A top-level module imports only from earlier layers and from its own.
const LAYERS: &[&[&str]] = &[
    &["time", "geometry", "failure", "exit_code", "suggest"],
    &["literal", "syntax"],
    &["protocol", "distribution"],
    &["settings"],
    &["goals", "tf"],
    &["robot"],
    &["engine"],
    &["nodes", "check", "mission", "navigator_keys"],
    &["load", "python"],
    &["dispatch", "sim"],
    &["record", "testing"],
    &["view", "groot", "stats"],
    &["cli", "ros"],
];
/// The only module that may use rcl or `unsafe`, and the highest layer that it may import.
const MIDDLEWARE: &str = "ros::middleware";
const MAX_MIDDLEWARE_LAYER: usize = 3;

/// Modules by their paths, as in `goals::tracked`. The crate's root is the empty path.
struct Crate(BTreeMap<String, Module>);

#[derive(Default)]
struct Module {
    /// The path behind each name that a `use` declares.
    aliases: BTreeMap<String, Vec<String>>,
    /// Every path that the module names, single identifiers included.
    paths: BTreeSet<Vec<String>>,
}

impl Crate {
    fn read() -> Self {
        let mut modules = Self(BTreeMap::new());
        modules.read_module("");
        modules
    }

    fn read_module(&mut self, name: &str) {
        let file = if name.is_empty() { "lib".into() } else { name.replace("::", "/") };
        let source = fs::read_to_string(Path::new("src").join(file + ".rs")).unwrap();
        let mut module = Module::default();
        for item in syn::parse_file(&source).unwrap().items {
            match item {
                Item::Mod(child) if child.ident == "tests" => {}
                Item::Mod(child) if child.content.is_none() => {
                    self.read_module(&join_path(name, &child.ident.to_string()));
                }
                Item::Use(item) => {
                    let is_import = matches!(item.vis, Visibility::Inherited);
                    module.add_use(&item.tree, Vec::new(), is_import);
                }
                item => module.add_paths(item.to_token_stream()),
            }
        }
        self.0.insert(name.into(), module);
    }

    /// Returns the module that defines the item at `path`, or `None` for a local or external item.
    fn resolve(&self, from: &str, path: &[String]) -> Option<String> {
        let (first, rest) = path.split_first()?;
        let child = join_path(from, first);
        let next = match first.as_str() {
            "crate" => String::new(),
            "self" => from.into(),
            "super" => from.rsplit_once("::").map_or("", |(parent, _)| parent).into(),
            _ if self.0.contains_key(&child) && !rest.is_empty() => child,
            _ => {
                let alias = self.0[from].aliases.get(first).filter(|alias| *alias != &path[..1])?;
                // An external crate may have the name of an item in it, as in `use anyhow::anyhow`.
                return (alias[0] != *first || self.0.contains_key(&child))
                    .then(|| self.resolve(from, &[alias, rest].concat()))?;
            }
        };
        let is_module = self.0.contains_key(&join_path(&next, &rest.join("::")));
        self.resolve(&next, rest).or((!rest.is_empty() && !is_module).then_some(next))
    }

    /// Returns each pair of a module and another that it imports.
    fn list_imports(&self) -> BTreeSet<(String, String)> {
        let imports = self.0.iter().flat_map(|(name, module)| {
            module
                .paths
                .iter()
                .filter_map(move |path| Some((name.clone(), self.resolve(name, path)?)))
        });
        imports.filter(|(from, to)| from != to).collect()
    }
}

impl Module {
    fn add_use(&mut self, tree: &UseTree, mut path: Vec<String>, is_import: bool) {
        let (ident, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(&step.tree, path, is_import);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|item| self.add_use(item, path.clone(), is_import));
            }
            UseTree::Glob(_) => ("*".into(), None),
            UseTree::Name(name) => (name.ident.to_string(), None),
            UseTree::Rename(name) => (name.ident.to_string(), Some(name.rename.to_string())),
        };
        path.extend(Some(ident).filter(|ident| ident != "self"));
        self.paths.extend(is_import.then(|| path.clone()));
        self.aliases.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }

    fn add_paths(&mut self, tokens: TokenStream) {
        let (mut path, mut colon_count) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => colon_count += 1,
                TokenTree::Ident(ident) if std::mem::take(&mut colon_count) == 2 => {
                    path.push(ident.to_string())
                }
                token => {
                    self.paths.insert(std::mem::take(&mut path));
                    match token {
                        TokenTree::Ident(ident) => path.push(ident.to_string()),
                        TokenTree::Group(group) => self.add_paths(group.stream()),
                        _ => {}
                    }
                }
            }
        }
        self.paths.insert(path);
    }
}

fn join_path(parent: &str, child: &str) -> String {
    if parent.is_empty() { child.into() } else { format!("{parent}::{child}") }
}

fn get_top_level(module: &str) -> &str {
    module.split("::").next().unwrap()
}

/// The crate's root, and any module that is not listed, is above all layers.
fn get_layer(module: &str) -> usize {
    let is_in_layer = |layer: &&[&str]| layer.contains(&get_top_level(module));
    LAYERS.iter().position(is_in_layer).unwrap_or(LAYERS.len())
}

/// Returns each import that is part of a cycle.
fn find_cycles(imports: &BTreeSet<(String, String)>) -> Vec<String> {
    let modules: Vec<_> = imports.iter().map(|(from, _)| from).collect();
    let list_successors = |module: &&String| {
        imports.iter().filter(|(from, _)| from == *module).map(|(_, to)| to).collect::<Vec<_>>()
    };
    let cycles = strongly_connected_components(&modules, list_successors);
    let within_cycles = cycles.iter().flat_map(|cycle| {
        imports.iter().filter(|(from, to)| cycle.contains(&from) && cycle.contains(&to))
    });
    within_cycles.map(|(from, to)| format!("{from} -> {to}")).collect()
}

#[track_caller]
fn assert_none(violations: impl IntoIterator<Item = String>) {
    let violations: Vec<_> = violations.into_iter().collect();
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

#[test]
fn imports_are_followed_through_re_exports() {
    let imports = Crate::read().list_imports();
    assert!(imports.contains(&("mission".into(), "engine::tree".into())));
    assert!(!imports.contains(&("mission".into(), "engine".into())));
}

#[test]
fn every_module_has_a_layer() {
    let modules = Crate::read().0.into_keys();
    assert_none(modules.filter(|name| !name.is_empty() && get_layer(name) == LAYERS.len()));
}

#[test]
fn no_module_imports_a_higher_layer() {
    let imports = Crate::read().list_imports().into_iter();
    let violations = imports.filter(|(from, to)| match from.starts_with(MIDDLEWARE) {
        true => !to.starts_with(MIDDLEWARE) && get_layer(to) > MAX_MIDDLEWARE_LAYER,
        false => get_layer(to) > get_layer(from),
    });
    assert_none(violations.map(|(from, to)| format!("{from} -> {to}")));
}

#[test]
fn no_files_import_each_other() {
    assert_none(find_cycles(&Crate::read().list_imports()));
}

#[test]
fn no_top_level_modules_import_each_other() {
    let imports = Crate::read().list_imports().into_iter();
    let top_level =
        imports.map(|(from, to)| (get_top_level(&from).into(), get_top_level(&to).into()));
    assert_none(find_cycles(&top_level.filter(|(from, to)| from != to).collect()));
}

#[test]
fn only_the_middleware_uses_rcl_or_unsafe() {
    let is_restricted = |path: &Vec<String>| {
        path.first().is_some_and(|first| first.starts_with("r2r") || first == "unsafe")
    };
    let users = Crate::read().0.into_iter().filter(|(_, module)| {
        module.paths.iter().chain(module.aliases.values()).any(is_restricted)
    });
    let (inside, outside): (Vec<_>, _) =
        users.map(|(name, _)| name).partition(|name| name.starts_with(MIDDLEWARE));
    assert_none(outside);
    assert!(!inside.is_empty());
}
