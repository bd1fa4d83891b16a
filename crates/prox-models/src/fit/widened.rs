use prox_core::{BlockPenalty, Groups, RadialSlope, at_strength};

use crate::error::Result;

/// A penalty at some strength, on a design that may have a column of ones after its own.
pub struct Widened<'a> {
    given: &'a dyn BlockPenalty,
    penalty: Box<dyn BlockPenalty + 'a>,
    groups: Groups,
}

impl<'a> Widened<'a> {
    pub fn new(given: &'a dyn BlockPenalty, n_features: usize) -> Result<Self> {
        let groups = Groups::from_indices(n_features, given.groups().iter())?;
        Ok(Self { given, penalty: at_strength(given, 1.0), groups })
    }
}

impl BlockPenalty for Widened<'_> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        self.penalty.block_value(k, x)
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        self.penalty.block_prox(k, x, step);
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.penalty.block_conjugate(k, v)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.penalty.block_dual_scale(k, v)
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        self.penalty.block_subdifferential_distance(k, gradient, x)
    }

    fn radial_slope(&self, k: usize, norm: f64) -> Option<RadialSlope> {
        self.penalty.radial_slope(k, norm)
    }

    fn support_slope(&self, k: usize, x: &[f64], linear: &mut [f64]) -> Option<RadialSlope> {
        self.penalty.support_slope(k, x, linear)
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.penalty.is_unpenalised(k)
    }

    fn is_constraint(&self, k: usize) -> bool {
        self.penalty.is_constraint(k)
    }

    fn concavity(&self) -> f64 {
        self.penalty.concavity()
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let (given, groups) = (self.given, self.groups.clone());
        Some(Box::new(Widened { given, penalty: at_strength(given, lambda), groups }))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        self.given.block_lambda_max(k, gradient)
    }
}
