use std::sync::Arc;

use super::PenaltyError;
use crate::RadialSlope;
use crate::strength::times;

/// The scalar side of a weighted norm `λ wₖ ‖x‖`, where 0 and ∞ need care.
#[derive(Clone, Debug)]
pub(super) struct Thresholds {
    pub lambda: f64,
    pub weights: Arc<[f64]>,
}

impl Thresholds {
    pub fn new(lambda: f64, weights: Arc<[f64]>) -> Result<Self, PenaltyError> {
        Ok(Self { lambda: super::check_size("lambda", lambda)?, weights })
    }

    /// With the root of each group's size as its weight.
    pub fn by_size(lambda: f64, groups: &crate::Groups) -> Result<Self, PenaltyError> {
        Self::new(lambda, groups.iter().map(|columns| (columns.len() as f64).sqrt()).collect())
    }

    pub fn with_weights(&self, weights: &[f64]) -> Result<Self, PenaltyError> {
        let is_allowed = |weight: f64| weight >= 0.0;
        let weights =
            super::checked_list("weights", weights, self.weights.len(), is_allowed, "at least 0")?;
        Ok(Self { lambda: self.lambda, weights })
    }

    pub fn with_lambda(&self, lambda: f64) -> Self {
        Self { lambda, weights: self.weights.clone() }
    }

    /// `λ wₖ`.
    #[inline]
    pub fn of(&self, k: usize) -> f64 {
        times(self.lambda, self.weights[k])
    }

    /// By how much the prox shortens block `k`.
    #[inline]
    pub fn shrinkage(&self, k: usize, step: f64) -> f64 {
        times(step, self.of(k))
    }

    pub fn value(&self, k: usize, norm: f64) -> f64 {
        if norm == 0.0 { 0.0 } else { self.of(k) * norm }
    }

    pub fn conjugate(&self, k: usize, norm: f64) -> f64 {
        if norm <= self.of(k) { 0.0 } else { f64::INFINITY }
    }

    pub fn dual_scale(&self, k: usize, norm: f64) -> f64 {
        if norm == 0.0 { f64::INFINITY } else { self.of(k) / norm }
    }

    /// The distance to the subdifferential at zero, a ball. NaN stays NaN.
    pub fn excess(&self, k: usize, norm: f64) -> f64 {
        if norm <= self.of(k) { 0.0 } else { norm - self.of(k) }
    }

    pub fn slope(&self, k: usize) -> RadialSlope {
        RadialSlope { first: self.of(k), second: 0.0 }
    }

    pub fn lambda_max(&self, k: usize, norm: f64) -> f64 {
        if norm == 0.0 { 0.0 } else { norm / self.weights[k] }
    }
}
