//! Every built-in node saves its state, judged by the source.
//!
//! `impl_state!` does not compile unless it lists each field. These tests require that macro or an
//! equivalent, and reject mutable state that it does not save.

use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{ImplItem, Item, ItemImpl};

/// Fields and captured variables that change, and deliberately start anew in a restored mission.
const TRANSIENT_STATE: &[&str] = &[
    // Readings, and what was logged about them
    "battery.rs: start_time",
    "condition.rs: discovery_deadline",
    "condition.rs: last_log_entry",
    "conditions.rs: outage",
    "path_progress.rs: outage",
    "poses.rs: outage",
    "selectors.rs: subscription",
    // Queries, which are sent again
    "occupancy.rs: pending_call",
    "path_validation.rs: last_tick",
    "path_validation.rs: next_check_time",
    "path_validation.rs: pending_call",
    "path_validation.rs: response",
    // Revisions of the client's goal, which each mission counts for itself
    "throttles.rs: goal_revision",
    "throttles.rs: has_planned",
];

/// Returns the name and the items of each source file below `directory`.
fn parse_files(directory: &Path) -> Vec<(String, Vec<Item>)> {
    let parse = |path: &Path| match path.is_dir() {
        true => parse_files(path),
        false if path.extension().is_some_and(|extension| extension == "rs") => {
            let items = syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap().items;
            vec![(path.file_name().unwrap().to_string_lossy().into(), items)]
        }
        false => Vec::new(),
    };
    fs::read_dir(directory).unwrap().flat_map(|entry| parse(&entry.unwrap().path())).collect()
}

fn parse_nodes() -> Vec<(String, Vec<Item>)> {
    parse_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/nodes"))
}

/// Returns the implementations of any of `traits`.
fn find_impls<'a>(items: &'a [Item], traits: &'a [&str]) -> impl Iterator<Item = &'a ItemImpl> {
    items.iter().filter_map(|item| match item {
        Item::Impl(block) => {
            let header = format!("{} ", block.to_token_stream());
            let header = header.split_once('{')?.0;
            traits.iter().any(|name| header.contains(&format!(" {name} for "))).then_some(block)
        }
        _ => None,
    })
}

/// Returns the tokens of `impl_state!` or of `fn save` in `block`.
fn find_save(block: &ItemImpl) -> Option<String> {
    block.items.iter().find_map(|item| match item {
        ImplItem::Macro(call) if call.mac.path.is_ident("impl_state") => {
            Some(call.mac.tokens.to_string())
        }
        ImplItem::Fn(method) if method.sig.ident == "save" => {
            Some(method.block.to_token_stream().to_string())
        }
        _ => None,
    })
}

/// Returns whether `code` assigns to `self.field`, or borrows it mutably.
fn is_mutated(code: &str, field: &str) -> bool {
    const MUTATIONS: &[&str] = &[
        "= ",
        "+=",
        "-=",
        "|=",
        ". take (",
        ". take_if",
        ". insert",
        ". get_or_insert",
        ". replace",
        ". push",
        ". fill",
    ];
    let access = format!("self . {field} ");
    code.contains(&format!("& mut {}", access.trim_end()))
        || code.split(&access).skip(1).any(|rest| MUTATIONS.iter().any(|it| rest.starts_with(it)))
}

/// Appends the `mut` variables in `tokens` that a later closure for an instant leaf captures.
fn find_captured_variables(tokens: TokenStream, captured: &mut Vec<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut variables = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let previous =
            index.checked_sub(1).map(|index| tokens[index].to_string()).unwrap_or_default();
        match token {
            TokenTree::Group(group)
                if ["create_instant_leaf", "create_stateful_leaf"].contains(&&*previous) =>
            {
                let closure = group.to_string();
                let names: Vec<_> =
                    closure.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
                captured.extend(
                    variables.iter().filter(|it: &&String| names.contains(&it.as_str())).cloned(),
                );
            }
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::Parenthesis && previous == "let" =>
            {
                let pattern: Vec<_> = group.stream().into_iter().map(|it| it.to_string()).collect();
                variables.extend(
                    pattern.array_windows().filter(|[a, _]| a == "mut").map(|[_, b]| b.clone()),
                );
            }
            TokenTree::Group(group) => find_captured_variables(group.stream(), captured),
            TokenTree::Ident(name) if previous == "mut" => variables.push(name.to_string()),
            _ => {}
        }
    }
}

#[test]
fn every_built_in_node_and_task_says_what_it_saves() {
    let (mut errors, mut node_count) = (Vec::new(), 0);
    for (file, items) in parse_nodes() {
        let code: String = items.iter().map(|item| item.to_token_stream().to_string()).collect();
        for block in find_impls(&items, &["Leaf", "Control", "NodeState", "ResumableTask"]) {
            node_count += 1;
            if find_save(block).is_none_or(|save| save.contains(", .. } = self")) {
                errors.push(format!(
                    "{file}: {} does not list its fields",
                    block.self_ty.to_token_stream()
                ));
            }
        }
        let task_count = find_impls(&items, &["Task"]).count();
        if task_count != find_impls(&items, &["ResumableTask"]).count()
            && !code.contains("create_repeatable_task_leaf")
        {
            errors.push(format!("{file}: a task is neither resumable nor repeatable"));
        }
    }
    assert!(node_count > 50, "only {node_count} implementations were found");
    assert!(errors.is_empty(), "{errors:#?}");
}

#[test]
fn no_built_in_node_changes_state_that_it_does_not_save() {
    let mut unsaved = Vec::new();
    for (file, items) in parse_nodes() {
        let tokens: TokenStream = items.iter().map(ToTokens::to_token_stream).collect();
        let (code, mut names) = (tokens.to_string(), Vec::new());
        for save in find_impls(&items, &["Leaf", "Control", "NodeState"]).filter_map(find_save) {
            let Some((_, list)) = save.split_once("unsaved") else { continue };
            let fields = list.split(['[', ']']).nth(1).unwrap().split(',').map(str::trim);
            names.extend(
                fields.filter(|it| !it.is_empty() && is_mutated(&code, it)).map(String::from),
            );
        }
        find_captured_variables(tokens, &mut names);
        unsaved.extend(names.iter().map(|name| format!("{file}: {name}")));
    }
    unsaved.sort();
    unsaved.dedup();
    let mut expected = TRANSIENT_STATE.to_vec();
    expected.sort_unstable();
    assert_eq!(unsaved, expected);
}
