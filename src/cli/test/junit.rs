//! The results of the tests as JUnit XML, with a suite for each file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::report::TestResult;
use crate::cli::error::Error;

const ROOT_TAG: &str = "testsuites";

/// Rejects a `path` that has any other content than JUnit XML, as a tree or a test file has.
pub(super) fn check_replaceable(path: &Path) -> Result<(), Error> {
    let mut head = Vec::new();
    let is_read = path.is_file()
        && File::open(path).and_then(|file| file.take(1000).read_to_end(&mut head)).is_ok();
    if is_read && !head.is_empty() && !String::from_utf8_lossy(&head).contains("<testsuite") {
        let cause = format!("the output would replace {}; choose another name", path.display());
        return Err(Error::Usage(cause));
    }
    Ok(())
}

pub(super) fn format_results(results: &[TestResult]) -> io::Result<Vec<u8>> {
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    write_group(&mut writer, ROOT_TAG, "navtree", results, |writer| {
        results.chunk_by(|left, right| left.test.file == right.test.file).try_for_each(|results| {
            let file = results[0].test.file.to_string_lossy();
            write_group(writer, "testsuite", &file, results, |writer| {
                results.iter().try_for_each(|result| write_test_case(writer, result))
            })
        })
    })?;
    Ok([writer.into_inner(), b"\n".into()].concat())
}

fn write_group(
    writer: &mut Writer<Vec<u8>>,
    tag: &str,
    name: &str,
    results: &[TestResult],
    write_content: impl FnOnce(&mut Writer<Vec<u8>>) -> io::Result<()>,
) -> io::Result<()> {
    let failure_count = results.iter().filter(|result| !result.report.is_passed).count();
    let attributes = [
        ("name", &*sanitize_text(name)),
        ("tests", &results.len().to_string()),
        ("failures", &failure_count.to_string()),
        ("errors", "0"),
        ("time", &format_seconds(results.iter().map(|result| result.elapsed).sum())),
    ];
    writer
        .create_element(tag)
        .with_attributes(attributes)
        .write_inner_content(write_content)
        .map(drop)
}

fn write_test_case(writer: &mut Writer<Vec<u8>>, result: &TestResult) -> io::Result<()> {
    let file = sanitize_text(&result.test.file.to_string_lossy());
    let element = writer.create_element("testcase").with_attributes([
        ("name", &*sanitize_text(&result.test.name)),
        ("classname", &file),
        ("file", &file),
        ("line", &result.test.location.line().to_string()),
        ("time", &format_seconds(result.elapsed)),
    ]);
    let Some(mismatch) = result.list_mismatches().next().filter(|_| !result.report.is_passed)
    else {
        return element.write_empty().map(drop);
    };
    let message =
        sanitize_text(&format!("expected: {}; actual: {}", mismatch.expected, mismatch.actual));
    let details = sanitize_text(&result.format_details(false));
    let write_failure = |writer: &mut Writer<Vec<u8>>| {
        let failure = writer.create_element("failure").with_attribute(("message", &*message));
        failure.write_text_content(BytesText::new(&details)).map(drop)
    };
    element.write_inner_content(write_failure).map(drop)
}

fn format_seconds(duration: Duration) -> String {
    format!("{:.3}", duration.as_secs_f64())
}

/// Replaces the characters that XML 1.0 cannot represent.
fn sanitize_text(text: &str) -> String {
    let is_forbidden =
        |character| matches!(character, '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    text.replace(is_forbidden, "\u{fffd}")
}
