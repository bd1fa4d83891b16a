//! The bounds of Shah and Samworth 2013, *Variable selection with error control: another look at stability
//! selection*: their Theorem 1, and Theorem 2 under unimodality.

use crate::error::{ModelError, Result, check_count, check_value, require};

/// All halves are held at once. The paper advises 50 pairs, and more hardly move the bound.
const MAX_PAIRS: usize = 1000;
/// More than the rounding error of a threshold times the number of halves.
const ROUNDING: f64 = 1e-9;

/// The settings of [`Regression::stability_selection`](crate::Regression::stability_selection). See there for an
/// example.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorControl {
    /// The most false selections to expect: 1.
    pub max_false: f64,
    /// The fraction of halves that must choose a group, above 0.5 and at most 1: 0.75.
    pub threshold: f64,
    /// How often the rows are split in two: 50.
    pub n_pairs: usize,
    /// Whether to assume that the number of pairs in which both halves choose a group of noise has one mode.
    /// That about halves the bound, and is the default.
    pub is_unimodal: bool,
}

impl Default for ErrorControl {
    fn default() -> Self {
        Self { max_false: 1.0, threshold: 0.75, n_pairs: 50, is_unimodal: true }
    }
}

impl ErrorControl {
    /// How many halves must choose a group.
    pub(crate) fn least_count(&self) -> usize {
        ((self.threshold * 2.0 * self.n_pairs as f64 - ROUNDING).ceil() as usize)
            .max(self.n_pairs + 1)
    }

    /// The most of `p` groups that a half may choose, and the bound that this gives.
    pub(crate) fn allowance(&self, p: usize) -> Result<(usize, f64)> {
        let Self { max_false, threshold, n_pairs, .. } = *self;
        check_count("n_pairs", n_pairs, MAX_PAIRS)?;
        check_value(
            threshold > 0.5 && threshold <= 1.0,
            "threshold",
            threshold,
            "above 0.5 and at most 1",
        )?;
        require(p >= 2, "stability selection needs at least two penalised groups")?;
        let bounds = (1..p).map(|q| (q, self.bound(q, p)));
        bounds.take_while(|&(_, bound)| bound <= max_false).last().ok_or_else(|| {
            let allowed = format!(
                "at least {}, the bound when each half chooses one of {p} groups",
                self.bound(1, p)
            );
            ModelError::value("max_false", max_false, allowed)
        })
    }

    fn bound(&self, q: usize, p: usize) -> f64 {
        let (step, theta) = (0.5 / self.n_pairs as f64, q as f64 / p as f64);
        let (tau, square) = (self.least_count() as f64 * step, theta * theta);
        let is_sharper = self.is_unimodal
            && square <= 1.0 / 3.0
            && self.least_count() >= self.n_pairs + 2
            && tau > 0.5 + square.min(step + 0.75 * square);
        let factor = if !is_sharper {
            1.0 / (2.0 * tau - 1.0)
        } else if tau <= 0.75 {
            0.5 / (2.0 * tau - 1.0 - step)
        } else {
            4.0 * (1.0 - tau + step) / (1.0 + 2.0 * step)
        };
        factor * (q * q) as f64 / p as f64
    }
}
