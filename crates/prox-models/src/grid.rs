//! The default alphas.

use prox_core::at_strength;
use prox_core::vector::sum;
use prox_solvers::Grid;

use crate::ModelError;
use crate::training::Training;

/// A coefficient so large that only the part of a penalty that grows fastest shows.
const FAR: f64 = 1e40;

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
                further * if self.n_counted > regression.n_cols { 1e-4 } else { 1e-2 }
            }
        };
        Ok(Grid::geometric(regression.n_alphas, ratio).resolve(|| Ok(alpha_max))?)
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
