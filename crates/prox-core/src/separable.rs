use crate::vector::{gather, norm_of, scatter};
use crate::{BlockPenalty, BlockProperties, Penalty, decline};

/// A [`BlockPenalty`] as a [`Penalty`] on the whole vector: `g(β) = Σₖ gₖ(β[Gₖ])`.
///
/// This is how a penalty that is written block by block reaches FISTA. The built-in penalties
/// implement both traits and do not need it.
///
/// ```
/// use prox_core::{BlockPenalty, NormL1, Penalty, Separable};
///
/// let blocks: &dyn BlockPenalty = &NormL1::new(2.0, 3)?;
/// assert_eq!(Separable(blocks).value(&[1.0, 0.0, -3.0]), 8.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Separable<'a>(pub &'a dyn BlockPenalty);

impl Separable<'_> {
    fn check(&self, x: &[f64]) {
        assert_eq!(x.len(), self.0.groups().n_features(), "one entry per column of the groups");
    }

    fn map_blocks<T>(
        &self,
        x: &[f64],
        mut of_block: impl FnMut(usize, &[f64]) -> T,
    ) -> impl Iterator<Item = T> {
        self.check(x);
        let mut block = Vec::new();
        let groups = self.0.groups().iter().enumerate();
        groups.map(move |(k, columns)| of_block(k, gather(x, columns, &mut block)))
    }

    fn vanishes_outside_groups(&self, v: &[f64]) -> bool {
        self.0.groups().ungrouped().iter().all(|&j| v[j] == 0.0)
    }
}

/// Generic, so that a built-in penalty's short blocks cost no call each.
pub(crate) fn prox_by_blocks(penalty: &(impl BlockPenalty + ?Sized), x: &mut [f64], step: f64) {
    assert_eq!(x.len(), penalty.groups().n_features(), "one entry per column of the groups");
    let mut block = Vec::new();
    for (k, columns) in penalty.groups().iter().enumerate() {
        if let &[j] = columns {
            penalty.block_prox(k, &mut x[j..=j], step);
        } else {
            penalty.block_prox(k, gather(x, columns, &mut block), step);
            scatter(&block, columns, x);
        }
    }
}

#[deny(clippy::missing_trait_methods)]
impl Penalty for Separable<'_> {
    fn value(&self, x: &[f64]) -> f64 {
        self.map_blocks(x, |k, x| self.0.block_value(k, x)).fold(0.0, |sum, value| sum + value)
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        prox_by_blocks(self.0, x, step);
    }

    fn prox_by_entry(&self, x: &mut [f64], steps: &[f64]) -> bool {
        self.0.groups().iter().enumerate().all(|(k, columns)| {
            let &[j] = columns else { return false };
            self.0.block_prox(k, &mut x[j..=j], steps[j]);
            true
        })
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.0.groups().n_features())
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        let sum = self.map_blocks(v, |k, v| self.0.block_conjugate(k, v)).sum::<Option<f64>>()?;
        Some(if self.vanishes_outside_groups(v) { sum } else { f64::INFINITY })
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        let mut scales = self.map_blocks(v, |k, v| self.0.block_dual_scale(k, v));
        let least = scales.try_fold(f64::INFINITY, |least, scale| Some(least.min(scale?)))?;
        Some(if self.vanishes_outside_groups(v) { least } else { 0.0 })
    }

    fn subdifferential_distance(&self, gradient: &[f64], x: &[f64]) -> Option<f64> {
        self.check(gradient);
        let (groups, mut block) = (self.0.groups(), Vec::new());
        let distances = self.map_blocks(x, |k, x| {
            let gradient = gather(gradient, groups.group(k), &mut block);
            self.0.block_subdifferential_distance(k, gradient, x)
        });
        let distances = distances.collect::<Option<Vec<f64>>>()?;
        let ungrouped = groups.ungrouped().iter().map(|&j| gradient[j]);
        Some(norm_of(distances.iter().copied().chain(ungrouped)))
    }

    fn as_blocks(&self) -> Option<&dyn BlockPenalty> {
        Some(self.0)
    }

    fn concavity(&self) -> f64 {
        self.0.concavity()
    }

    fn kkt_violation(&self, gradient: &[f64], x: &[f64]) -> f64 {
        crate::penalty::kkt_violation(self, gradient, x)
    }

    // Callers find these through `as_blocks`.
    decline! {
        fn with_strength(&Self, f64) -> Option<Box<dyn Penalty + '_>>;
        fn whole_properties(&Self) -> BlockProperties;
    }
}

/// Implements [`Penalty`] for a [`BlockPenalty`] by way of [`Separable`]. Generics follow the type.
macro_rules! impl_penalty_by_blocks {
    ($name:ty $(, $($generics:tt)+)?) => {
        impl$(<$($generics)+>)? $crate::Penalty for $name {
            $crate::forward! { self => $crate::Separable(self);
                fn value(&Self, x: &[f64]) -> f64;
                fn prox_by_entry(&Self, x: &mut [f64], steps: &[f64]) -> bool;
                fn n_features(&Self) -> Option<usize>;
                fn conjugate(&Self, v: &[f64]) -> Option<f64>;
                fn dual_scale(&Self, v: &[f64]) -> Option<f64>;
                fn subdifferential_distance(&Self, gradient: &[f64], x: &[f64]) -> Option<f64>;
            }
            fn prox(&self, x: &mut [f64], step: f64) {
                $crate::separable::prox_by_blocks(self, x, step)
            }
            fn as_blocks(&self) -> Option<&dyn $crate::BlockPenalty> {
                Some(self)
            }
        }
    };
}
pub(crate) use impl_penalty_by_blocks;
