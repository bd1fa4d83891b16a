use std::sync::Arc;

use crate::RadialSlope;
use crate::parameters::{PenaltyError, check_size, checked_list};
use crate::strength::times;

/// The scalar side of a weighted norm `λ wₖ ‖x‖`, where 0 and ∞ need care.
#[derive(Clone, Debug)]
pub(super) struct Thresholds {
    pub lambda: f64,
    pub weights: Arc<[f64]>,
}

impl Thresholds {
    pub fn new(lambda: f64, weights: Arc<[f64]>) -> Result<Self, PenaltyError> {
        Ok(Self { lambda: check_size("lambda", lambda)?, weights })
    }

    /// With the root of each group's size as its weight.
    pub fn by_size(lambda: f64, groups: &crate::Groups) -> Result<Self, PenaltyError> {
        Self::new(lambda, groups.iter().map(|columns| (columns.len() as f64).sqrt()).collect())
    }

    pub fn with_weights(&self, weights: &[f64]) -> Result<Self, PenaltyError> {
        let is_allowed = |weight: f64| weight >= 0.0;
        let weights =
            checked_list("weights", weights, self.weights.len(), is_allowed, "at least 0")?;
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

/// The strength and the weights of a penalty with the fields `groups` and `thresholds`.
macro_rules! weight_methods {
    () => {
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
    };
}

/// The methods of its [`BlockPenalty`](crate::BlockPenalty) that see only the `size` of a block.
macro_rules! norm_methods {
    ($size:ident) => {
        fn groups(&self) -> &Groups {
            &self.groups
        }

        fn block_value(&self, k: usize, x: &[f64]) -> f64 {
            self.thresholds.value(k, $size(x))
        }

        fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
            Some(self.thresholds.conjugate(k, $size(v)))
        }

        fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
            Some(self.thresholds.dual_scale(k, $size(v)))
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
            Some(self.thresholds.lambda_max(k, $size(gradient)))
        }
    };
}

pub(super) use {norm_methods, weight_methods};
