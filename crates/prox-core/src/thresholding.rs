//! Scalar pieces that several penalties and operators share.

use crate::vector::{norm, pools};

/// The relative distance by which rounding may put a projection outside its set.
pub(crate) const PRIMAL_SLACK: f64 = 1e-12;
/// The same for a subgradient, which is a difference of larger numbers, and a conjugate's domain.
pub(crate) const DUAL_SLACK: f64 = 1e-10;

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
    std::hint::select_unpredictable(x.abs() <= amount, 0.0, x - amount.copysign(x))
}

/// The same for the norm of `x`.
#[inline]
pub(crate) fn shrink(x: &mut [f64], amount: f64) {
    let length = norm(x);
    let factor = if length <= amount { 0.0 } else { (length - amount) / length };
    x.iter_mut().for_each(|x| *x = if factor == 0.0 { 0.0 } else { *x * factor });
}

/// Each of `values` with its place, the largest first.
pub(crate) fn descending(values: impl Iterator<Item = f64>) -> Vec<(f64, usize)> {
    let mut all = Vec::from_iter(values.zip(0..));
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    all
}

/// The nearest sequence that does not rise.
pub(crate) fn pooled(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let entries = |(sum, count): (f64, usize)| std::iter::repeat_n(sum / count as f64, count);
    pools(values).into_iter().flat_map(entries).collect()
}

/// The largest `level(sum, count)` over the sums of the `count` largest magnitudes, or 0.
pub(crate) fn largest_over_top_sums(x: &[f64], level: impl Fn(f64, f64) -> f64) -> f64 {
    let mut sum = 0.0;
    let sizes = descending(x.iter().map(|x| x.abs())).into_iter().zip(1..);
    sizes.fold(0.0, |largest, ((size, _), count)| {
        sum += size;
        level(sum, f64::from(count)).max(largest)
    })
}

/// The least float from `low ≥ 0` to `high` at which a rising condition `holds`, or else `high`. It bisects
/// their bits, which are ordered as the numbers are.
pub(crate) fn least_float_where(low: f64, high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (low.to_bits(), high.to_bits());
    while low < high {
        let middle = low.midpoint(high);
        (low, high) =
            if holds(f64::from_bits(middle)) { (low, middle) } else { (middle + 1, high) };
    }
    f64::from_bits(high)
}
