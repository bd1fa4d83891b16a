use std::f64::consts::FRAC_1_SQRT_2;

use super::set::{Set, impl_penalty_for_set};
use crate::vector::norm;

/// The constraint `‖(β₁, β₂, …)‖₂ ≤ β₀`.
///
/// ```
/// use prox_core::{Penalty, SecondOrderCone};
///
/// let mut x = [0.0, 3.0, 4.0];
/// SecondOrderCone.prox(&mut x, 1.0);
/// assert_eq!(x, [2.5, 1.5, 2.0]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SecondOrderCone;

impl Set for SecondOrderCone {
    fn project(&self, x: &mut [f64]) {
        let Some((height, rest)) = x.split_first_mut() else { return };
        let length = norm(rest);
        if length <= -*height {
            x.fill(0.0);
        } else if length > *height {
            *height = height.midpoint(length);
            rest.iter_mut().for_each(|x| *x *= *height / length);
        }
    }
}

impl_penalty_for_set!(SecondOrderCone);

/// The constraint `‖(β₂, β₃, …)‖₂² ≤ 2β₀β₁`, with `β₀, β₁ ≥ 0`.
///
/// ```
/// use prox_core::{Penalty, RotatedCone};
///
/// assert_eq!(RotatedCone.value(&[1.0, 2.0, 2.0]), 0.0);
/// assert_eq!(RotatedCone.value(&[1.0, 2.0, 2.1]), f64::INFINITY);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RotatedCone;

impl Set for RotatedCone {
    fn project(&self, x: &mut [f64]) {
        let reflect = |x: &mut [f64]| {
            if let [a, b, ..] = x {
                (*a, *b) = (FRAC_1_SQRT_2 * (*a + *b), FRAC_1_SQRT_2 * (*a - *b));
            }
        };
        reflect(x);
        SecondOrderCone.project(x);
        reflect(x);
    }
}

impl_penalty_for_set!(RotatedCone);
