//! Training problems whose rows are known by their moments, or are on other machines.

use prox_design::IntoDesign;
use prox_losses::{LeastSquaresLoss, SummedLoss};
use prox_solvers::NonSmoothLoss;

use super::problem::Problem;
use super::solver::Loss;
use super::training::{Centred, Training};
use crate::data::columns::Bounds;
use crate::data::moments::Condensed;
use crate::data::views::{Standardization, stacked};
use crate::error::Result;

impl<'p, 'c> Centred<'p, 'c> {
    fn of(data: &'p Condensed, bounds: Bounds<'c>) -> Result<Self> {
        Ok(Self {
            view: data.rows.subcols(0, data.n_cols).into_design()?,
            weights: vec![1.0; data.rows.nrows()],
            means: data.means[..data.n_cols].to_vec(),
            n_counted: data.n_counted,
            bounds,
        })
    }
}

impl<'p> Training<'p> {
    /// Least squares, or its root, on a few rows that stand for all.
    pub fn condensed(
        problem: &'p Problem<'p>,
        data: &'p Condensed,
        bounds: Bounds<'_>,
    ) -> Result<Self> {
        let (responses, n_rows) = (data.n_cols..data.rows.ncols(), data.rows.nrows());
        let level = |j: usize| if problem.is_centred() { data.means[j] } else { 0.0 };
        let levels = responses.clone().map(level).collect();
        let y = &Vec::from_iter(responses.clone().flat_map(|j| data.rows.col_as_slice(j)).copied());
        Self::scale(problem, Centred::of(data, bounds)?, levels, |view, _, magnification| {
            let (view, error) = (stacked(view, responses.len()), data.error * magnification);
            if problem.facts().is_residual_norm() {
                // Under these weights the loss is that of the rows themselves.
                let weights = vec![(n_rows as f64).sqrt().recip(); y.len()];
                let loss = NonSmoothLoss::new(view, y, &*problem.family)?.with_weights(&weights)?;
                return Ok(Loss::NonSmooth(loss.with_summary_error(error)));
            }
            Ok(Loss::Smooth(Box::new(LeastSquaresLoss::new(view, y)?.with_summary_error(error))))
        })
    }

    /// A `loss` in passes over the rows, which are centred and scaled as their condensed `data` say.
    pub fn distributed<L: SummedLoss + Send + 'p>(
        problem: &'p Problem<'p>,
        data: &'p Condensed,
        null_intercepts: Vec<f64>,
        loss: impl FnOnce(Standardization) -> L,
    ) -> Result<Self> {
        let bounds = |columns: &[usize]| data.bounds(columns);
        let rows = Centred::of(data, &bounds)?;
        Self::scale(problem, rows, null_intercepts, |view, standardization, _| {
            let view = stacked(view, problem.metadata.n_responses);
            Ok(Loss::Distributed { loss: Box::new(loss(standardization.clone())), view })
        })
    }
}
