//! A summary of a variable's distinct values, from which a curve takes its knots where the rows are in blocks.
//!
//! The values with the smallest hashes are a uniform sample, which gives quantiles. The tails are kept as in an
//! all-distances sketch (Cohen 2015, *All-distances sketches, revisited*): whole at the ends and ever thinner
//! inwards, so that an empty stretch shows at any depth. Neither depends on the order of the rows or on the blocks.

use std::collections::BinaryHeap;

use super::spline::Basis;

/// Up to so many values are all kept. Of more, a sample of this size gives quantiles to about 1% of the ranks.
const SAMPLE_SIZE: usize = 4096;
/// A value is also kept if fewer than this many of those beyond it, on one side, have a smaller hash.
const TAIL_SIZE: usize = 64;

/// Ascending. A billion values leave about 5,700.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct DistinctValues(Vec<f64>);

impl DistinctValues {
    /// Of values that are not NaN.
    pub fn new(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        let largest = largest_sampled_hash(&values);
        let mut is_kept = Vec::from_iter(values.iter().map(|&value| hash(value) <= largest));
        keep_tail(values.iter().zip(&mut is_kept));
        keep_tail(values.iter().zip(&mut is_kept).rev());
        Self(
            values
                .into_iter()
                .zip(is_kept)
                .filter_map(|(value, is_kept)| is_kept.then_some(value))
                .collect(),
        )
    }

    pub fn merge(&mut self, other: &Self) {
        *self = Self::new([&self.0[..], &other.0].concat());
    }

    pub fn basis(&self) -> Option<Basis> {
        let largest = largest_sampled_hash(&self.0);
        Basis::new(self.0.clone(), |value| hash(value) <= largest)
    }
}

fn largest_sampled_hash(values: &[f64]) -> u64 {
    if values.len() <= SAMPLE_SIZE {
        return u64::MAX;
    }
    *Vec::from_iter(values.iter().copied().map(hash)).select_nth_unstable(SAMPLE_SIZE - 1).1
}

/// Marks each value whose hash is among the smallest so far.
fn keep_tail<'v>(from_outside: impl Iterator<Item = (&'v f64, &'v mut bool)>) {
    let mut smallest = BinaryHeap::from([u64::MAX; TAIL_SIZE]);
    for (&value, is_kept) in from_outside {
        if let Some(mut largest) = smallest.peek_mut().filter(|largest| hash(value) < **largest) {
            (*largest, *is_kept) = (hash(value), true);
        }
    }
}

/// The output function of SplitMix64, which is one to one. Adding 0 makes the two zeros one value.
fn hash(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits().wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
