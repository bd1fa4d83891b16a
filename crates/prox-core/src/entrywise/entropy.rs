use super::sum::{Entrywise, Scalar};
use crate::thresholding::indicator;
use crate::{BlockProperties, Constraint, PenaltyError};

/// Newton's method falls to the root from above, and needs about six.
const MAX_STEPS: usize = 50;

/// `λ Σⱼ xⱼ ln xⱼ`, for `x ≥ 0`.
///
/// ```
/// use prox_core::{NegativeEntropy, Penalty};
///
/// let mut x = [2.0];
/// NegativeEntropy::new(1.0)?.prox(&mut x, 1.0);
/// assert!((x[0] - 1.0).abs() < 1e-12);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type NegativeEntropy = Entrywise<Information>;

#[derive(Clone, Debug)]
pub struct Information;

impl NegativeEntropy {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64) -> Result<Self, PenaltyError> {
        Self::of(lambda, Information)
    }
}

impl Scalar for Information {
    const PROPERTIES: BlockProperties = BlockProperties::confined(Constraint::Signs);

    fn value(&self, _: usize, x: f64) -> f64 {
        if x > 0.0 { x * x.ln() } else { indicator(x == 0.0) }
    }

    /// The result is `step · exp(u)`, where `exp(u) + u` has a known value.
    fn prox(&self, _: usize, x: f64, step: f64) -> f64 {
        let target = x / step - 1.0 - step.ln();
        if !target.is_finite() {
            return x.max(0.0);
        }
        let mut u = if target > 1.0 { target.ln() } else { target };
        for _ in 0..MAX_STEPS {
            let next = u - (u.exp() + u - target) / (u.exp() + 1.0);
            if !(next < u) {
                break;
            }
            u = next;
        }
        step * u.exp()
    }

    fn conjugate(&self, _: usize, v: f64) -> f64 {
        (v - 1.0).exp()
    }
}
