use prox_core::{BatchPenalty, BlockPenalty, BlockProperties, Groups, RadialSlope, at_strength};

use crate::error::Result;

/// A penalty at some strength, on a design that may have a column of ones after its own.
pub struct WithIntercepts<'a> {
    given: &'a dyn BlockPenalty,
    penalty: Box<dyn BlockPenalty + 'a>,
    groups: Groups,
}

impl<'a> WithIntercepts<'a> {
    pub fn new(given: &'a dyn BlockPenalty, n_features: usize) -> Result<Self> {
        let groups = Groups::from_indices(n_features, given.groups().iter())?;
        Ok(Self { given, penalty: at_strength(given, 1.0), groups })
    }
}

#[deny(clippy::missing_trait_methods)]
impl BlockPenalty for WithIntercepts<'_> {
    prox_core::forward! { self => self.penalty;
        fn block_value(&Self, k: usize, x: &[f64]) -> f64;
        fn block_prox(&Self, k: usize, x: &mut [f64], step: f64);
        fn block_conjugate(&Self, k: usize, v: &[f64]) -> Option<f64>;
        fn block_dual_scale(&Self, k: usize, v: &[f64]) -> Option<f64>;
        fn block_subdifferential_distance(&Self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64>;
        fn radial_slope(&Self, k: usize, norm: f64) -> Option<RadialSlope>;
        fn support_slope(&Self, k: usize, x: &[f64], linear: &mut [f64]) -> Option<RadialSlope>;
        fn is_unpenalised(&Self, k: usize) -> bool;
        fn is_constraint(&Self, k: usize) -> bool;
        fn concavity(&Self) -> f64;
        fn properties(&Self, k: usize) -> BlockProperties;
        fn batches(&Self) -> Option<&dyn BatchPenalty>;
    }

    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let (given, groups) = (self.given, self.groups.clone());
        Some(Box::new(WithIntercepts { given, penalty: at_strength(given, lambda), groups }))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        self.given.block_lambda_max(k, gradient)
    }
}
