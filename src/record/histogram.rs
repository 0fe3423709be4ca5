//! Counts of integer values, in bounded memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Values below this are exact. Larger ones keep four significant digits.
const EXACT_BOUND: u64 = 10_000;

/// The count of each value. It is sparse, since most nodes of a large tree have few runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram(BTreeMap<u64, u64>);

impl Histogram {
    /// Counts `value`, rounded down to four significant digits.
    pub fn record(&mut self, value: u64) {
        let unit = 10u64.pow((value / (EXACT_BOUND / 10)).max(1).ilog10());
        *self.0.entry(value - value % unit).or_default() += 1;
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (&value, &count) in &other.0 {
            let total = self.0.entry(value).or_default();
            *total = total.saturating_add(count);
        }
    }

    /// Returns the number of recorded values.
    pub fn count(&self) -> u64 {
        self.0.values().fold(0, |total, &count| total.saturating_add(count))
    }

    /// Returns a percentile by the nearest rank, or `None` if there are no values.
    pub fn find_percentile(&self, percent: u64) -> Option<u64> {
        let mut rank = self.count().saturating_mul(percent).div_ceil(100).max(1);
        let mut entries = self.0.iter();
        let (&value, _) = entries.find(|&(_, &count)| {
            rank = rank.saturating_sub(count);
            rank == 0
        })?;
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_use_the_nearest_rank_and_four_digits() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.find_percentile(50), None);
        (1..=199).chain([9_999, 123_456]).for_each(|value| histogram.record(value));
        let percentiles = [0, 50, 95, 100].map(|percent| histogram.find_percentile(percent));
        assert_eq!(percentiles, [1, 101, 191, 123_400].map(Some));
        assert!(histogram.0.contains_key(&9_999));
    }
}
