use std::sync::Arc;

use crate::nearby::value_near;
use crate::parameters::{PenaltyError, checked_for};
use crate::vector::{add_scaled, difference, dot, norm};
use crate::{BlockProperties, Penalty};

/// A penalty about another centre, `g(x − shift)`.
///
/// ```
/// use prox_core::{NormL1, Penalty, Translated};
///
/// let mut x = [5.5, 0.0];
/// Translated::new(NormL1::new(1.0, 2)?, &[5.0, 5.0])?.prox(&mut x, 1.0);
/// assert_eq!(x, [5.0, 1.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Translated<P> {
    penalty: P,
    shift: Arc<[f64]>,
}

impl<P: Penalty> Translated<P> {
    /// With one finite `shift` per entry.
    pub fn new(penalty: P, shift: &[f64]) -> Result<Self, PenaltyError> {
        Ok(Self { shift: checked_for(&penalty, "shift", shift)?, penalty })
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for Translated<P> {
    fn value(&self, x: &[f64]) -> f64 {
        value_near(&self.penalty, &difference(x, &self.shift), norm(x) + norm(&self.shift))
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        add_scaled(x, -1.0, &self.shift);
        self.penalty.prox(x, step);
        add_scaled(x, 1.0, &self.shift);
    }

    fn prox_by_entry(&self, x: &mut [f64], steps: &[f64]) -> bool {
        add_scaled(x, -1.0, &self.shift);
        let is_done = self.penalty.prox_by_entry(x, steps);
        add_scaled(x, 1.0, &self.shift);
        is_done
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.shift.len())
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        Some(self.penalty.conjugate(v)? + dot(v, &self.shift))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        self.penalty.dual_scale(v)
    }

    fn concavity(&self) -> f64 {
        self.penalty.concavity()
    }

    fn whole_properties(&self) -> BlockProperties {
        self.penalty.whole_properties().in_other_coordinates()
    }

    crate::penalty::combinator_without!(subdifferential_distance, with_strength);
}
