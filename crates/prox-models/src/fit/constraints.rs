//! What a penalty forbids, found by asking it about far points.

use prox_core::BlockPenalty;
use prox_core::vector::is_zero;

/// Beyond any bound that means something, but with a finite square.
const FAR: f64 = 1e60;
/// In a larger group, several axes share a probe.
const MAX_PROBES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Constraint {
    None,
    /// Some entries are held to a sign or to zero, which means the same in any units.
    Signs,
    Other,
}

impl Constraint {
    /// That of group `k`, for a penalty at the strength 0.
    ///
    /// A convex set that holds every half-axis is the whole space, and one that instead projects some
    /// of them to zero only holds those signs.
    pub fn of(bare: &dyn BlockPenalty, k: usize) -> Self {
        if bare.is_unpenalised(k) {
            return Self::None;
        }
        let (len, mut found) = (bare.groups().group(k).len(), Self::None);
        for (axis, far) in (0..len.min(MAX_PROBES)).flat_map(|axis| [(axis, FAR), (axis, -FAR)]) {
            let probe = Vec::from_iter((0..len).map(|i| f64::from(i % MAX_PROBES == axis) * far));
            if bare.block_value(k, &probe).is_finite() {
                continue;
            }
            let mut nearest = probe.clone();
            bare.block_prox(k, &mut nearest, 1.0);
            if is_zero(&nearest) {
                found = Self::Signs;
            } else if nearest != probe {
                return Self::Other;
            }
        }
        found
    }
}
