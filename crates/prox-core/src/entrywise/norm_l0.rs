use super::sum::{Entrywise, Scalar};
use crate::PenaltyError;

/// `λ` times the number of non-zero entries. It is not convex.
///
/// ```
/// use prox_core::{NormL0, Penalty};
///
/// let mut x = [1.9, -2.1];
/// NormL0::new(2.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.0, -2.1]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type NormL0 = Entrywise<IsNonZero>;

#[derive(Clone, Debug)]
pub struct IsNonZero;

impl NormL0 {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64) -> Result<Self, PenaltyError> {
        Self::of(lambda, IsNonZero)
    }
}

impl Scalar for IsNonZero {
    fn value(&self, _: usize, x: f64) -> f64 {
        if x == 0.0 { 0.0 } else { 1.0 }
    }

    fn prox(&self, j: usize, x: f64, step: f64) -> f64 {
        self.best_of(j, x, step, [0.0, x])
    }

    fn concavity(&self) -> f64 {
        f64::INFINITY
    }
}
