use super::sum::{Entrywise, Scalar};
use crate::parameters::{PenaltyError, check_positive};

/// `λ Σⱼ s · ln(1 + |βⱼ|/s)`, which is the lasso for entries far below the scale `s`. It is not convex.
///
/// ```
/// use prox_core::{LogPenalty, Penalty};
///
/// let mut x = [0.5, 1.5];
/// LogPenalty::new(1.0, 1.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.0, 1.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type LogPenalty = Entrywise<Logarithmic>;

#[derive(Clone, Debug)]
pub struct Logarithmic(f64);

impl LogPenalty {
    /// The penalty at the finite strength `lambda ≥ 0`, with a finite `scale > 0`.
    pub fn new(lambda: f64, scale: f64) -> Result<Self, PenaltyError> {
        Self::of(lambda, Logarithmic(check_positive("scale", scale)?))
    }
}

impl Scalar for Logarithmic {
    fn value(&self, _: usize, x: f64) -> f64 {
        self.0 * (x.abs() / self.0).ln_1p()
    }

    fn prox(&self, j: usize, x: f64, step: f64) -> f64 {
        let (size, scale) = (x.abs(), self.0);
        let root = ((size + scale).powi(2) - 4.0 * step * scale).max(0.0).sqrt();
        let shrunk = size - 2.0 * step * scale / (size + scale + root);
        self.best_of(j, x, step, [0.0, shrunk.max(0.0).copysign(x)])
    }

    fn concavity(&self) -> f64 {
        self.0.recip()
    }
}
