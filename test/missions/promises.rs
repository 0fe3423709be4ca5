//! Property test: the stop promises hold for random trees under random faults, as the servers
//! observe.
//!
//! `PROPTEST_CASES` sets the number of cases, and `PROPTEST_RNG_SEED` sets the seed.

mod case;
mod invariants;
mod regressions;
mod strategies;
mod timing;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, contextualize_config};

fn create_config() -> ProptestConfig {
    contextualize_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 3000,
        ..ProptestConfig::default()
    })
}

proptest! {
    #![proptest_config(create_config())]

    #[test]
    fn every_promise_holds_for_random_trees_under_random_faults(case in strategies::any_case(0)) {
        invariants::check_case(&case).map_err(TestCaseError::fail)?;
    }
}

proptest! {
    // Each case starts a process.
    #![proptest_config(ProptestConfig { cases: create_config().cases / 15, ..create_config() })]

    #[test]
    fn every_promise_holds_with_leaves_in_python(case in strategies::any_case(56)) {
        invariants::check_case(&case).map_err(TestCaseError::fail)?;
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: create_config().cases / 5, ..create_config() })]

    #[test]
    fn every_promise_holds_under_pause_while(case in strategies::any_case_with_holds()) {
        invariants::check_case(&case).map_err(TestCaseError::fail)?;
    }
}
