//! The checks of a loss's vectors, for callers that must refuse bad input before building one.

use prox_core::Family;
use prox_design::MAX_MAGNITUDE;

use crate::{LossError, Result};

/// Within these, weighted squares and their products neither overflow nor vanish.
const LEAST_RESPONSE: f64 = 1e-75;
const LEAST_WEIGHT: f64 = 1e-30;
const MAX_WEIGHT: f64 = 1e30;

/// Checks one entry per row, and returns the largest magnitude.
pub(crate) fn check_rows(
    argument: &'static str,
    values: &[f64],
    n_rows: usize,
    range: std::ops::RangeInclusive<f64>,
    allowed: &'static str,
) -> Result<f64> {
    if values.len() != n_rows {
        return Err(LossError::Length { argument, expected: n_rows, found: values.len() });
    }
    match values.iter().position(|value| !range.contains(value)) {
        Some(index) => Err(LossError::Entry { argument, index, value: values[index], allowed }),
        None => Ok(values.iter().fold(0.0, |largest, value| value.abs().max(largest))),
    }
}

pub(crate) fn check_finite(argument: &'static str, values: &[f64], n_rows: usize) -> Result<f64> {
    let allowed = "finite and at most 1e75 in magnitude";
    check_rows(argument, values, n_rows, -MAX_MAGNITUDE..=MAX_MAGNITUDE, allowed)
}

/// One finite offset per row.
pub fn check_offsets(offsets: &[f64], n_rows: usize) -> Result<()> {
    check_finite("offsets", offsets, n_rows).map(drop)
}

/// One finite response per row, which `family` can score.
pub fn check_response(y: &[f64], n_rows: usize, family: &dyn Family) -> Result<()> {
    let largest = check_finite("y", y, n_rows)?;
    for (index, &value) in y.iter().enumerate() {
        if let Err(allowed) = family.check(value) {
            return Err(LossError::Entry { argument: "y", index, value, allowed });
        }
    }
    check_together(family, y, None)?;
    let limit = LEAST_RESPONSE;
    if largest != 0.0 && largest < limit {
        return Err(LossError::TooSmall { argument: "y", largest, limit });
    }
    Ok(())
}

pub(crate) fn check_together(
    family: &dyn Family,
    y: &[f64],
    weights: Option<&[f64]>,
) -> Result<()> {
    let Some(coupled) = family.coupled() else { return Ok(()) };
    coupled.check_together(y, weights).map_err(|cause| LossError::Invalid(cause.into()))
}

/// One weight per row, none negative and not all zero.
pub fn check_weights(weights: &[f64], n_rows: usize) -> Result<()> {
    let largest = check_rows("weights", weights, n_rows, 0.0..=MAX_WEIGHT, "from 0 to 1e30")?;
    let limit = LEAST_WEIGHT;
    if largest < limit {
        return Err(LossError::TooSmall { argument: "weights", largest, limit });
    }
    Ok(())
}
