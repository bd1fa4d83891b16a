//! The default alphas.

use prox_core::vector::{is_zero, sum};
use prox_core::{Rows, at_strength};
use prox_design::DesignRef;
use prox_losses::LeastSquaresLoss;
use prox_solvers::{Grid, SolveError};

use super::solver::Loss;
use super::training::{Observed, Training};
use super::with_intercepts::WithIntercepts;
use crate::data::means::raised;
use crate::data::residuals::Residuals;
use crate::error::{ModelError, Result};
use crate::penalty::Penalty;

/// Where the grid ends, as in glmnet: early without more rows than columns, since the fit saturates.
const TALL_RATIO: f64 = 1e-4;
const WIDE_RATIO: f64 = 1e-2;
/// With more rows per column than this, the others keep the fit from passing through an outlier.
const ROWS_PER_COLUMN: f64 = 2.0;
/// Far values of `y` may be signal, so they never end the grid above this fraction of `alpha_max`.
const MAX_OUTLIER_RATIO: f64 = 0.15;
/// Outliers weigh a little more in a fold.
const OUTLIER_MARGIN: f64 = 1.5;
/// No alpha makes a ridge's coefficients zero, so its grid starts where they are about this fraction of their size.
const RIDGE_FRACTION: f64 = 1e-3;
/// The generalized lasso's grid reaches this fraction of the alpha at which the largest gradient would move one row.
const SINGLE_ROW_FRACTION: f64 = 0.1;

impl Training<'_> {
    pub fn grid(&self) -> Result<Vec<f64>> {
        let settings = self.problem.settings;
        if let Some(alphas) = &settings.grid.alphas {
            return Ok(alphas.clone());
        }
        let alpha_max = self.first_alpha()?;
        let ratio = match settings.grid.min_ratio {
            Some(ratio) => ratio,
            None => {
                // `alpha_max` grows with the unit of `y`, but the alpha that frees a ridge does not.
                let further = self.ridge_alpha()?.map_or(1.0, |alpha| (alpha / alpha_max).min(1.0));
                let is_tall = self.columns_per_row() < 1.0;
                let plain = if is_tall { TALL_RATIO } else { WIDE_RATIO };
                let usual = further * self.flattening * plain * self.adaptive_ratio().max(plain);
                let usual = usual.min(self.single_rows_alpha()? / alpha_max);
                usual.max(
                    (OUTLIER_MARGIN * self.outliers_alpha()? / alpha_max).min(MAX_OUTLIER_RATIO),
                )
            }
        };
        Ok(Grid::geometric(settings.grid.n_alphas, ratio).resolve(|| Ok(alpha_max))?)
    }

    fn first_alpha(&self) -> Result<f64> {
        match self.alpha_max() {
            Err(error @ ModelError::Solve(SolveError::NoLambdaMax { .. })) => {
                // With more columns than rows, the loss's curvature gathers in fewer directions.
                Ok(self.ridge_alpha()?.ok_or(error)? * self.columns_per_row().max(1.0)
                    / RIDGE_FRACTION)
            }
            result => result,
        }
    }

    /// Under the generalized lasso, `alpha_max` is set by long stretches of `D`, and may be any multiple of the alphas
    /// at which its single rows come into play. This is one of those, and otherwise `∞`.
    fn single_rows_alpha(&self) -> Result<f64> {
        let nonseparable = self.penalty.nonseparable();
        let Some(penalty) =
            nonseparable.and_then(|penalty| penalty.as_generalized(self.loss.n_features()))
        else {
            return Ok(f64::INFINITY);
        };
        let longest = penalty
            .matrix()
            .rows()
            .map(|row| row.iter().map(|entry| entry.1.abs()).sum())
            .fold(0.0, f64::max);
        let sizes = self.problem.layout.penalised.iter().map(|places| (places.len() as f64).sqrt());
        let by_group = self.problem.blocks_with(&Vec::from_iter(sizes)).group_lasso()?;
        let alpha = self.alpha_max_of(&Penalty::Borrowed(&by_group))? / longest;
        Ok(if alpha.is_normal() { SINGLE_ROW_FRACTION * alpha } else { f64::INFINITY })
    }

    /// The least adaptive factor over the largest, or else 1. A group with a larger factor enters that much
    /// later, so the grid goes that much further.
    fn adaptive_ratio(&self) -> f64 {
        let Some(factors) = &self.problem.factors else { return 1.0 };
        let used = factors.iter().zip(&self.group_weights).filter(|group| group.1.is_normal());
        let extreme = |pick: fn(f64, f64) -> f64| used.clone().map(|group| *group.0).reduce(pick);
        extreme(f64::min).zip(extreme(f64::max)).map_or(1.0, |(least, largest)| least / largest)
    }

    pub fn columns_per_row(&self) -> f64 {
        self.problem.metadata.n_inputs as f64 / self.problem.n_observations
    }

    /// The alpha at which outliers alone would bring in a group, if the family is robust and the
    /// columns are many. Below it the other rows may be unable to stop the fit from passing through them.
    fn outliers_alpha(&self) -> Result<f64> {
        let problem = self.problem;
        let Some(observed @ Observed { y, .. }) = self.observed else { return Ok(0.0) };
        if !problem.facts().is_robust || ROWS_PER_COLUMN * self.columns_per_row() < 1.0 {
            return Ok(0.0);
        }
        let (weights, zeros) = (&self.weights, vec![0.0; y.len()]);
        let links = raised(&observed.offsets_or_zeros(), &self.null_intercepts);
        let limit = Residuals::of(y, &links, weights).limit();
        let is_far =
            y.iter().zip(&links).map(|(y, link)| if (y - link).abs() > limit { 1.0 } else { 0.0 });
        let outliers = Rows { y, weights: &Vec::from_iter(is_far) };
        if is_zero(outliers.weights) {
            return Ok(0.0);
        }
        let (mut residuals, mut curvatures) = (zeros.clone(), zeros);
        problem.family.evaluate(outliers, &links, &mut residuals, &mut curvatures);
        residuals.iter_mut().for_each(|residual| *residual = -*residual);
        let loss = LeastSquaresLoss::new(DesignRef::Borrowed(self.loss.view()), &residuals)?;
        let penalty = WithIntercepts::new(self.penalty.as_block(), self.loss.n_features())?;
        match Loss::Smooth(Box::new(loss.with_weights(weights)?))
            .lambda_max(&penalty, self.penalty.nonseparable())
        {
            Err(SolveError::NoLambdaMax { .. }) => Ok(0.0),
            result => result.map_err(|error| self.explain(error)),
        }
    }

    /// The alpha at which the penalty's ridge, if it has one, is as curved as the loss.
    pub fn ridge_alpha(&self) -> Result<Option<f64>> {
        let unit = at_strength(self.penalty.as_block(), 1.0);
        let (mut columns, mut curvature) = (Vec::new(), 0.0);
        for (k, group) in unit.groups().iter().enumerate() {
            let ridge = unit.properties(k).ridge;
            if ridge.is_normal() {
                columns.extend(group);
                curvature += ridge * group.len() as f64;
            }
        }
        let squares =
            (!columns.is_empty()).then(|| self.loss.squared_norms(&columns)).transpose()?;
        Ok(squares.map(|squares| sum(&squares) / curvature).filter(|alpha| alpha.is_normal()))
    }
}
