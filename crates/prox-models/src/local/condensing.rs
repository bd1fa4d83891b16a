//! Least squares on many more rows than columns works from [`Moments`], and reads the rows once.

use prox_design::Design;

use super::Local;
use crate::problem::Problem;
use crate::scaling::is_unit_range;
use crate::training::Training;
use crate::{ModelError, Moments, Split};

impl Local<'_> {
    /// The moments of all rows and of each split's held-out ones, if the paths will repay them.
    pub(super) fn summarise(&self) -> Option<(Moments, Vec<Moments>)> {
        let (regression, splits) = (self.problem.regression, &self.splits);
        let (n_rows, n_cols) = (self.weights.len(), self.x.n_cols());
        let n_stored = self.x.n_stored(&Vec::from_iter(0..n_cols));
        // Each part keeps a square matrix and three vectors, and a few more are made on the way.
        let room = (splits.len() + 8) as f64 * (n_cols as f64).powi(2)
            + 3.0 * (splits.len() * n_rows) as f64;
        let pays = self.problem.facts().is_least_squares
            && regression.n_responses == 1
            && regression.tol >= 1e-9
            && n_rows >= 2 * n_cols
            && n_stored >= 1 << 13
            && n_cols <= 8 * regression.grid_len() * (splits.len() + 1)
            && room <= (n_stored as f64 / 2.0).max(2e6)
            && splits.iter().all(|split| split.train.is_none());
        if !pays {
            return None;
        }
        let only = |split: &Split| {
            let kept = split.training_weights(&self.weights);
            self.weights.iter().zip(kept).map(|(all, kept)| all - kept).collect::<Vec<_>>()
        };
        let mut parts: Vec<Vec<f64>> = splits.iter().map(only).collect();
        let is_partition =
            (0..n_rows).all(|i| parts.iter().map(|part| part[i]).sum::<f64>() == self.weights[i]);
        if !is_partition {
            parts.push(self.weights.clone());
        }
        let offset = |i: usize| regression.offsets.as_ref().map_or(0.0, |offsets| offsets[i]);
        let y: Vec<f64> = (0..n_rows).map(|i| self.y[i] - offset(i)).collect();
        let x = if parts.len() == 1 { &self.x } else { &self.x_shared };
        let mut parts =
            Moments::of_parts(x, &y, &parts, Some(&self.means), regression.thread_count());
        let mut whole = parts.last()?.clone();
        if is_partition {
            parts[..splits.len() - 1].iter().for_each(|part| whole.add(part, 1.0));
        }
        parts.truncate(splits.len());
        Some((whole, parts))
    }

    /// Runs `work` on the moments, or on the rows if those lack the digits.
    pub fn train<T>(
        &self,
        problem: &Problem<'_, '_>,
        fold: Option<usize>,
        work: impl Fn(&Training<'_>) -> Result<T, ModelError>,
    ) -> Result<T, ModelError> {
        let condensed = self.moments.as_ref().and_then(|(whole, held_out)| {
            let mut moments = whole.clone();
            fold.into_iter().for_each(|fold| moments.add(&held_out[fold], -1.0));
            moments.condense(self.problem.regression.has_intercept)
        });
        let weights = self.training_weights(fold);
        let are_shares = |columns: &[usize]| is_unit_range(self.x.range(&weights, columns));
        let attempt =
            condensed.and_then(|rows| Training::attempt(problem, &rows, &are_shares, &work));
        attempt.unwrap_or_else(|| work(&Training::new(problem, self, &weights)?))
    }
}
