//! The structure of a YAML document with the line of each entry, from the parser's spans.
//!
//! Building it enforces the limits that the deserializer lacks, so it precedes deserialization.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use granit_parser::{ErrorKind, Event, Parser, ScanError};

/// The maximum number of keys, values and collections, after alias expansion.
const MAX_NODE_COUNT: usize = 1_000_000;
/// The maximum total size of the scalars, after alias expansion.
const MAX_SCALAR_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 100;

/// An entry of a mapping or an item of a sequence, with those nested in it. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct YamlOutline {
    /// The key, or the item's index.
    name: Arc<str>,
    /// The line of the key or the item, from 1.
    pub(crate) line: usize,
    children: Arc<[Self]>,
}

/// The reason why a document has no outline.
#[derive(Debug)]
pub(super) struct OutlineError {
    pub(super) line: usize,
    pub(super) cause: String,
    pub(super) is_syntax_error: bool,
}

impl YamlOutline {
    /// Parses `text`. Rejects an oversized document, a duplicate key and a merge key.
    pub(super) fn parse(text: &str) -> Result<Self, OutlineError> {
        let mut builder = OutlineBuilder::default();
        for parsed in Parser::new_from_str(text) {
            let (event, span) = parsed.map_err(convert_scan_error)?;
            let line = span.start.line();
            let create_error = |cause| OutlineError { line, cause, is_syntax_error: false };
            builder.add_event(event, line).map_err(create_error)?;
        }
        Ok(Self { name: "".into(), line: 1, children: builder.root })
    }

    /// Returns the entry with the key `name`, or the item with that index.
    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        let item = name.parse().ok().and_then(|index: usize| self.children.get(index));
        item.into_iter().chain(&*self.children).find(|child| *child.name == *name)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.children.iter().map(|child| &*child.name)
    }

    /// Returns the entry of the last key of `path` that exists, or else this entry. Each key
    /// selects the shallowest match nested in the previous one. Empty and missing keys are skipped.
    pub(crate) fn find(&self, path: &[&str]) -> &Self {
        let names = path.iter().filter(|name| !name.is_empty());
        names.fold(self, |scope, name| scope.find_shallowest(name).unwrap_or(scope))
    }

    fn find_shallowest(&self, name: &str) -> Option<&Self> {
        let mut queue = VecDeque::from([self]);
        while let Some(entry) = queue.pop_front() {
            if let found @ Some(_) = entry.get(name) {
                return found;
            }
            queue.extend(&*entry.children);
        }
        None
    }
}

fn convert_scan_error(error: ScanError) -> OutlineError {
    let is_too_deep = matches!(error.kind(), ErrorKind::RecursionLimitExceeded);
    let cause = if is_too_deep { format_depth_error() } else { error.info() };
    OutlineError { line: error.marker().line(), cause, is_syntax_error: !is_too_deep }
}

fn format_depth_error() -> String {
    format!("lists and mappings are nested more than {MAX_DEPTH} deep")
}

#[derive(Default)]
struct OutlineBuilder {
    root: Arc<[YamlOutline]>,
    open_collections: Vec<OpenCollection>,
    anchors: HashMap<usize, CompleteNode>,
    total_size: ExpandedSize,
}

#[derive(Clone, Copy, Default)]
struct ExpandedSize {
    node_count: usize,
    byte_count: usize,
}

#[derive(Clone, Default)]
struct CompleteNode {
    scalar: Option<Arc<str>>,
    children: Arc<[YamlOutline]>,
    size: ExpandedSize,
}

#[derive(Default)]
struct OpenCollection {
    is_mapping: bool,
    anchor_id: usize,
    line: usize,
    /// The document's size before this collection.
    initial_size: ExpandedSize,
    /// The key whose value is next, and its line.
    pending_key: Option<(Arc<str>, usize)>,
    keys: HashSet<Arc<str>>,
    children: Vec<YamlOutline>,
}

impl OutlineBuilder {
    fn add_event(&mut self, event: Event, line: usize) -> Result<(), String> {
        let is_mapping = matches!(event, Event::MappingStart { .. });
        match event {
            Event::MappingStart { anchor_id, .. } | Event::SequenceStart { anchor_id, .. } => {
                if self.open_collections.len() >= MAX_DEPTH {
                    return Err(format_depth_error());
                }
                let initial_size = self.total_size;
                let collection = OpenCollection {
                    is_mapping,
                    anchor_id,
                    line,
                    initial_size,
                    ..Default::default()
                };
                self.open_collections.push(collection);
                self.add_size(ExpandedSize { node_count: 1, byte_count: 0 })
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let OpenCollection { anchor_id, line, initial_size, children, .. } =
                    self.open_collections.pop().unwrap_or_default();
                let size = ExpandedSize {
                    node_count: self.total_size.node_count - initial_size.node_count,
                    byte_count: self.total_size.byte_count - initial_size.byte_count,
                };
                let node = CompleteNode { scalar: None, children: children.into(), size };
                self.add_node(node, anchor_id, line)
            }
            Event::Scalar { value, anchor_id, .. } => {
                let size = ExpandedSize { node_count: 1, byte_count: value.len() };
                self.add_size(size)?;
                let node =
                    CompleteNode { scalar: Some(value.trim().into()), size, ..Default::default() };
                self.add_node(node, anchor_id, line)
            }
            Event::Alias { anchor_id, .. } => {
                let node = self.anchors.get(&anchor_id).cloned();
                let node = node.ok_or("an alias refers to a collection that contains it")?;
                self.add_size(node.size)?;
                self.add_node(node, 0, line)
            }
            _ => Ok(()),
        }
    }

