//! Code that the fuzz targets share.

use std::time::Duration;

use navtree::engine::LeafScripts;
use navtree::robot::Robot;
use navtree::time::TreeTime;
use navtree::{Options, Status, check_text, load_text};

/// Checks the tree `xml`, formats its diagnostics, and ticks and halts it if it loads.
pub fn check_and_run(xml: &str) {
    let results = [Status::Running, Status::Success, Status::Failure].map(Into::into);
    let leaf_scripts = LeafScripts { results: [("A".into(), results.into())].into(), is_trace: true };
    let options = Options { leaf_scripts, ..Options::default() };
    let result = check_text(xml, "fuzz.xml", &Options::default());
    assert_eq!(result.diagnostics.to_string().is_empty(), result.diagnostics.listed().is_empty());
    let Ok(program) = load_text(xml, "fuzz.xml", &options) else { return };
    let (mut tree, mut robot) = (program.into_tree(), Robot::new(Default::default(), Default::default(), 0));
    let mut now = TreeTime::ZERO;
    tree.enable_activity_log();
    for tick in 1..=8 {
        now = now + Duration::from_millis(50);
        assert_ne!(tree.tick(now, &mut robot), Status::Idle);
        if tick % 4 == 0 {
            tree.halt(now, &mut robot);
            assert!(tree.statuses().all(|(_, status)| status != Status::Running));
        }
        tree.drain_activity().count();
    }
}
