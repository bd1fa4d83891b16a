//! Least squares on many more rows than columns works from [`Moments`], and reads the rows once.

use faer::MatRef;
use prox_core::{FamilyKind, at_strength};
use prox_design::Design;
use prox_design::linalg::eigen;
use prox_solvers::Reason;

use crate::moments::Moments;
use crate::problem::Problem;
use crate::scaling::unit;
use crate::tasks::Tasks;
use crate::training::Training;
use crate::{ModelError, Split};

/// Unpenalised columns whose correlations have a smaller eigenvalue need the rows themselves.
const WEAKEST: f64 = 1e-6;

impl Problem<'_, '_> {
    /// The moments of all rows and of each split's held-out ones, if `n_fits` fits will repay them.
    pub fn moments(
        &self,
        splits: &[Split],
        n_fits: usize,
        tasks: &Tasks<'_>,
    ) -> Option<(Moments, Vec<Moments>)> {
        let regression = self.regression;
        let (x, n_rows, n_cols) = (&self.x_shared, self.weights.len(), self.x.n_cols());
        let n_stored = x.n_stored(&Vec::from_iter(0..n_cols));
        // Each part keeps a square matrix and three vectors, and a few more are made on the way.
        let room = (splits.len() + 8) as f64 * (n_cols as f64).powi(2)
            + 3.0 * (splits.len() * n_rows) as f64;
        let pays = self.kind() == FamilyKind::LeastSquares
            && regression.n_responses == 1
            && regression.tol >= 1e-9
            && n_rows >= 2 * n_cols
            && n_stored >= 1 << 13
            && n_cols <= 8 * n_fits
            && room <= (n_stored as f64 / 2.0).max(2e6)
            && !regression.alphas.iter().flatten().any(|&alpha| alpha == 0.0)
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
        let y: Vec<f64> = (0..n_rows).map(|i| regression.y[i] - offset(i)).collect();
        let run = |part: &(dyn Fn(usize) -> Moments + Sync)| {
            tasks.run(parts.len(), |f| Ok(part(f))).unwrap_or_default()
        };
        let mut parts =
            Moments::of_parts(if parts.len() == 1 { &self.x } else { x }, &y, &parts, run);
        let mut whole = parts.last()?.clone();
        if is_partition {
            parts[..splits.len() - 1].iter().for_each(|part| whole.add(part, 1.0));
        }
        parts.truncate(splits.len());
        Some((whole, parts))
    }

    /// Runs `work` on the `moments`, or on the rows if those lack the digits.
    pub fn train<T>(
        &self,
        weights: &[f64],
        moments: Option<&Moments>,
        work: impl Fn(&Training<'_>) -> Result<T, ModelError>,
    ) -> Result<T, ModelError> {
        if let Some(condensed) = moments.and_then(|all| all.condense(self.regression.has_intercept))
            && let Ok(training) = Training::condensed(self, &condensed)
            && training.resolves_free_columns()
        {
            match work(&training) {
                Err(ModelError::NotConverged { reason: Reason::Stalled, .. }) => {}
                result => return result,
            }
        }
        work(&Training::new(self, weights)?)
    }
}

impl Training<'_> {
    fn resolves_free_columns(&self) -> bool {
        let (groups, penalty) = (&self.problem.about.groups, at_strength(self.penalty(), 1.0));
        let free =
            (0..groups.len()).filter(|&k| penalty.is_constraint(k)).flat_map(|k| groups.group(k));
        let free: Vec<usize> = free.chain(groups.ungrouped()).copied().collect();
        let mut gram = self.loss.curvature().block(&free, &free);
        let units: Vec<f64> =
            gram.iter().step_by(free.len() + 1).map(|&square| unit(square)).collect();
        for (t, entry) in gram.iter_mut().enumerate() {
            let (i, j) = (t % free.len(), t / free.len());
            *entry = if i == j { 1.0 } else { *entry * units[i] * units[j] };
        }
        let correlations = MatRef::from_column_major_slice(&gram, free.len(), free.len());
        free.is_empty() || eigen(correlations).is_some_and(|(values, _)| values[0] > WEAKEST)
    }
}
