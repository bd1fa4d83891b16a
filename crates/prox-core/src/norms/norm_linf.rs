use crate::parameters::{PenaltyError, check_size};
use crate::thresholding::{indicator, largest_over_top_sums, scale_within};
use crate::vector::{norm_l1, norm_linf};
use crate::{BlockProperties, Penalty};

/// The largest magnitude, `λ maxⱼ |βⱼ|`.
///
/// ```
/// use prox_core::{NormLinf, Penalty};
///
/// let mut x = [4.0, -3.0, 1.0];
/// NormLinf::new(2.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [2.5, -2.5, 1.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct NormLinf {
    lambda: f64,
}

impl NormLinf {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64) -> Result<Self, PenaltyError> {
        Ok(Self { lambda: check_size("lambda", lambda)? })
    }
}

impl Penalty for NormLinf {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * norm_linf(x)
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let level = largest_over_top_sums(x, |sum, count| (sum - step * self.lambda) / count);
        x.iter_mut().for_each(|x| *x = x.clamp(-level, level));
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then(|| indicator(norm_l1(v) <= self.lambda))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then(|| scale_within(self.lambda, norm_l1(v)))
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties::SYMMETRIC);
}
