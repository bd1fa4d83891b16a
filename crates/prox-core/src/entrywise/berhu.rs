//! Owen 2007, *A robust hybrid of lasso and ridge regression*.

use super::sum::{Entrywise, Scalar};
use crate::parameters::{PenaltyError, check_positive};
use crate::thresholding::soft;

/// The reversed Huber penalty: `λ|βⱼ|` up to `δ`, and `λ(βⱼ² + δ²) / (2δ)` beyond.
///
/// ```
/// use prox_core::{Berhu, Penalty};
///
/// let mut x = [1.5, 6.0];
/// Berhu::new(1.0, 1.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.5, 3.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type Berhu = Entrywise<Reversed>;

#[derive(Clone, Debug)]
pub struct Reversed(f64);

impl Berhu {
    /// The penalty at the finite strength `lambda ≥ 0`, with a finite `delta > 0`.
    pub fn new(lambda: f64, delta: f64) -> Result<Self, PenaltyError> {
        Self::of(lambda, Reversed(check_positive("delta", delta)?))
    }
}

impl Scalar for Reversed {
    const IS_SCALABLE: bool = true;

    fn value(&self, _: usize, x: f64) -> f64 {
        x.abs() + (x.abs() - self.0).max(0.0).powi(2) / (2.0 * self.0)
    }

    fn prox(&self, _: usize, x: f64, step: f64) -> f64 {
        if x.abs() <= self.0 + step { soft(x, step) } else { x / (1.0 + step / self.0) }
    }

    fn conjugate(&self, _: usize, v: f64) -> f64 {
        self.0 * (v * v - 1.0).max(0.0) / 2.0
    }
}
