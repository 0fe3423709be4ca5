//! Ids for our goals, which can be distinguished from other clients' without a list.

use uuid::{Builder, Uuid};

use crate::protocol::{CallId, GoalId};

/// The second half of each id identifies the run, and the first half is a counter.
#[derive(Debug)]
pub(super) struct IdGenerator {
    seed: u128,
    goals: u64,
    calls: u64,
}

impl IdGenerator {
    pub(super) fn new(seed: u128) -> Self {
        // The multiplication spreads the small seeds of simulations over all the bits.
        let seed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
        Self { seed, goals: 0, calls: 0 }
    }

    pub(super) fn goal(&mut self) -> GoalId {
        self.goals += 1;
        GoalId(self.create_uuid(self.goals))
    }

    /// Returns an id that no goal ever has.
    pub(super) fn unused(&self) -> GoalId {
        GoalId(self.create_uuid(0))
    }

    pub(super) fn is_own_id(&self, id: GoalId) -> bool {
        id.0.as_u64_pair().1 == self.unused().0.as_u64_pair().1
    }

    pub(super) fn call(&mut self) -> CallId {
        self.calls += 1;
        CallId(self.calls)
    }

    fn create_uuid(&self, number: u64) -> Uuid {
        // Consecutive ids differ in the digits that logs show, and never in the UUID's version
        // bits.
        let count = u128::from(number.wrapping_mul(0xc2b2_ae3d_27d5) << 16) << 64;
        Builder::from_random_bytes((self.seed ^ count).to_be_bytes()).into_uuid()
    }
}
