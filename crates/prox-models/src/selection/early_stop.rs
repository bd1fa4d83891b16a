//! When cross-validation may end the default grid. Its last alphas cost the most, and often only overfit.

use crate::spec::grid::AlphaGrid;

/// The shares of the grid after which the curve is looked at. Solvers are set up anew after each.
const SHARES: [f64; 4] = [0.4, 0.55, 0.7, 0.85];
/// A shorter grid has too few alphas between them to repay that.
const SHORTEST: usize = 50;
/// A rise over less than this ratio of alphas may be a ripple.
const WELL_PAST: f64 = 0.5;

/// The lengths at which the grid may end, unless the caller has said where it does.
pub fn checkpoints(grid: &AlphaGrid) -> Vec<usize> {
    let is_set =
        grid.alphas.is_some() || grid.min_ratio.is_some() || grid.max_active_groups.is_some();
    let lengths = SHARES.iter().map(|share| (share * grid.n_alphas as f64).round() as usize);
    lengths.filter(|_| !is_set && grid.n_alphas >= SHORTEST).collect()
}

/// For an alpha at this `ratio` to the best, whose score is worse by `rise`.
pub fn is_well_past(ratio: f64, rise: f64, standard_error: f64) -> bool {
    ratio <= WELL_PAST && rise > standard_error
}
