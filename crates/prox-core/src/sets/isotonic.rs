use super::set::{Set, impl_penalty_for_set};
use crate::thresholding::pooled;

/// The constraint `β₀ ≤ β₁ ≤ …`.
///
/// ```
/// use prox_core::{Isotonic, Penalty};
///
/// let mut x = [1.0, 4.0, 2.0];
/// Isotonic.prox(&mut x, 1.0);
/// assert_eq!(x, [1.0, 3.0, 3.0]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Isotonic;

impl Set for Isotonic {
    fn project(&self, x: &mut [f64]) {
        let descending = pooled(x.iter().rev().copied());
        x.iter_mut().rev().zip(descending).for_each(|(x, level)| *x = level);
    }
}

impl_penalty_for_set!(Isotonic);
