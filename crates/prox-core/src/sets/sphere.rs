use super::radius::OfRadius;
use super::set::{Set, impl_penalty_for_set};
use crate::vector::norm;

/// The constraint `‖β‖₂ = radius`. It is not convex.
///
/// ```
/// use prox_core::{Penalty, Sphere};
///
/// let mut x = [3.0, 4.0];
/// Sphere::new(10.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [6.0, 8.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type Sphere = OfRadius<Surface>;

#[derive(Clone, Debug)]
pub struct Surface;

impl Set for Sphere {
    const IS_CONVEX: bool = false;
    const IS_SYMMETRIC: bool = true;

    fn project(&self, x: &mut [f64]) {
        match norm(x) {
            0.0 => x.fill(self.radius / (x.len() as f64).sqrt()),
            length => x.iter_mut().for_each(|x| *x = *x / length * self.radius),
        }
    }
}

impl_penalty_for_set!(Sphere);
