//! Tibshirani 1996, *Regression shrinkage and selection via the lasso*.

use super::thresholds::{Thresholds, norm_methods, weight_methods};
use crate::parameters::PenaltyError;
use crate::separable::impl_penalty_by_blocks;
use crate::thresholding::soft;
use crate::{BlockPenalty, Groups, RadialSlope};

/// The lasso penalty, `λ Σⱼ wⱼ |βⱼ|`, with `wⱼ = 1` by default. Each column is its own group.
///
/// A weight of 0 leaves a column unpenalised. A weight of `∞` holds it at zero, whatever `λ` is.
///
/// ```
/// use prox_core::{NormL1, Penalty};
///
/// let penalty = NormL1::new(1.0, 3)?.with_weights([1.0, 1.0, 0.0])?;
/// let mut x = [-3.0, 0.5, 0.5];
/// penalty.prox(&mut x, 2.0);
/// assert_eq!(x, [-1.0, 0.0, 0.5]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct NormL1 {
    groups: Groups,
    thresholds: Thresholds,
}

impl NormL1 {
    /// The penalty on `n_features` columns, at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, n_features: usize) -> Result<Self, PenaltyError> {
        let groups = Groups::singletons(n_features)?;
        Ok(Self { thresholds: Thresholds::new(lambda, vec![1.0; n_features].into())?, groups })
    }

    weight_methods!();
}

fn magnitude(x: &[f64]) -> f64 {
    x[0].abs()
}

impl BlockPenalty for NormL1 {
    norm_methods!(magnitude);

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        x[0] = soft(x[0], self.thresholds.shrinkage(k, step));
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        Some(if x[0] == 0.0 {
            self.thresholds.excess(k, gradient[0].abs())
        } else {
            (gradient[0] + self.thresholds.of(k) * x[0].signum()).abs()
        })
    }
}

impl_penalty_by_blocks!(NormL1);
