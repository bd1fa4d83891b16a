use std::sync::Arc;

use super::negative_log::Barrier;
use super::sum::{Entrywise, Scalar};
use crate::parameters::{PenaltyError, check_positive, checked_sizes};
use crate::thresholding::indicator;
use crate::{BlockProperties, Constraint};

/// The Poisson loss of means `x ≥ 0`: `λ Σⱼ (xⱼ − bⱼ + bⱼ ln(bⱼ/xⱼ))`, for counts `b`.
///
/// ```
/// use prox_core::{KullbackLeibler, Penalty};
///
/// assert_eq!(KullbackLeibler::new(1.0, &[3.0, 0.0])?.value(&[3.0, 0.5]), 0.5);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type KullbackLeibler = Entrywise<Divergence>;

#[derive(Clone, Debug)]
pub struct Divergence(Arc<[f64]>);

impl KullbackLeibler {
    /// The loss at the finite strength `lambda > 0`, for finite `counts ≥ 0`.
    pub fn new(lambda: f64, counts: &[f64]) -> Result<Self, PenaltyError> {
        let counts = checked_sizes("counts", counts, counts.len())?;
        Self::of(check_positive("lambda", lambda)?, Divergence(counts))
    }
}

impl Scalar for Divergence {
    const PROPERTIES: BlockProperties = BlockProperties::confined(Constraint::Signs);
    const IS_SCALABLE: bool = true;

    fn value(&self, j: usize, x: f64) -> f64 {
        match self.0[j] {
            0.0 => x + indicator(x >= 0.0),
            count => x - count + count * Barrier.value(j, x / count),
        }
    }

    fn prox(&self, j: usize, x: f64, step: f64) -> f64 {
        Barrier.prox(j, x - step, step * self.0[j])
    }

    fn dual_range(&self, _: usize) -> [f64; 2] {
        [f64::NEG_INFINITY, 1.0]
    }

    fn conjugate(&self, j: usize, v: f64) -> f64 {
        if self.0[j] == 0.0 { 0.0 } else { -self.0[j] * (-v).ln_1p() }
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.0.len())
    }
}
