//! Renders the statistics of many recordings as one HTML file with charts. It has no scripts.

use std::collections::BTreeMap;
use std::time::Duration;

use quick_xml::escape::escape;

use super::page::THEME;
use crate::stats::{
    MissionFailure, NodeStatistics, OutcomeCounts, Percentiles, Statistics, TreeStatistics,
    format_fraction, format_seconds,
};

const HTML: &str = include_str!("page/statistics.html");
const STYLE: &str = include_str!("page/statistics.css");
/// The maximum number of rows of one table.
const MAX_ROW_COUNT: usize = 2000;
/// The chart of missions shows at most this many of the last days.
const MAX_DAY_COUNT: usize = 92;
const DAY: Duration = Duration::from_hours(24);

/// Returns the page of `statistics`.
pub fn render_statistics(statistics: &Statistics) -> String {
    let trees: String = statistics.trees.iter().map(render_tree).collect();
    let headers = ["Time (UTC)", "Tree", "Result", "Recording"];
    let failures =
        render_table("failures", &headers, statistics.failures.iter().map(render_failure));
    let failures = if failures.is_empty() { "<p>No mission failed.</p>" } else { &failures };
    let content = format!("{trees}<section><h2>Failed missions</h2>{failures}</section>");
    let plural = if statistics.file_count == 1 { "" } else { "s" };
    // The content goes in last, because it may contain the text of any placeholder.
    HTML.replace("/* style */", &[THEME, STYLE].concat())
        .replace("{files}", &format!("{} recording{plural}", statistics.file_count))
        .replace("{content}", &content)
}

fn render_tree(tree: &TreeStatistics) -> String {
    let format_time = |select: fn(Percentiles) -> f64| {
        tree.success_seconds.map_or("–".into(), |it| format_seconds(select(it)))
    };
    let figures = [
        ("missions", tree.counts.run_count.to_string()),
        ("success rate", tree.counts.success_rate.map_or("–".into(), format_fraction)),
        ("median time", format_time(|it| it.median)),
        ("95th percentile", format_time(|it| it.p95)),
    ];
    let figures =
        figures.map(|(name, value)| format!("<div><dt>{name}</dt><dd>{value}</dd></div>"));
    let max_lost_seconds = tree.lost_time.first().map_or(0.0, |lost| lost.seconds);
    let lost_time = tree.lost_time.iter().map(|lost| {
        let bar = render_bar(&[("failure", lost.seconds / max_lost_seconds)]);
        vec![escape(&lost.reason).into(), lost.count.to_string(), format_seconds(lost.seconds), bar]
    });
    let timeout_headers =
        ["Timeout", "Duration", "Expired", "Closest", "Used by the other runs: median, 95%, max"];
    let node_headers = ["Node", "Runs", "Success", "Outcomes", "Median", "95%", "Max", "Failures"];
    let parts = [
        ("Missions by day (UTC)", render_days(&tree.days)),
        ("Time lost", render_table("lost", &["Reason", "Failures", "Time", ""], lost_time)),
        (
            "Timeouts",
            render_table(
                "timeouts",
                &timeout_headers,
                tree.nodes.iter().filter_map(render_timeout),
            ),
        ),
        ("Nodes", render_table("nodes", &node_headers, tree.nodes.iter().map(render_node))),
    ];
    let parts = parts.iter().filter(|(_, content)| !content.is_empty());
    let parts = parts.map(|(title, content)| format!("<div><h3>{title}</h3>{content}</div>"));
    format!(
        r#"<section><h2>{}</h2><p class="note">{} · {}</p><dl>{}</dl><div class="parts">{}</div></section>"#,
        escape(&tree.name),
        escape(&tree.path),
        tree.counts.format_missions(),
        figures.concat(),
        parts.collect::<String>()
    )
}

