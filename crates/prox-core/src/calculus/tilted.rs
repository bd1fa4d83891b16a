use std::sync::Arc;

use crate::nearby::{conjugate_near, resolved_difference};
use crate::parameters::{PenaltyError, checked_for};
use crate::vector::{add_scaled, dot};
use crate::{BlockProperties, Penalty};

/// A penalty plus a linear term, `g(x) + ⟨slopes, x⟩`.
///
/// ```
/// use prox_core::{NormL1, Penalty, Tilted};
///
/// let mut x = [3.0, -3.0];
/// Tilted::new(NormL1::new(1.0, 2)?, &[0.5, 0.5])?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.5, -2.5]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tilted<P> {
    penalty: P,
    slopes: Arc<[f64]>,
}

impl<P: Penalty> Tilted<P> {
    /// With one finite slope per entry.
    pub fn new(penalty: P, slopes: &[f64]) -> Result<Self, PenaltyError> {
        Ok(Self { slopes: checked_for(&penalty, "slopes", slopes)?, penalty })
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for Tilted<P> {
    fn value(&self, x: &[f64]) -> f64 {
        self.penalty.value(x) + dot(&self.slopes, x)
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        add_scaled(x, -step, &self.slopes);
        self.penalty.prox(x, step);
    }

    fn prox_by_entry(&self, x: &mut [f64], steps: &[f64]) -> bool {
        for ((x, step), slope) in x.iter_mut().zip(steps).zip(&*self.slopes) {
            *x -= step * slope;
        }
        self.penalty.prox_by_entry(x, steps)
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.slopes.len())
    }

    /// Its domain need not hold zero, so there is no dual scale.
    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        conjugate_near(&self.penalty, &resolved_difference(v, &self.slopes))
    }

    fn concavity(&self) -> f64 {
        self.penalty.concavity()
    }

    fn whole_properties(&self) -> BlockProperties {
        let own = self.penalty.whole_properties();
        BlockProperties { ignores_signs: None, ignores_order: None, ..own }
    }

    crate::penalty::combinator_without!(dual_scale, subdifferential_distance, with_strength);
}
