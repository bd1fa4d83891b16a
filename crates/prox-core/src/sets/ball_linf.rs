use super::set::{Set, impl_penalty_for_set};
use crate::parameters::{PenaltyError, check_size};
use crate::vector::norm_l1;

/// The constraint `maxⱼ |βⱼ| ≤ radius`.
///
/// ```
/// use prox_core::{BallLinf, Penalty};
///
/// let mut x = [3.0, -0.5];
/// BallLinf::new(1.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.0, -0.5]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct BallLinf {
    radius: f64,
}

impl BallLinf {
    /// The constraint with a finite `radius ≥ 0`.
    pub fn new(radius: f64) -> Result<Self, PenaltyError> {
        Ok(Self { radius: check_size("radius", radius)? })
    }
}

impl Set for BallLinf {
    const IS_BOUNDED: bool = true;
    const IS_ENTRYWISE: bool = true;
    const IS_SYMMETRIC: bool = true;

    fn project(&self, x: &mut [f64]) {
        x.iter_mut().for_each(|x| *x = x.clamp(-self.radius, self.radius));
    }

    fn support(&self, v: &[f64]) -> f64 {
        self.radius * norm_l1(v)
    }
}

impl_penalty_for_set!(BallLinf);
