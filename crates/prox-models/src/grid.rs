//! The default alphas.

use prox_core::vector::{is_zero, sum};
use prox_core::{Rows, at_strength};
use prox_design::DesignRef;
use prox_losses::LeastSquaresLoss;
use prox_solvers::{Grid, lambda_max};

use crate::ModelError;
use crate::intercept::{Widened, raised};
use crate::residuals::Residuals;
use crate::sample::Data;
use crate::training::Training;

/// A coefficient so large that only the part of a penalty that grows fastest shows.
const FAR: f64 = 1e40;
/// Far values of `y` may be signal, so they never end the grid above this share of `alpha_max`.
const SHORTEST: f64 = 0.15;
/// Outliers weigh a little more in a fold.
const MARGIN: f64 = 1.5;

impl Training<'_> {
    pub fn grid(&self) -> Result<Vec<f64>, ModelError> {
        let regression = self.problem.regression;
        if let Some(alphas) = &regression.alphas {
            return Ok(alphas.clone());
        }
        let alpha_max = self.alpha_max()?;
        let ratio = match regression.alpha_min_ratio {
            Some(ratio) => ratio,
            None => {
                // `alpha_max` grows with the unit of `y`, but the alpha that frees a ridge does not.
                let further = self.ridge_alpha()?.map_or(1.0, |alpha| (alpha / alpha_max).min(1.0));
                let usual = further * if self.n_counted > regression.n_cols { 1e-4 } else { 1e-2 };
                usual.max((MARGIN * self.outliers_alpha()? / alpha_max).min(SHORTEST))
            }
        };
        Ok(Grid::geometric(regression.n_alphas, ratio).resolve(|| Ok(alpha_max))?)
    }

    /// The alpha at which outliers alone would bring in a group, if the family is robust and the
    /// columns are many. Below it the other rows may be unable to stop the fit from passing through them.
    fn outliers_alpha(&self) -> Result<f64, ModelError> {
        let (problem, regression) = (self.problem, self.problem.regression);
        let Data::Rows { y, .. } = &regression.data else { return Ok(0.0) };
        if !problem.facts().is_robust || self.n_counted > 2 * regression.n_cols {
            return Ok(0.0);
        }
        let (weights, zeros) = (&self.weights, vec![0.0; y.len()]);
        let links = raised(regression.offsets.as_deref().unwrap_or(&zeros), &self.null_intercepts);
        let limit = Residuals::of(y, &links, weights).limit();
        let is_far = y.iter().zip(&links).map(|(y, link)| f64::from((y - link).abs() > limit));
        let outliers = Rows { y, weights: &Vec::from_iter(is_far) };
        if is_zero(outliers.weights) {
            return Ok(0.0);
        }
        let (mut pulls, mut curvatures) = (zeros.clone(), zeros);
        problem.family.evaluate(outliers, &links, &mut pulls, &mut curvatures);
        pulls.iter_mut().for_each(|pull| *pull = -*pull);
        let loss = LeastSquaresLoss::new(DesignRef::Borrowed(self.loss.view()), &pulls)?;
        let penalty = Widened::new(self.penalty(), self.loss.n_features())?;
        lambda_max(&loss.with_weights(weights)?, &penalty).map_err(|error| self.explain(error))
    }

    /// The alpha at which the penalty's ridge, if it has one, is as curved as the loss.
    fn ridge_alpha(&self) -> Result<Option<f64>, ModelError> {
        let unit = at_strength(self.penalty(), 1.0);
        let (mut columns, mut curvature, mut block) = (Vec::new(), 0.0, Vec::new());
        for (k, group) in unit.groups().iter().enumerate() {
            let mut value = |entry: f64| {
                block.clear();
                block.resize(group.len(), entry);
                unit.block_value(k, &block)
            };
            let bend = (value(2.0 * FAR) - 2.0 * value(FAR)) / (FAR * FAR);
            // A norm's rounding errors are far below this range, and a higher power is above it.
            if (1e-20..1e20).contains(&bend) {
                columns.extend(group);
                curvature += bend;
            }
        }
        let squares =
            (!columns.is_empty()).then(|| self.loss.squared_norms(&columns)).transpose()?;
        Ok(squares.map(|squares| sum(&squares) / curvature).filter(|alpha| alpha.is_normal()))
    }
}
