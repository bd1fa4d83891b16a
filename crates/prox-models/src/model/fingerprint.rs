use std::sync::Arc;

/// Some sums over a regression's rows, by which a path knows whether they have changed since its fit.
#[derive(Clone)]
pub struct Fingerprint {
    pub sums: Arc<[f64]>,
    /// How far another order of summing may move each. Empty if the order is fixed.
    pub slacks: Arc<[f64]>,
}

impl Fingerprint {
    pub fn matches(&self, other: &Self) -> bool {
        let slacks = self.slacks.iter().copied().chain(std::iter::repeat(0.0));
        let mut pairs = self.sums.iter().zip(&other.sums[..]).zip(slacks);
        self.sums.len() == other.sums.len() && pairs.all(|((a, b), slack)| (a - b).abs() <= slack)
    }
}
