use super::{PenaltyError, thresholds::Thresholds};
use crate::separable::impl_penalty_by_blocks;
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

    /// Replaces the weights: one per group, in the groups' order, each in `[0, ∞]`.
    pub fn with_weights(self, weights: impl AsRef<[f64]>) -> Result<Self, PenaltyError> {
        Ok(Self { thresholds: self.thresholds.with_weights(weights.as_ref())?, ..self })
    }

    /// The strength `λ`.
    pub fn lambda(&self) -> f64 {
        self.thresholds.lambda
    }

    /// The weights `wₖ`.
    pub fn weights(&self) -> &[f64] {
        &self.thresholds.weights
    }
}

impl BlockPenalty for GroupNormL2 {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        self.thresholds.value(k, norm(x))
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        super::shrink(x, self.thresholds.shrinkage(k, step));
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        Some(self.thresholds.conjugate(k, norm(v)))
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        Some(self.thresholds.dual_scale(k, norm(v)))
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

    fn radial_slope(&self, k: usize, _: f64) -> Option<RadialSlope> {
        Some(self.thresholds.slope(k))
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.thresholds.of(k) == 0.0
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let thresholds = self.thresholds.with_lambda(lambda);
        Some(Box::new(Self { groups: self.groups.clone(), thresholds }))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        Some(self.thresholds.lambda_max(k, norm(gradient)))
    }
}

impl_penalty_by_blocks!(GroupNormL2);
