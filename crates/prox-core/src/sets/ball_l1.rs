//! The magnitudes are projected onto a simplex, as in Duchi et al. 2008, which `simplex` cites.

use super::radius::OfRadius;
use super::set::{Set, impl_penalty_for_set};
use super::simplex::project;
use crate::thresholding::PRIMAL_SLACK;
use crate::vector::{norm_l1, norm_linf};

/// The constraint `‖β‖₁ ≤ radius`.
///
/// ```
/// use prox_core::{BallL1, Penalty};
///
/// let mut x = [3.0, -2.0, 0.5];
/// BallL1::new(2.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.5, -0.5, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type BallL1 = OfRadius<CrossPolytope>;

#[derive(Clone, Debug)]
pub struct CrossPolytope;

impl Set for BallL1 {
    const IS_BOUNDED: bool = true;
    const IS_SYMMETRIC: bool = true;

    fn contains(&self, x: &[f64]) -> bool {
        norm_l1(x) <= self.radius * (1.0 + PRIMAL_SLACK)
    }

    fn project(&self, x: &mut [f64]) {
        let mut sizes: Vec<f64> = x.iter().map(|x| x.abs()).collect();
        if sizes.iter().sum::<f64>() > self.radius {
            project(&mut sizes, self.radius);
            x.iter_mut().zip(sizes).for_each(|(x, size)| *x = size.copysign(*x));
        }
    }

    fn support(&self, v: &[f64]) -> f64 {
        self.radius * norm_linf(v)
    }
}

impl_penalty_for_set!(BallL1);
