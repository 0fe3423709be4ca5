//! Each shipped tree passes its test file, and fails it after any one mutation.

use std::fs;
use std::path::{Path, PathBuf};

use quick_xml::events::Event;
use rayon::prelude::*;
use tempfile::TempDir;

use crate::harness::run_navtree;

/// The example in Rust runs its own test file, since it needs its own program.
const CUSTOM_PROGRAM_TREE: &str = "examples/own_node.xml";

/// The mutations that cannot change a run.
const EQUIVALENT_MUTATIONS: &[(&str, &str)] = &[
    // A PipelineSequence does not reset its children, so the hook applies only to the first tick.
    ("trees/navigator.xml", "10: RemovePassedGoals _successIf"),
];

/// Returns the files in and below `directory`.
fn list_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { list_files(&path) } else { vec![path] }).collect()
}

fn list_shipped_trees() -> Vec<PathBuf> {
    let mut files = [list_files("trees".as_ref()), list_files("examples".as_ref())].concat();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "xml"));
    files.retain(|file| file != Path::new(CUSTOM_PROGRAM_TREE));
    files.sort();
    files
}

/// Returns the test file beside `tree`, or else the directory, whose test files share its trees.
fn find_tests(tree: &Path) -> String {
    let file = tree.with_extension("test.yaml");
    if file.exists() { &file } else { tree.parent().unwrap() }.display().to_string()
}

/// Returns a description and the mutated text for each mutation of `xml`: a leaf that always
/// succeeds or fails, a halved or doubled duration, another count, or another control node.
fn list_mutations(xml: &str) -> Vec<(String, String)> {
    let (mut reader, mut mutations) = (quick_xml::Reader::from_str(xml), Vec::new());
    loop {
        let start = reader.buffer_position() as usize;
        let (tag, is_leaf) = match reader.read_event().unwrap() {
            Event::Start(tag) => (tag, false),
            Event::Empty(tag) => (tag, true),
            Event::Eof => return mutations,
            _ => continue,
        };
        let (end, name) = (reader.buffer_position() as usize, tag.name().as_ref().to_owned());
        let line = xml[..start].matches('\n').count() + 1;
        let mut add = |description: String, replacement: String, end: usize| {
            mutations.push((
                format!("{line}: {name} {description}"),
                [&xml[..start], &replacement, &xml[end..]].concat(),
            ));
        };
        let text = &xml[start..end];
        for hook in
            ["_successIf", "_failureIf"].into_iter().filter(|_| is_leaf && name != "include")
        {
            add(hook.into(), text.replacen(&name, &format!("{name} {hook}='true'"), 1), end);
        }
        for attribute in tag.attributes().map(Result::unwrap) {
            let (key, value) = (attribute.key.as_ref(), &*attribute.value);
            let (digits, unit) =
                value.split_at(value.find(char::is_alphabetic).unwrap_or(value.len()));
            let Ok(number) = digits.parse::<f64>() else { continue };
            let numbers = match key {
                "msec" | "duration" | "wait_duration" => [number / 2.0, number * 2.0],
                "num_attempts" | "number_of_retries" => [number - 1.0, number + 1.0],
                _ => continue,
            };
            for mutated in numbers.map(|number| format!("{key}=\"{number}{unit}\"")) {
                add(mutated.clone(), text.replace(&format!("{key}=\"{value}\""), &mutated), end);
            }
        }
        let other = match &*name {
            "Sequence" => "Fallback",
            "Fallback" | "ReactiveSequence" => "Sequence",
            "Inverter" | "ForceFailure" => "ForceSuccess",
            _ => continue,
        };
        let mut rest = reader.clone();
        let content_end = rest.read_to_end(tag.name()).unwrap().end as usize;
        let opening = text.replacen(&name, &format!("{other} "), 1);
        add(
            format!("as {other}"),
            format!("{opening}{}</{other}>", &xml[end..content_end]),
            rest.buffer_position() as usize,
        );
    }
}

#[test]
fn every_shipped_tree_passes_its_test_file_which_starts_every_node() {
    let output = run_navtree(".".as_ref(), &["test", "trees", "examples/delivery", "--coverage"]);
    assert_eq!((output.code, &*output.stderr), (0, ""), "{}", output.stdout);
    assert!(!output.stdout.contains("never starts"), "{}", output.stdout);
}

#[test]
#[ignore = "too slow for a debug build: ./dev test runs it on the release program"]
fn every_mutation_of_a_shipped_tree_fails_its_test_file() {
    let mutations = list_shipped_trees().into_iter().flat_map(|tree| {
        let mutations = list_mutations(&fs::read_to_string(&tree).unwrap());
        assert!(!mutations.is_empty(), "{}", tree.display());
        mutations.into_iter().map(move |mutation| (tree.clone(), mutation))
    });
    let survivors =
        mutations.collect::<Vec<_>>().into_par_iter().filter_map(|(tree, (description, xml))| {
            let directory = TempDir::new().unwrap();
            for file in [list_files(tree.parent().unwrap()), list_files("config".as_ref())].concat()
            {
                fs::create_dir_all(directory.path().join(file.parent().unwrap())).unwrap();
                fs::copy(&file, directory.path().join(&file)).unwrap();
            }
            fs::write(directory.path().join(&tree), xml).unwrap();
            let output =
                run_navtree(directory.path(), &["test", &find_tests(&tree), "--fail-fast"]);
            assert_ne!(output.code, 2, "{description}: {}", output.stderr);
            (output.code == 0).then(|| (tree.display().to_string(), description))
        });
    let survivors: Vec<_> = survivors.collect();
    assert_eq!(
        Vec::from_iter(survivors.iter().map(|(tree, mutation)| (&**tree, &**mutation))),
        EQUIVALENT_MUTATIONS
    );
}
