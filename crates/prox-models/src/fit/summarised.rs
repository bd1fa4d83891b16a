//! Training problems whose rows are known by their moments, or are on other machines.

use prox_design::IntoDesign;
use prox_losses::{LeastSquaresLoss, SummedLoss};
use prox_solvers::NonSmoothLoss;

use super::problem::Problem;
use super::solver::Loss;
use super::training::{Centred, Training};
use crate::data::columns::Bounds;
use crate::data::moments::Condensed;
use crate::data::views::Standardization;
use crate::error::Result;

impl<'p, 'c> Centred<'p, 'c> {
    fn of(data: &'p Condensed, bounds: Bounds<'c>) -> Result<Self> {
        let n_cols = data.rows.ncols() - 1;
        Ok(Self {
            view: data.rows.subcols(0, n_cols).into_design()?,
            weights: vec![1.0; data.rows.nrows()],
            means: data.means[..n_cols].to_vec(),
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
        let level = data.means.last().copied().filter(|_| problem.is_centred()).unwrap_or(0.0);
        let y = data.rows.col_as_slice(data.rows.ncols() - 1);
        let rows = Centred::of(data, bounds)?;
        Self::scale(problem, rows, vec![level], |view, _, magnification| {
            let error = data.error * magnification;
            if problem.facts().is_residual_norm() {
                // Under these weights the loss is the norm of the residual.
                let weights = vec![(y.len() as f64).sqrt().recip(); y.len()];
                let loss = NonSmoothLoss::new(view, y, &*problem.family)?.with_weights(&weights)?;
                return Ok(Loss::NonSmooth(loss.with_summary_error(error)));
            }
            Ok(Loss::AtHand(Box::new(LeastSquaresLoss::new(view, y)?.with_summary_error(error))))
        })
    }

    /// A `loss` in passes over the rows, which are centred and scaled as their condensed `data` say.
    pub fn in_passes<L: SummedLoss + Send + 'p>(
        problem: &'p Problem<'p>,
        data: &'p Condensed,
        null_intercept: f64,
        loss: impl FnOnce(Standardization) -> L,
    ) -> Result<Self> {
        let bounds = |columns: &[usize]| data.bounds(columns);
        let rows = Centred::of(data, &bounds)?;
        Self::scale(problem, rows, vec![null_intercept], |view, standardization, _| {
            Ok(Loss::InPasses { loss: Box::new(loss(standardization.clone())), view })
        })
    }
}
