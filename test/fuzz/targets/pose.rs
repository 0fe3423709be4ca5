//! Fuzzes the parsers of poses and pose lists.
#![no_main]

use navtree::literal::{Places, Target};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let places = Places::default();
    let list = Target::parse_list(text, &places).unwrap_or_default();
    for target in Target::parse(text, &places).into_iter().chain(list) {
        let rotation = target.orientation.map(|quaternion| quaternion.0).unwrap_or_default();
        assert!(target.position.iter().chain(&rotation).all(|part| part.is_finite()), "{target}");
    }
});
