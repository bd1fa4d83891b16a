//! Yuan and Lin 2006, *Model selection and estimation in regression with grouped variables*. Here
//! the groups need not be orthonormal.

use super::thresholds::{Thresholds, norm_methods, weight_methods};
use crate::parameters::PenaltyError;
use crate::separable::impl_penalty_by_blocks;
use crate::thresholding::shrink;
use crate::vector::{norm, norm_of};
use crate::{BlockPenalty, Groups, RadialSlope};

/// The group lasso penalty, `λ Σₖ wₖ ‖β[Gₖ]‖₂`, with `wₖ = √|Gₖ|` by default.
///
/// A weight of 0 leaves a group unpenalised. A weight of `∞` holds it at zero, whatever `λ` is.
///
/// ```
/// use prox_core::{GroupNormL2, Groups, Penalty};
///
/// let penalty = GroupNormL2::new(0.5, Groups::from_sizes([4, 1])?)?;
/// assert_eq!(penalty.value(&[1.0, 1.0, 1.0, 1.0, -3.0]), 0.5 * (2.0 * 2.0 + 3.0));
///
/// // The zero group's gradient is 1.5 too long; the other group is optimal.
/// let (gradient, beta) = ([0.0, 2.5, 0.0, 0.0, 0.5], [0.0, 0.0, 0.0, 0.0, -3.0]);
/// assert_eq!(penalty.kkt_violation(&gradient, &beta), 1.5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct GroupNormL2 {
    pub(super) groups: Groups,
    pub(super) thresholds: Thresholds,
}

impl GroupNormL2 {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, groups: Groups) -> Result<Self, PenaltyError> {
        Ok(Self { thresholds: Thresholds::by_size(lambda, &groups)?, groups })
    }

    weight_methods!();
}

impl BlockPenalty for GroupNormL2 {
    norm_methods!(norm);

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        shrink(x, self.thresholds.shrinkage(k, step));
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        assert_eq!(gradient.len(), x.len(), "the gradient and the block differ in length");
        let (length, threshold) = (norm(x), self.thresholds.of(k));
        Some(if length == 0.0 {
            self.thresholds.excess(k, norm(gradient))
        } else if threshold == f64::INFINITY {
            threshold
        } else {
            norm_of(gradient.iter().zip(x).map(|(g, x)| g + threshold * (x / length)))
        })
    }
}

impl_penalty_by_blocks!(GroupNormL2);
