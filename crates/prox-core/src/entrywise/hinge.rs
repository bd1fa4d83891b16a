use std::sync::Arc;

use super::sum::{Entrywise, Scalar};
use crate::BlockProperties;
use crate::parameters::{PenaltyError, checked_list};

/// The support vector machine's loss, `λ Σⱼ max(0, 1 − yⱼxⱼ)`, for labels of ±1.
///
/// ```
/// use prox_core::{Hinge, Penalty};
///
/// assert_eq!(Hinge::new(1.0, &[1.0, -1.0])?.value(&[2.0, 0.5]), 1.5);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type Hinge = Entrywise<Shortfall<false>>;

/// `λ Σⱼ max(0, 1 − yⱼxⱼ)²`, for labels of ±1.
///
/// ```
/// use prox_core::{Penalty, SquaredHinge};
///
/// assert_eq!(SquaredHinge::new(1.0, &[1.0, -1.0])?.value(&[2.0, 0.5]), 2.25);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type SquaredHinge = Entrywise<Shortfall<true>>;

#[derive(Clone, Debug)]
pub struct Shortfall<const SQUARED: bool>(Arc<[f64]>);

impl<const SQUARED: bool> Entrywise<Shortfall<SQUARED>> {
    /// The loss at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, labels: &[f64]) -> Result<Self, PenaltyError> {
        let labels = checked_list("labels", labels, labels.len(), |y| y.abs() == 1.0, "1 or −1")?;
        Self::of(lambda, Shortfall(labels))
    }
}

impl<const SQUARED: bool> Scalar for Shortfall<SQUARED> {
    const PROPERTIES: BlockProperties = BlockProperties::UNCONSTRAINED;

    fn value(&self, j: usize, x: f64) -> f64 {
        (1.0 - self.0[j] * x).max(0.0).powi(if SQUARED { 2 } else { 1 })
    }

    fn prox(&self, j: usize, x: f64, step: f64) -> f64 {
        let shortfall = (1.0 - self.0[j] * x).max(0.0);
        x + self.0[j] * if SQUARED { shortfall * step / (0.5 + step) } else { shortfall.min(step) }
    }

    fn dual_range(&self, j: usize) -> [f64; 2] {
        let steepest = -self.0[j] * if SQUARED { f64::INFINITY } else { 1.0 };
        [steepest.min(0.0), steepest.max(0.0)]
    }

    fn conjugate(&self, j: usize, v: f64) -> f64 {
        self.0[j] * v + if SQUARED { v * v / 4.0 } else { 0.0 }
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.0.len())
    }
}
