use std::ops::Deref;

use crate::{BlockPenalty, Groups, GroupsError, Penalty};

/// Any [`Penalty`] as a [`BlockPenalty`] whose one group holds every column: `g₀ = g`.
///
/// ```
/// use prox_core::{BlockPenalty, NormL1, SingleBlock};
///
/// let whole = NormL1::new(2.0, 3)?;
/// let single = SingleBlock::new(&whole, 3)?;
/// assert_eq!(single.groups().len(), 1);
/// assert_eq!(single.block_value(0, &[1.0, 0.0, -3.0]), 8.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct SingleBlock<P> {
    /// A reference, or at another strength a box.
    penalty: P,
    groups: Groups,
}

impl<'a> SingleBlock<&'a dyn Penalty> {
    /// `penalty` on vectors of length `n_features`.
    pub fn new(penalty: &'a dyn Penalty, n_features: usize) -> Result<Self, GroupsError> {
        Ok(Self { penalty, groups: Groups::from_sizes([n_features])? })
    }
}

impl<P: Penalty> SingleBlock<Box<P>> {
    /// The same for a penalty that it keeps.
    pub fn owning(penalty: P, n_features: usize) -> Result<Self, GroupsError> {
        Ok(Self { penalty: Box::new(penalty), groups: Groups::from_sizes([n_features])? })
    }

    /// That penalty.
    pub fn penalty(&self) -> &P {
        &self.penalty
    }
}

impl<P: Deref<Target: Penalty> + Send + Sync> BlockPenalty for SingleBlock<P> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        self.penalty.value(x)
    }

    fn block_prox(&self, _: usize, x: &mut [f64], step: f64) {
        self.penalty.prox(x, step);
    }

    fn block_conjugate(&self, _: usize, v: &[f64]) -> Option<f64> {
        self.penalty.conjugate(v)
    }

    fn block_dual_scale(&self, _: usize, v: &[f64]) -> Option<f64> {
        self.penalty.dual_scale(v)
    }

    fn block_subdifferential_distance(&self, _: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        self.penalty.subdifferential_distance(gradient, x)
    }

    fn concavity(&self) -> f64 {
        self.penalty.concavity()
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let penalty = self.penalty.with_strength(lambda)?;
        Some(Box::new(SingleBlock { penalty, groups: self.groups.clone() }))
    }
}
