use crate::parameters::{PenaltyError, check_size};
use crate::thresholding::{largest_over_top_sums, soft};
use crate::vector::{norm_l1, norm_linf};
use crate::{BlockProperties, Penalty};

/// `λ‖β‖₁² / 2`, under which entries compete but never all vanish.
///
/// ```
/// use prox_core::{Penalty, SquaredNormL1};
///
/// let mut x = [4.0, 1.0];
/// SquaredNormL1::new(1.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [2.0, 0.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct SquaredNormL1 {
    lambda: f64,
}

impl SquaredNormL1 {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64) -> Result<Self, PenaltyError> {
        Ok(Self { lambda: check_size("lambda", lambda)? })
    }
}

impl Penalty for SquaredNormL1 {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * norm_l1(x).powi(2) / 2.0
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let amount =
            largest_over_top_sums(x, |sum, count| sum / ((step * self.lambda).recip() + count));
        x.iter_mut().for_each(|x| *x = soft(*x, amount));
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then(|| norm_linf(v).powi(2) / (2.0 * self.lambda))
    }

    fn dual_scale(&self, _: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then_some(f64::INFINITY)
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties::SYMMETRIC);
}
