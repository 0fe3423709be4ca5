//! Timeout and TimeoutTimer.

use navtree::Status::{Failure, Running};
use navtree::time::TreeTime;

use crate::harness::{TreeHarness, tree_time};

#[test]
fn each_timeout_counts_from_its_own_start_and_fails_on_a_tie() {
    let mut harness = TreeHarness::new(
        r#"<Fallback><Timeout msec="100"><AlwaysRunning/></Timeout><TimeoutTimer msec="0.2s"/></Fallback>"#,
    );
    for (now, status, deadline) in [
        (0, Running, tree_time(100)),
        (99, Running, tree_time(100)),
        (100, Running, tree_time(300)),
        (299, Running, tree_time(300)),
        (300, Failure, TreeTime::NEVER),
    ] {
        assert_eq!(
            (harness.tick(now), harness.tree.next_deadline()),
            (status, deadline),
            "at {now}"
        );
    }
}

#[test]
fn every_error_is_reported_with_its_file_and_line() {
    let xml = "<Sequence>\n<Timeout msec=\"ten\">\n<AlwaysRuning/></Timeout></Sequence>";
    let message = navtree::load_text(xml, "bad.xml", &Default::default()).unwrap_err().to_string();
    for expected_part in ["bad.xml:2", "`ten` is not a duration", "bad.xml:3", "`AlwaysRunning`?"] {
        assert!(message.contains(expected_part), "{message}");
    }
}
