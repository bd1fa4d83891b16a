//! SLOPE's weights. The default ones are those of Bogdan, van den Berg, Sabatti, Su and Candès 2015,
//! *SLOPE: adaptive variable selection via convex optimization*: the Benjamini–Hochberg thresholds.

use prox_core::{Slope, SlopeBlock};
use statrs::distribution::{ContinuousCDF, Normal};

use super::Blocks;
use crate::error::{ModelError, Result, check_fraction, check_size};

/// The number of coefficients that are penalised and not left out.
fn n_ranked(on: &Blocks<'_>) -> usize {
    let parts = on.layout.parts.iter().zip(on.groups.iter());
    let ranked = parts.filter(|(part, _)| part.weight != Some(0.0) && !part.is_left_out());
    ranked.map(|(_, coefficients)| coefficients.len()).sum()
}

pub fn check_count(weights: &[f64], on: &Blocks<'_>) -> Result<()> {
    check_size("Slope's weights", "entries", n_ranked(on), weights.len())
}

/// With the `given` weights, or else `wᵢ = Φ⁻¹(1 − i · fdr / 2m)` for `m` ranked coefficients.
pub fn build(given: Option<&[f64]>, fdr: f64, on: &Blocks<'_>) -> Result<SlopeBlock> {
    let mut weights = match given {
        Some(weights) => weights.to_vec(),
        None => benjamini_hochberg(fdr, n_ranked(on))?,
    };
    let parts = on.layout.parts.iter().zip(on.groups.iter());
    let penalised = parts.filter(|(part, _)| part.weight != Some(0.0));
    let mut coefficients = Vec::from_iter(penalised.flat_map(|(_, own)| own).copied());
    coefficients.sort_unstable();
    // Coefficients that are left out are zero, and so rank last. A fold of a frame may lack some levels.
    weights.resize(coefficients.len(), weights.last().copied().unwrap_or(1.0));
    let slope = Slope::new(1.0, &weights).map_err(ModelError::Penalty)?;
    Ok(SlopeBlock::on_columns(slope, on.groups.n_features(), &coefficients)?)
}

fn benjamini_hochberg(fdr: f64, count: usize) -> Result<Vec<f64>> {
    check_fraction("fdr", fdr)?;
    // The lower tail keeps its digits.
    let tail = |i: usize| (i as f64 * fdr / (2 * count) as f64).max(f64::MIN_POSITIVE);
    Ok((1..=count).map(|i| -Normal::standard().inverse_cdf(tail(i))).collect())
}
