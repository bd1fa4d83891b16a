use crate::parameters::{PenaltyError, check_size};
use crate::vector::norm;
use crate::{BlockProperties, Penalty};

/// The ridge, `λ‖β‖₂² / 2`.
///
/// ```
/// use prox_core::{Penalty, SquaredNormL2};
///
/// assert_eq!(SquaredNormL2::new(2.0)?.value(&[3.0, 4.0]), 25.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type SquaredNormL2 = PowerOfNorm<false>;

/// `λ‖β‖₂³ / 3`, as in cubic regularisation.
///
/// ```
/// use prox_core::{CubedNormL2, Penalty};
///
/// assert_eq!(CubedNormL2::new(3.0)?.value(&[3.0, 4.0]), 125.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type CubedNormL2 = PowerOfNorm<true>;

#[derive(Clone, Debug)]
pub struct PowerOfNorm<const CUBED: bool> {
    lambda: f64,
}

impl<const CUBED: bool> PowerOfNorm<CUBED> {
    const POWER: f64 = if CUBED { 3.0 } else { 2.0 };

    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64) -> Result<Self, PenaltyError> {
        Ok(Self { lambda: check_size("lambda", lambda)? })
    }
}

impl<const CUBED: bool> Penalty for PowerOfNorm<CUBED> {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * norm(x).powf(Self::POWER) / Self::POWER
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let strength = step * self.lambda;
        let shrinkage =
            if CUBED { 0.5 + (0.25 + strength * norm(x)).sqrt() } else { 1.0 + strength };
        x.iter_mut().for_each(|x| *x /= shrinkage);
    }

    fn prox_by_entry(&self, x: &mut [f64], steps: &[f64]) -> bool {
        x.iter_mut().zip(steps).for_each(|(x, step)| *x /= 1.0 + step * self.lambda);
        !CUBED
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        let dual = Self::POWER / (Self::POWER - 1.0);
        (self.lambda > 0.0).then(|| self.lambda * (norm(v) / self.lambda).powf(dual) / dual)
    }

    fn dual_scale(&self, _: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then_some(f64::INFINITY)
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties { ridge: if CUBED { 0.0 } else { self.lambda }, ..BlockProperties::SYMMETRIC });
}