    fn add_size(&mut self, size: ExpandedSize) -> Result<(), String> {
        self.total_size.node_count += size.node_count;
        self.total_size.byte_count += size.byte_count;
        let excess = if self.total_size.node_count > MAX_NODE_COUNT {
            format!("{MAX_NODE_COUNT} keys and values")
        } else if self.total_size.byte_count > MAX_SCALAR_BYTES {
            format!("{} MiB", MAX_SCALAR_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(format!("with its aliases expanded, the file has more than {excess}"))
    }

    /// Adds `node` to the innermost open collection. An `anchor_id` of 0 is no anchor.
    fn add_node(
        &mut self,
        node: CompleteNode,
        anchor_id: usize,
        line: usize,
    ) -> Result<(), String> {
        if anchor_id != 0 {
            self.anchors.insert(anchor_id, node.clone());
        }
        let CompleteNode { scalar, children, .. } = node;
        let Some(parent) = self.open_collections.last_mut() else {
            self.root = children;
            return Ok(());
        };
        let (name, line) = match parent.pending_key.take() {
            Some(key) => key,
            None if !parent.is_mapping => (parent.children.len().to_string().into(), line),
            None => {
                match &scalar {
                    Some(key) if **key == *"<<" => {
                        return Err("the merge key `<<` is not supported; repeat the keys".into());
                    }
                    Some(key) if !parent.keys.insert(key.clone()) => {
                        return Err(format!("`{key:.80}` is given twice"));
                    }
                    _ => parent.pending_key = Some((scalar.unwrap_or_default(), line)),
                }
                return Ok(());
            }
        };
        parent.children.push(YamlOutline { name, line, children });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_line(text: &str, path: &[&str]) -> usize {
        YamlOutline::parse(text).unwrap().find(path).line
    }

    #[test]
    fn finds_the_key_and_ignores_matching_text() {
        for (case, text, expected_line) in [
            ("block scalar", "Go:\n  help: |\n    timeout: 5s\n  timeout: x\n", 4),
            ("quoted scalar", "Go:\n  help: 'a, timeout: 5s'\n  timeout: x\n", 3),
            ("quoted key", "Go:\n  name: go\n  \"timeout\": x\n", 3),
            ("deeper key", "Go:\n  ports: {timeout: a}\n  timeout: x\n", 3),
            ("deeper parent", "A:\n  ports: {Go: a}\n  timeout: 1\nGo:\n  timeout: x\n", 5),
            ("key of a sibling", "Go:\n  name: timeout\nB:\n  timeout: 1\n", 1),
            ("omitted level", "nodes:\n  Go:\n    ports:\n      timeout: x\n", 4),
            ("alias", "A: &a [1]\nGo:\n  b: *a\n  timeout: x\n", 4),
            ("key in an alias", "A: &a\n  timeout: x\nGo: *a\n", 2),
            ("CRLF", "Go:\r\n  name: go\r\n  timeout: x\r\n", 3),
        ] {
            assert_eq!(find_line(text, &["Go", "timeout"]), expected_line, "{case}");
        }
        assert_eq!(find_line("\na: 1", &["", "b"]), 1);
        assert_eq!(find_line("a:\n- b: 1\n- c: 2\n  b: 3\n", &["a", "1", "b"]), 4);
    }

    #[test]
    fn finds_a_key_after_the_lenient_syntax_that_the_deserializer_accepts() {
        let cases = [
            "a:\n  b: [\n    1,\n  ]\n  key: x\n",
            "a:\n  b: {\n    c: 1\n  }\n  key: x\n",
            "a:\n  b: [1,\n  2,\n  3]\n  key: x\n",
            "a:\n  b: [\n    1\n]\n  key: x\n",
            "a:\n  b: \"one\n  two\n  three\"\n  key: x\n",
            "a:\n  b:\t1\n  c: 'd' # e\n\n  key: x\n",
        ];
        for text in cases {
            yaml_serde::from_str::<yaml_serde::Value>(text).unwrap();
        }
        assert_eq!(cases.map(|text| find_line(text, &["key"])), [5; 6]);
    }
}
