//! Scalar pieces that several penalties and operators share.

use crate::vector::norm;

/// The share by which rounding may put a projection outside its set.
pub(crate) const SLACK: f64 = 1e-12;

pub(crate) fn indicator(is_inside: bool) -> f64 {
    if is_inside { 0.0 } else { f64::INFINITY }
}

/// The dual scale of a norm at strength `lambda`, from the dual norm of `v`.
pub(crate) fn scale_within(lambda: f64, dual_norm: f64) -> f64 {
    if dual_norm == 0.0 { f64::INFINITY } else { lambda / dual_norm }
}

/// `x` moved towards zero by `amount`, and no further.
#[inline]
pub(crate) fn soft(x: f64, amount: f64) -> f64 {
    if x.abs() <= amount { 0.0 } else { x - amount.copysign(x) }
}

/// The same for the norm of `x`.
#[inline]
pub(crate) fn shrink(x: &mut [f64], amount: f64) {
    let length = norm(x);
    let factor = if length <= amount { 0.0 } else { (length - amount) / length };
    x.iter_mut().for_each(|x| *x = if factor == 0.0 { 0.0 } else { *x * factor });
}
