use super::sum::{Entrywise, Scalar};
use crate::parameters::{PenaltyError, check_positive};
use crate::thresholding::soft;

/// `λ Σⱼ min(|βⱼ|, cap)`. It is not convex.
///
/// ```
/// use prox_core::{CappedL1, Penalty};
///
/// let mut x = [1.5, 3.0];
/// CappedL1::new(1.0, 2.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.5, 3.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type CappedL1 = Entrywise<Capped>;

#[derive(Clone, Debug)]
pub struct Capped(f64);

impl CappedL1 {
    /// The penalty at the finite strength `lambda ≥ 0`, with a finite `cap > 0`.
    pub fn new(lambda: f64, cap: f64) -> Result<Self, PenaltyError> {
        Self::of(lambda, Capped(check_positive("cap", cap)?))
    }
}

impl Scalar for Capped {
    fn value(&self, _: usize, x: f64) -> f64 {
        x.abs().min(self.0)
    }

    fn prox(&self, j: usize, x: f64, step: f64) -> f64 {
        self.best_of(j, x, step, [soft(x, step), x])
    }

    fn concavity(&self) -> f64 {
        f64::INFINITY
    }
}
