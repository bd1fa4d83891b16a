use super::set::{Set, impl_penalty_for_set};
use crate::parameters::{PenaltyError, check_size};
use crate::thresholding::SLACK;
use crate::vector::norm;

/// The constraint `‖β‖₂ ≤ radius`.
///
/// ```
/// use prox_core::{BallL2, Penalty};
///
/// let mut x = [3.0, 4.0];
/// BallL2::new(2.5)?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.5, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct BallL2 {
    radius: f64,
}

impl BallL2 {
    /// The constraint with a finite `radius ≥ 0`.
    pub fn new(radius: f64) -> Result<Self, PenaltyError> {
        Ok(Self { radius: check_size("radius", radius)? })
    }
}

impl Set for BallL2 {
    const IS_BOUNDED: bool = true;
    const IS_SYMMETRIC: bool = true;

    fn contains(&self, x: &[f64]) -> bool {
        norm(x) <= self.radius * (1.0 + SLACK)
    }

    fn project(&self, x: &mut [f64]) {
        let length = norm(x);
        if length > self.radius {
            x.iter_mut().for_each(|x| *x *= self.radius / length);
        }
    }

    fn support(&self, v: &[f64]) -> f64 {
        self.radius * norm(v)
    }
}

impl_penalty_for_set!(BallL2);
