use prox_core::{BatchPenalty, BlockPenalty, BlockProperties, Groups, RadialSlope, at_strength};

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

/// Methods that pass on to `self.penalty`.
macro_rules! forward {
    ($($method:ident($($name:ident: $kind:ty),*) $(-> $result:ty)?;)+) => {$(
        fn $method(&self, $($name: $kind),*) $(-> $result)? {
            self.penalty.$method($($name),*)
        }
    )+};
}

#[deny(clippy::missing_trait_methods)]
impl BlockPenalty for Widened<'_> {
    forward! {
        block_value(k: usize, x: &[f64]) -> f64;
        block_prox(k: usize, x: &mut [f64], step: f64);
        block_conjugate(k: usize, v: &[f64]) -> Option<f64>;
        block_dual_scale(k: usize, v: &[f64]) -> Option<f64>;
        block_subdifferential_distance(k: usize, gradient: &[f64], x: &[f64]) -> Option<f64>;
        radial_slope(k: usize, norm: f64) -> Option<RadialSlope>;
        support_slope(k: usize, x: &[f64], linear: &mut [f64]) -> Option<RadialSlope>;
        is_unpenalised(k: usize) -> bool;
        is_constraint(k: usize) -> bool;
        concavity() -> f64;
        properties(k: usize) -> BlockProperties;
        batches() -> Option<&dyn BatchPenalty>;
    }

    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let (given, groups) = (self.given, self.groups.clone());
        Some(Box::new(Widened { given, penalty: at_strength(given, lambda), groups }))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        self.given.block_lambda_max(k, gradient)
    }
}
