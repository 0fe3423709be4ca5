//! Fuzzes the duration parser, and its round trip through the formatter.
#![no_main]

use navtree::literal::{DurationUnit, format_duration, parse_duration};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for unit in [DurationUnit::Milliseconds, DurationUnit::Seconds] {
        if let Ok(duration) = parse_duration(text, unit) {
            let reparsed = parse_duration(&format_duration(duration), unit)
                .expect("a formatted duration parses");
            assert!(reparsed.abs_diff(duration).as_millis() <= 5);
        }
    }
});
