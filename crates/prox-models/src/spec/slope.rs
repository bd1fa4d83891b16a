//! SLOPE's weights. The default ones are those of Bogdan, van den Berg, Sabatti, Su and Candès 2015,
//! *SLOPE: adaptive variable selection via convex optimization*: the Benjamini–Hochberg thresholds.

use prox_core::Slope;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::error::{ModelError, Result, check_fraction, check_size};

/// On `len` coefficients, with the `given` weights or else `wᵢ = Φ⁻¹(1 − i · fdr / (2 · len))`.
pub fn slope(given: Option<&[f64]>, fdr: f64, len: usize) -> Result<Slope> {
    if let Some(weights) = given {
        check_size("Slope's weights", "entries", len, weights.len())?;
        return Slope::new(1.0, weights).map_err(ModelError::Penalty);
    }
    check_fraction("fdr", fdr)?;
    // The lower tail keeps its digits.
    let tail = |i: usize| (i as f64 * fdr / (2 * len) as f64).max(f64::MIN_POSITIVE);
    let weights = (1..=len).map(|i| -Normal::standard().inverse_cdf(tail(i)));
    Ok(Slope::new(1.0, &Vec::from_iter(weights))?)
}
