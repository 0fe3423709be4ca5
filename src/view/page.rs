//! Renders the page as one self-contained HTML file.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::history::{History, Subject};
use crate::record::{MissionTime, Outline, StateUpdate};

/// A browser opens a report of this size within seconds.
const MAX_REPORT_BYTES: usize = 48 << 20;
/// A larger report keeps only `MAX_SAMPLE_COUNT` poses, and as many values of each blackboard key.
const DOWNSAMPLING_THRESHOLD_BYTES: usize = 4 << 20;
const MAX_SAMPLE_COUNT: u32 = 20_000;

const HTML: &str = include_str!("page/page.html");
pub(super) const THEME: &str = include_str!("page/theme.css");
const STYLE: &str = include_str!("page/page.css");
/// Each module's import specifier and source. A relative specifier does not resolve against a
/// `data:` URL, so the modules import each other by these bare ones.
const MODULES: [(&str, &str); 14] = [
    ("navtree/connection.js", include_str!("page/connection.js")),
    ("navtree/details.js", include_str!("page/details.js")),
    ("navtree/draw.js", include_str!("page/draw.js")),
    ("navtree/failures.js", include_str!("page/failures.js")),
    ("navtree/header.js", include_str!("page/header.js")),
    ("navtree/history.js", include_str!("page/history.js")),
    ("navtree/keys.js", include_str!("page/keys.js")),
    ("navtree/list.js", include_str!("page/list.js")),
    ("navtree/log.js", include_str!("page/log.js")),
    ("navtree/main.js", include_str!("page/main.js")),
    ("navtree/map.js", include_str!("page/map.js")),
    ("navtree/queue.js", include_str!("page/queue.js")),
    ("navtree/timeline.js", include_str!("page/timeline.js")),
    ("navtree/tree.js", include_str!("page/tree.js")),
];

/// Returns the page with `history_json` embedded. If that is empty, the page streams the history
/// from its server.
pub(super) fn render_page(history_json: &str) -> String {
    // JSON has `<` only within strings, where it could otherwise end the script element.
    let history_json = history_json.replace('<', "\\u003c");
    // The history goes in last, because it may contain the text of any placeholder.
    HTML.replace("{nonce}", &generate_nonce())
        .replace("/* style */", &[THEME, STYLE].concat())
        .replace("/* import map */", &create_import_map())
        .replace("/* history */", &history_json)
}

/// Returns an import map with each module as a `data:` URL, so that the page needs no bundler and
/// no other file.
fn create_import_map() -> String {
    let imports = MODULES.map(|(specifier, source)| {
        (specifier, format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(source)))
    });
    json!({"imports": BTreeMap::from(imports)}).to_string()
}

/// Returns a Content-Security-Policy nonce that a mission's strings cannot predict. The keys of
/// `RandomState` come from the operating system's random source.
fn generate_nonce() -> String {
    let hasher = RandomState::new();
    format!("{:016x}{:016x}", hasher.hash_one(0), hasher.hash_one(1))
}

/// Collects a mission's state updates for a self-contained page.
pub struct Report {
    history: History,
    elapsed: MissionTime,
    has_result: bool,
    notice: Option<String>,
}

impl Report {
    /// Creates a report with no updates.
    pub fn new(outline: &Outline) -> Self {
        Self {
            history: History::new(outline),
            elapsed: MissionTime::ZERO,
            has_result: false,
            notice: None,
        }
    }

    /// Returns whether no update has been added.
    pub fn is_empty(&self) -> bool {
        self.history.total_count() == 0
    }

    /// Returns whether the mission's end has been added.
    pub fn has_result(&self) -> bool {
        self.has_result
    }

    /// Sets the reason why the report ends before the mission does.
    pub fn set_notice(&mut self, notice: String) {
        self.notice = Some(notice);
    }

    /// Appends an update that occurred `elapsed` after the mission's start.
    pub fn add_update(&mut self, elapsed: MissionTime, update: &StateUpdate) {
        self.elapsed = elapsed;
        self.has_result |= matches!(update, StateUpdate::End(_));
        self.history.push(elapsed, update);
        if self.history.size_bytes() > 2 * MAX_REPORT_BYTES {
            self.downsample();
        }
    }

    /// Renders the report.
    pub fn into_html(mut self) -> String {
        if self.history.size_bytes() > DOWNSAMPLING_THRESHOLD_BYTES {
            self.downsample();
        }
        let (notice, delta) = (json!(self.notice), self.history.format_json(None, self.elapsed));
        render_page(&format!(r#"{{"notice":{notice},"delta":{delta}}}"#))
    }

    fn downsample(&mut self) {
        let period = (self.elapsed / MAX_SAMPLE_COUNT).as_nanos().max(1);
        let (mut latest, mut failure_count) = (BTreeMap::new(), 0u64);
        self.history.retain_newest_first(|entry| match &entry.subject {
            Some(
                subject @ (Subject::Pose
                | Subject::Clock
                | Subject::Route
                | Subject::NodeEnd(_)
                | Subject::Key(..)),
            ) => {
                let bucket = (entry.elapsed.as_nanos() / period, failure_count);
                latest.insert(subject.clone(), bucket) != Some(bucket)
            }
            // The last value of each subject before a failure is kept.
            None if entry.failure_has_reason.is_some() => {
                failure_count += 1;
                true
            }
            _ => true,
        });
        self.history.truncate_to(MAX_REPORT_BYTES);
    }
}
