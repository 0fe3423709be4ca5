//! BehaviorTree.CPP's results, tick by tick, through `navtree trace`.
//!
//! `conformance.jsonl.gz` is generated data. Each line is a tree, the results of its leaves, and
//! what BehaviorTree.CPP 4.11.2 did with them at each tick and halt.

use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::harness::run_trace;

fn replay_case(case: &Value) -> Value {
    let mut arguments = vec!["--json".to_string()];
    for (name, results) in case["leaves"].as_object().unwrap() {
        let results: Vec<String> = serde_json::from_value(results.clone()).unwrap();
        arguments.push(format!("--leaf={name}={}", results.join(",")));
    }
    let mut tick_count = 0;
    for step in case["ticks"].as_array().unwrap() {
        match step.get("halt") {
            Some(_) => arguments.push(format!("--halt-after={tick_count}")),
            None => tick_count += 1,
        }
    }
    arguments.push(format!("--ticks={tick_count}"));
    let output = run_trace(case["xml"].as_str().unwrap(), &arguments.join(" "));
    assert_eq!(output.code, 0, "{}: {}", case["id"], output.stderr);
    serde_json::from_str(&output.stdout).unwrap()
}

#[test]
fn every_recorded_case_gives_the_same_ticks_and_blackboard() {
    let lines = BufReader::new(GzDecoder::new(&include_bytes!("conformance.jsonl.gz")[..])).lines();
    let cases: Vec<Value> =
        lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    assert_eq!(cases.len(), 1636);
    for case in cases {
        let recorded = json!({ "ticks": case["ticks"], "blackboard": case["blackboard"] });
        assert_eq!(replay_case(&case), recorded, "{}: {}", case["id"], case["xml"]);
    }
}
