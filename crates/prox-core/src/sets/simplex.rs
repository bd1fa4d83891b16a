//! The projection by sorting of Duchi, Shalev-Shwartz, Singer and Chandra 2008, *Efficient
//! projections onto the ℓ1-ball for learning in high dimensions*. Here the result is rescaled to
//! its exact sum.

use super::set::{Set, impl_penalty_for_set};
use crate::parameters::{PenaltyError, check_size};
use crate::thresholding::PRIMAL_SLACK;

/// The constraint `β ≥ 0` and `Σⱼ βⱼ = total`.
///
/// ```
/// use prox_core::{Penalty, Simplex};
///
/// let mut x = [1.0, 0.5, -1.0];
/// Simplex::new(1.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.75, 0.25, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simplex {
    total: f64,
}

impl Simplex {
    /// The constraint with a finite `total ≥ 0`.
    pub fn new(total: f64) -> Result<Self, PenaltyError> {
        Ok(Self { total: check_size("total", total)? })
    }
}

impl Set for Simplex {
    const IS_BOUNDED: bool = true;

    fn contains(&self, x: &[f64]) -> bool {
        let excess = x.iter().sum::<f64>() - self.total;
        x.iter().all(|&x| x >= 0.0) && excess.abs() <= PRIMAL_SLACK * self.total
    }

    fn project(&self, x: &mut [f64]) {
        project(x, self.total);
    }

    fn support(&self, v: &[f64]) -> f64 {
        self.total * v.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }
}

impl_penalty_for_set!(Simplex);

/// Lowers all entries by the one amount that makes the positive parts sum to `total`.
pub(super) fn project(x: &mut [f64], total: f64) {
    let mut sorted = x.to_vec();
    sorted.sort_unstable_by(|a, b| b.total_cmp(a));
    // Measured from the largest entry, the result keeps its digits however large that is.
    let (top, mut sum, mut level) = (sorted.first().copied().unwrap_or(0.0), 0.0, -total);
    for (count, entry) in (1..).zip(sorted) {
        if count > 1 && entry - top <= level {
            break;
        }
        sum += entry - top;
        level = (sum - total) / f64::from(count);
    }
    x.iter_mut().for_each(|x| *x = (*x - top - level).max(0.0));
    let reached: f64 = x.iter().sum();
    x.iter_mut().filter(|x| **x > 0.0).for_each(|x| *x *= total / reached);
}
