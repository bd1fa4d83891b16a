//! When cross-validation may end the default grid. Its last alphas cost the most, and often only overfit.
//!
//! A curve can rise and then fall again, as where only the difference of two columns predicts. So a
//! few leading folds go ahead to the grid's end.

use crate::spec::grid::AlphaGrid;

/// The fractions of the grid after which the curve is looked at. Solvers are set up anew after each.
const CHECKPOINTS: [f64; 4] = [0.4, 0.55, 0.7, 0.85];
/// A shorter grid has too few alphas between them to repay that.
const LEAST_ALPHAS: usize = 50;
/// A rise over less than this ratio of alphas may be a ripple.
const MAX_ALPHA_RATIO: f64 = 0.5;
/// The leading folds hold out at least this many rows, since fewer can hide a large fall.
const LEADING_ROWS: f64 = 200.0;

pub struct EarlyStop {
    /// The lengths at which the grid may end, unless the caller has said where it does.
    pub checkpoints: Vec<usize>,
    /// How many of the first folds lead.
    pub n_leading: usize,
}

/// The curve up to a checkpoint, as losses.
pub struct Outlook {
    /// Of the last alpha to the best.
    pub ratio: f64,
    /// From the best score to the last, and the best one's standard error.
    pub rise: f64,
    pub standard_error: f64,
    /// The leading folds' mean at the best alpha, and at each one from the last on.
    pub leading_best: f64,
    pub leading_ahead: Vec<f64>,
}

impl EarlyStop {
    /// For folds that hold out these `weights` of `n_rows`.
    pub fn new(grid: &AlphaGrid, weights: &[f64], n_rows: f64) -> Self {
        let is_set =
            grid.alphas.is_some() || grid.min_ratio.is_some() || grid.max_active_groups.is_some();
        let lengths =
            CHECKPOINTS.iter().map(|fraction| (fraction * grid.n_alphas as f64).round() as usize);
        let mut wanted = LEADING_ROWS / n_rows * weights.iter().sum::<f64>();
        let is_wanted = |&&weight: &&f64| {
            let is_short = wanted > 0.0;
            wanted -= weight;
            is_short
        };
        Self {
            checkpoints: lengths.filter(|_| !is_set && grid.n_alphas >= LEAST_ALPHAS).collect(),
            n_leading: weights.iter().take_while(is_wanted).count(),
        }
    }

    /// The first checkpoint among `len` alphas at which the curve is well past its minimum.
    pub fn end(&self, len: usize, outlook: impl Fn(usize) -> Outlook) -> Option<usize> {
        self.checkpoints.iter().copied().take_while(|&stop| stop <= len).find(|&stop| {
            let at = outlook(stop);
            at.ratio <= MAX_ALPHA_RATIO
                && at.rise > at.standard_error
                && at.leading_ahead[1..].iter().all(|&score| score > at.leading_best)
                && largest_fall(&at.leading_ahead) < at.standard_error
        })
    }
}

fn largest_fall(scores: &[f64]) -> f64 {
    let step = |(peak, fall): (f64, f64), &score: &f64| (peak.max(score), fall.max(peak - score));
    scores.iter().fold((f64::MIN, 0.0), step).1
}
