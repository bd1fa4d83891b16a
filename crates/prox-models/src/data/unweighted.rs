//! A row of weight 0 needs no valid response or offset. It gets one that changes no sum, where NaN times 0 would.

use std::borrow::Cow;

use prox_core::Family;
use prox_design::MAX_MAGNITUDE;

/// One response after another. An invalid value in a row of weight 0 becomes the first valid one, or else 1.
pub fn scorable<'y>(y: &'y [f64], weights: &[f64], family: &dyn Family) -> Cow<'y, [f64]> {
    let is_valid = |value: f64| value.abs() <= MAX_MAGNITUDE && family.check(value).is_ok();
    let counted = y.iter().zip(weights).find(|row| *row.1 > 0.0 && is_valid(*row.0));
    replaced(y, weights, is_valid, counted.map_or(1.0, |row| *row.0))
}

/// The same for offsets, such as the logarithm of no exposure. An invalid one becomes 0.
pub fn finite<'o>(offsets: &'o [f64], weights: &[f64]) -> Cow<'o, [f64]> {
    replaced(offsets, weights, |offset| offset.abs() <= MAX_MAGNITUDE, 0.0)
}

fn replaced<'v>(
    values: &'v [f64],
    weights: &[f64],
    is_valid: impl Fn(f64) -> bool,
    stand_in: f64,
) -> Cow<'v, [f64]> {
    let mut kept = Cow::from(values);
    for (t, (&value, &weight)) in values.iter().zip(weights.iter().cycle()).enumerate() {
        if weight == 0.0 && !is_valid(value) {
            kept.to_mut()[t] = stand_in;
        }
    }
    kept
}
