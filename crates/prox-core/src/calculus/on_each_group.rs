use crate::parameters::{PenaltyError, check_length};
use crate::separable::impl_penalty_by_blocks;
use crate::{BlockPenalty, Groups, Penalty};

/// One penalty on every group, `Σₖ g(β[Gₖ])`. It suits both solvers.
///
/// ```
/// use prox_core::{Groups, OnEachGroup, Penalty, Simplex};
///
/// let mut x = [1.0, 1.0, 3.0, 0.0];
/// OnEachGroup::of(Simplex::new(1.0)?, Groups::from_sizes([2, 2])?)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.5, 0.5, 1.0, 0.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct OnEachGroup<P> {
    penalty: P,
    groups: Groups,
}

impl<P: Penalty> OnEachGroup<P> {
    /// `penalty` must take the length of every group.
    pub fn of(penalty: P, groups: Groups) -> Result<Self, PenaltyError> {
        if let Some(len) = penalty.n_features() {
            groups.iter().try_for_each(|group| check_length("a group", len, group.len()))?;
        }
        Ok(Self { penalty, groups })
    }
}

impl<P: Penalty> BlockPenalty for OnEachGroup<P> {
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

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let penalty = self.penalty.with_strength(lambda)?;
        Some(Box::new(OnEachGroup { penalty, groups: self.groups.clone() }))
    }

    fn concavity(&self) -> f64 {
        self.penalty.concavity()
    }
}

impl_penalty_by_blocks!(OnEachGroup<P>, P: Penalty);
