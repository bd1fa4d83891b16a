use super::{PenaltyError, thresholds::Thresholds};
use crate::separable::impl_penalty_by_blocks;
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

    /// Replaces the weights: one per column, each in `[0, ∞]`.
    pub fn with_weights(self, weights: impl AsRef<[f64]>) -> Result<Self, PenaltyError> {
        Ok(Self { thresholds: self.thresholds.with_weights(weights.as_ref())?, ..self })
    }

    /// The strength `λ`.
    pub fn lambda(&self) -> f64 {
        self.thresholds.lambda
    }

    /// The weights `wⱼ`.
    pub fn weights(&self) -> &[f64] {
        &self.thresholds.weights
    }
}

impl BlockPenalty for NormL1 {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        self.thresholds.value(k, x[0].abs())
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        x[0] = super::soft(x[0], self.thresholds.shrinkage(k, step));
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        Some(self.thresholds.conjugate(k, v[0].abs()))
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        Some(self.thresholds.dual_scale(k, v[0].abs()))
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        Some(if x[0] == 0.0 {
            self.thresholds.excess(k, gradient[0].abs())
        } else {
            (gradient[0] + self.thresholds.of(k) * x[0].signum()).abs()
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
        Some(self.thresholds.lambda_max(k, gradient[0].abs()))
    }
}

impl_penalty_by_blocks!(NormL1);
