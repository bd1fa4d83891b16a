use super::radius::OfRadius;
use super::set::{Set, impl_penalty_for_set};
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
pub type BallLinf = OfRadius<Cube>;

#[derive(Clone, Debug)]
pub struct Cube;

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
