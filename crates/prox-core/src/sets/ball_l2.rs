use super::radius::OfRadius;
use super::set::{Set, impl_penalty_for_set};
use crate::thresholding::PRIMAL_SLACK;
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
pub type BallL2 = OfRadius<Round>;

#[derive(Clone, Debug)]
pub struct Round;

impl Set for BallL2 {
    const IS_BOUNDED: bool = true;
    const IS_SYMMETRIC: bool = true;

    fn contains(&self, x: &[f64]) -> bool {
        norm(x) <= self.radius * (1.0 + PRIMAL_SLACK)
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