/// Renders one column for each day up to the last, including those with no mission.
fn render_days(days: &BTreeMap<String, OutcomeCounts>) -> String {
    let parse_date = |date| humantime::parse_rfc3339(&format!("{date}T00:00:00Z")).ok();
    let Some((first, last)) =
        days.keys().next().and_then(parse_date).zip(days.keys().last().and_then(parse_date))
    else {
        return String::new();
    };
    let times = std::iter::successors(Some(last), |time| time.checked_sub(DAY));
    let times = times.take_while(|&time| time >= first).take(MAX_DAY_COUNT);
    let mut dates: Vec<_> =
        times.map(|it| format!("{:.10}", humantime::format_rfc3339(it).to_string())).collect();
    dates.reverse();
    let max_count =
        dates.iter().filter_map(|date| Some(days.get(date)?.run_count)).max().unwrap_or(1);
    let columns = dates.iter().map(|date| {
        let counts = days.get(date).copied().unwrap_or_default();
        let (segments, label) = (render_segments(&counts, max_count), counts.format_missions());
        format!(r#"<span role="img" title="{date}: {label}">{segments}</span>"#)
    });
    format!(
        r#"<div class="days">{}</div><p class="axis note"><span>{}</span><span>at most {max_count} a day</span><span>{}</span></p>"#,
        columns.collect::<String>(),
        dates[0],
        dates[dates.len() - 1]
    )
}

fn render_timeout(node: &NodeStatistics) -> Option<Vec<String>> {
    let (timeout, run_count) = (node.timeout.as_ref()?, node.counts.run_count);
    let (closest, bar) = timeout.used_fraction.map_or(("–".into(), String::new()), |used| {
        let segments = [
            ("median", used.median),
            ("p95", used.p95 - used.median),
            ("max", used.max - used.p95),
        ];
        (format_fraction(used.max), render_bar(&segments))
    });
    let expired = format!("{} of {run_count}", timeout.expired_count);
    Some(vec![render_label(node, &node.path, 0), timeout.format_duration(), expired, closest, bar])
}

fn render_node(node: &NodeStatistics) -> Vec<String> {
    let times = node.success_seconds.map(|it| [it.median, it.p95, it.max].map(format_seconds));
    let [median, p95, max] = times.unwrap_or(["–"; 3].map(String::from));
    vec![
        render_label(node, &node.name, node.depth),
        node.counts.run_count.to_string(),
        node.counts.success_rate.map_or("–".into(), format_fraction),
        format!(
            r#"<span class="bar">{}</span>"#,
            render_segments(&node.counts, node.counts.run_count)
        ),
        median,
        p95,
        max,
        escape(node.format_failures()).into(),
    ]
}

fn render_failure(failure: &MissionFailure) -> Vec<String> {
    let result = failure.verdict.as_deref().unwrap_or("the recording has no result");
    vec![
        failure.time.replace(['T', 'Z'], " "),
        format!(
            r#"{} <span class="note">{} {}</span>"#,
            escape(&failure.tree),
            escape(failure.mission_id.as_deref().unwrap_or_default()),
            escape(&failure.robot)
        ),
        escape(result).into(),
        format!("<code>{}</code>", escape(&failure.file)),
    ]
}

fn render_label(node: &NodeStatistics, name: &str, depth: usize) -> String {
    let [name, path, location] = [name, &node.path, &node.location].map(escape);
    format!(
        r#"<span class="label" style="--depth:{depth}" title="{path}">{name} <span class="note">{location}</span></span>"#
    )
}

/// Renders one segment for each outcome, as a fraction of `max_count`.
fn render_segments(counts: &OutcomeCounts, max_count: u64) -> String {
    let segments = [
        ("success", counts.success_count),
        ("failure", counts.failure_count),
        ("halted", counts.halt_count),
        ("unfinished", counts.unfinished_count),
    ];
    segments.map(|(class, count)| render_segment(class, count as f64 / max_count as f64)).concat()
}

fn render_bar(segments: &[(&str, f64)]) -> String {
    let segments = segments.iter().map(|&(class, fraction)| render_segment(class, fraction));
    format!(r#"<span class="bar">{}</span>"#, segments.collect::<String>())
}

fn render_segment(class: &str, fraction: f64) -> String {
    match fraction > 0.0 {
        true => format!(r#"<i class="{class}" style="flex-basis:{:.2}%"></i>"#, 100.0 * fraction),
        false => String::new(),
    }
}

/// Renders `rows`, whose cells are HTML, or nothing if there are none.
fn render_table(
    class: &str,
    headers: &[&str],
    mut rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let body: String = (rows.by_ref().take(MAX_ROW_COUNT))
        .map(|cells| format!("<tr><td>{}</td></tr>", cells.join("</td><td>")))
        .collect();
    let note = match rows.count() {
        0 if body.is_empty() => return body,
        0 => String::new(),
        count => format!(r#"<p class="note">and {count} more, which --json lists</p>"#),
    };
    let headers = headers.join("</th><th>");
    format!(
        r#"<div class="scroller" tabindex="0"><table class="{class}"><tr><th>{headers}</th></tr>{body}</table></div>{note}"#
    )
}
