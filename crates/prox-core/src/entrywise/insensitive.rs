use super::sum::{Entrywise, Scalar};
use crate::parameters::{PenaltyError, check_size};
use crate::thresholding::soft;

/// The loss of support vector regression, `λ Σⱼ max(0, |xⱼ| − ε)`.
///
/// ```
/// use prox_core::{EpsilonInsensitive, Penalty};
///
/// let mut x = [0.5, 1.5, 5.0];
/// EpsilonInsensitive::new(1.0, 1.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.5, 1.0, 4.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type EpsilonInsensitive = Entrywise<Tube>;

#[derive(Clone, Debug)]
pub struct Tube(f64);

impl EpsilonInsensitive {
    /// The loss at the finite strength `lambda ≥ 0`, with a finite `epsilon ≥ 0`.
    pub fn new(lambda: f64, epsilon: f64) -> Result<Self, PenaltyError> {
        Self::of(lambda, Tube(check_size("epsilon", epsilon)?))
    }
}

impl Scalar for Tube {
    const IS_SCALABLE: bool = true;

    fn value(&self, _: usize, x: f64) -> f64 {
        (x.abs() - self.0).max(0.0)
    }

    fn prox(&self, _: usize, x: f64, step: f64) -> f64 {
        x.clamp(-self.0, self.0) + soft(x, self.0 + step)
    }

    fn dual_range(&self, _: usize) -> [f64; 2] {
        [-1.0, 1.0]
    }

    fn conjugate(&self, _: usize, v: f64) -> f64 {
        self.0 * v.abs()
    }
}
