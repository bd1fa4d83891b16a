use super::sum::{Entrywise, Scalar};
use crate::BlockProperties;
use crate::parameters::{PenaltyError, check};

/// The quantile's check function, `λ Σⱼ max(q·xⱼ, (q − 1)·xⱼ)`. At `q = 1` it sums the positive parts.
///
/// ```
/// use prox_core::{Penalty, Pinball};
///
/// assert_eq!(Pinball::new(1.0, 0.75)?.value(&[4.0, -4.0]), 4.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type Pinball = Entrywise<Check>;

#[derive(Clone, Debug)]
pub struct Check(f64);

impl Pinball {
    /// The loss at the finite strength `lambda ≥ 0`, with `0 ≤ q ≤ 1`.
    pub fn new(lambda: f64, q: f64) -> Result<Self, PenaltyError> {
        Self::of(lambda, Check(check("q", q, (0.0..=1.0).contains(&q), "from 0 to 1")?))
    }
}

impl Scalar for Check {
    const PROPERTIES: BlockProperties = BlockProperties::UNCONSTRAINED;

    fn value(&self, _: usize, x: f64) -> f64 {
        (self.0 * x).max((self.0 - 1.0) * x)
    }

    fn prox(&self, _: usize, x: f64, step: f64) -> f64 {
        x - x.max(step * (self.0 - 1.0)).min(step * self.0)
    }

    fn dual_range(&self, _: usize) -> [f64; 2] {
        [self.0 - 1.0, self.0]
    }
}
