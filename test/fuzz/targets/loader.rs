//! Fuzzes the loader with whole tree files.
#![no_main]

libfuzzer_sys::fuzz_target!(|xml: &str| navtree_fuzz::check_and_run(xml));
