//! Tibshirani, Saunders, Rosset, Zhu and Knight 2005, *Sparsity and smoothness via the fused
//! lasso*.

use super::total_variation::TotalVariation;
use crate::parameters::{PenaltyError, check_ratio, check_size};
use crate::thresholding::soft;
use crate::vector::norm_l1;
use crate::{BlockProperties, Penalty};

/// The fused lasso, `λ (s‖β‖₁ + (1 − s) Σⱼ |βⱼ₊₁ − βⱼ|)`, with `s = l1_ratio`.
///
/// ```
/// use prox_core::{FusedLasso, Penalty};
///
/// let mut x = [0.0, 0.0, 4.0, 4.0];
/// FusedLasso::new(2.0, 0.5)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.0, 0.0, 2.5, 2.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct FusedLasso {
    lambda: f64,
    l1_ratio: f64,
}

impl FusedLasso {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, l1_ratio: f64) -> Result<Self, PenaltyError> {
        Ok(Self { lambda: check_size("lambda", lambda)?, l1_ratio: check_ratio(l1_ratio)? })
    }

    fn variation(&self) -> TotalVariation {
        TotalVariation { lambda: self.lambda * (1.0 - self.l1_ratio) }
    }
}

impl Penalty for FusedLasso {
    fn value(&self, x: &[f64]) -> f64 {
        self.variation().value(x) + self.lambda * self.l1_ratio * norm_l1(x)
    }

    /// Shrinking keeps equal neighbours equal and others in order, so it may follow the fusing.
    fn prox(&self, x: &mut [f64], step: f64) {
        self.variation().prox(x, step);
        x.iter_mut().for_each(|x| *x = soft(*x, step * self.lambda * self.l1_ratio));
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties::UNCONSTRAINED);
}
