use crate::parameters::{PenaltyError, check_size};
use crate::thresholding::{indicator, scale_within, shrink};
use crate::vector::norm;
use crate::{BlockProperties, Penalty};

/// The Euclidean norm of the whole vector, `λ‖β‖₂`.
///
/// ```
/// use prox_core::{NormL2, Penalty};
///
/// let mut x = [3.0, 4.0];
/// NormL2::new(2.5)?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.5, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct NormL2 {
    lambda: f64,
}

impl NormL2 {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64) -> Result<Self, PenaltyError> {
        Ok(Self { lambda: check_size("lambda", lambda)? })
    }
}

impl Penalty for NormL2 {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * norm(x)
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        shrink(x, step * self.lambda);
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then(|| indicator(norm(v) <= self.lambda))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then(|| scale_within(self.lambda, norm(v)))
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties::SYMMETRIC);
}
