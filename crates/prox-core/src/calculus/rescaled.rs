use std::sync::Arc;

use crate::nearby::{conjugate_near, value_near};
use crate::parameters::{PenaltyError, check_entries, checked_for};
use crate::probes::require;
use crate::vector::{norm, norm_linf};
use crate::{BlockProperties, Penalty};

/// A sum over entries in other units, `g(factors ∘ x)`.
///
/// ```
/// use prox_core::{NormL1, Penalty, Rescaled};
///
/// let mut x = [3.0, 3.0];
/// Rescaled::new(NormL1::new(1.0, 2)?, &[2.0, -0.5])?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.0, 2.5]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rescaled<P> {
    penalty: P,
    factors: Arc<[f64]>,
}

impl<P: Penalty> Rescaled<P> {
    /// With finite `factors` other than zero. Refuses a penalty without a [`prox_by_entry`](Penalty::prox_by_entry).
    pub fn new(penalty: P, factors: &[f64]) -> Result<Self, PenaltyError> {
        let factors = checked_for(&penalty, "factors", factors)?;
        check_entries("factors", &factors, |j| factors[j] == 0.0, "other than 0")?;
        let is_entrywise =
            penalty.prox_by_entry(&mut vec![0.0; factors.len()], &vec![1.0; factors.len()]);
        require(is_entrywise, "only a sum over single entries can have a factor for each")?;
        Ok(Self { penalty, factors })
    }

    fn dual(&self, v: &[f64]) -> Vec<f64> {
        v.iter().zip(&*self.factors).map(|(v, factor)| v / factor).collect()
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for Rescaled<P> {
    fn value(&self, x: &[f64]) -> f64 {
        let own = Vec::from_iter(x.iter().zip(&*self.factors).map(|(x, factor)| x * factor));
        // A power of two makes no rounding error, so it needs no allowance.
        let is_exact = self.factors.iter().all(|factor| factor.to_bits() << 12 == 0);
        if is_exact {
            self.penalty.value(&own)
        } else {
            value_near(&self.penalty, &own, norm(&own))
        }
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        self.prox_by_entry(x, &vec![step; x.len()]);
    }

    fn prox_by_entry(&self, x: &mut [f64], steps: &[f64]) -> bool {
        let steps = Vec::from_iter(
            steps.iter().zip(&*self.factors).map(|(step, factor)| step * factor * factor),
        );
        x.iter_mut().zip(&*self.factors).for_each(|(x, factor)| *x *= factor);
        self.penalty.prox_by_entry(x, &steps);
        x.iter_mut().zip(&*self.factors).for_each(|(x, factor)| *x /= factor);
        true
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.factors.len())
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        conjugate_near(&self.penalty, &self.dual(v))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        self.penalty.dual_scale(&self.dual(v))
    }

    fn concavity(&self) -> f64 {
        norm_linf(&self.factors).powi(2) * self.penalty.concavity()
    }

    fn whole_properties(&self) -> BlockProperties {
        BlockProperties { ridge: 0.0, ignores_order: None, ..self.penalty.whole_properties() }
    }

    crate::penalty::combinator_without!(subdifferential_distance, with_strength);
}
