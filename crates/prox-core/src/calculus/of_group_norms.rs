use crate::nearby::{conjugate_near, value_near};
use crate::parameters::{PenaltyError, check_length};
use crate::probes::{ignores_signs, prox_of, require};
use crate::vector::{norm, norm_of};
use crate::{BlockProperties, Groups, Penalty};

/// A penalty on the groups' norms, `g(‖β[G₁]‖, ‖β[G₂]‖, …)`. Columns in no group are unpenalised.
///
/// ```
/// use prox_core::{BallL0, Groups, OfGroupNorms, Penalty};
///
/// let mut x = [3.0, 4.0, 4.5];
/// OfGroupNorms::of(BallL0::new(1), Groups::from_sizes([2, 1])?)?.prox(&mut x, 1.0);
/// assert_eq!(x, [3.0, 4.0, 0.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct OfGroupNorms<P> {
    penalty: P,
    groups: Groups,
}

impl<P: Penalty> OfGroupNorms<P> {
    /// Refuses a penalty that minds signs, at some trial points.
    pub fn of(penalty: P, groups: Groups) -> Result<Self, PenaltyError> {
        check_length("groups", penalty.n_features().unwrap_or(groups.len()), groups.len())?;
        require(ignores_signs(&penalty, groups.len()), "a penalty on norms must ignore signs")?;
        Ok(Self { penalty, groups })
    }

    fn norms(&self, x: &[f64]) -> Vec<f64> {
        self.groups.iter().map(|group| norm_of(group.iter().map(|&j| x[j]))).collect()
    }

    fn dual_norms(&self, v: &[f64]) -> Option<Vec<f64>> {
        self.groups.ungrouped().is_empty().then(|| self.norms(v))
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for OfGroupNorms<P> {
    fn value(&self, x: &[f64]) -> f64 {
        value_near(&self.penalty, &self.norms(x), norm(x))
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let before = self.norms(x);
        let after = prox_of(&self.penalty, &before, step);
        for ((group, before), after) in self.groups.iter().zip(before).zip(after) {
            if before > 0.0 {
                group.iter().for_each(|&j| x[j] *= after / before);
            } else if let Some(&first) = group.first() {
                x[first] = after;
            }
        }
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.groups.n_features())
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        conjugate_near(&self.penalty, &self.dual_norms(v)?)
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        self.penalty.dual_scale(&self.dual_norms(v)?)
    }

    fn with_strength(&self, lambda: f64) -> Option<Box<dyn Penalty + '_>> {
        let penalty = self.penalty.with_strength(lambda)?;
        Some(Box::new(OfGroupNorms { penalty, groups: self.groups.clone() }))
    }

    fn concavity(&self) -> f64 {
        self.penalty.concavity()
    }

    fn whole_properties(&self) -> BlockProperties {
        let own = self.penalty.whole_properties().in_other_coordinates();
        BlockProperties { ignores_signs: Some(true), ..own }
    }

    crate::penalty::combinator_without!(prox_by_entry, subdifferential_distance);
}
