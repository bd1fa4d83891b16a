use prox_core::vector::is_zero;

use crate::error::{Result, check_size, check_strength, require};

/// A factor on the weight of each row, by its class. Folds keep the factors of all rows, to fit and to score.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::{ClassWeights, Regression};
/// let x = mat![[1.0], [2.0], [3.0]];
/// let regression = Regression::classifier(&x, &["well", "well", "ill"])?;
/// let model = regression.class_weights(ClassWeights::Balanced).fit(10.0)?;
/// assert!((model.predict(&x, None)?[0] - 0.5).abs() < 1e-12);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassWeights {
    /// Every class gets the same total weight.
    Balanced,
    /// One factor per class, in their order.
    Given(Vec<f64>),
}

impl ClassWeights {
    /// The factors for classes that have these total weights.
    pub(crate) fn factors(&self, totals: &[f64]) -> Result<Vec<f64>> {
        let Self::Given(factors) = self else {
            let mean = totals.iter().sum::<f64>() / totals.len() as f64;
            return Ok(totals
                .iter()
                .map(|&total| if total > 0.0 { mean / total } else { 0.0 })
                .collect());
        };
        check_size("class_weights", "entries", totals.len(), factors.len())?;
        for (class, &factor) in factors.iter().enumerate() {
            check_strength(format_args!("the weight of class {class}"), factor)?;
        }
        require(!is_zero(factors), "every class has a weight of 0")?;
        Ok(factors.clone())
    }

    /// Multiplies each row's weight, where `y` indicates the positive class or each class in turn.
    pub(crate) fn apply(&self, y: &[f64], weights: &mut [f64]) -> Result<()> {
        require(
            y.iter().all(|&y| y == 0.0 || y == 1.0),
            "class weights need classes, not proportions",
        )?;
        let (n_rows, count) = (weights.len(), y.len() / weights.len());
        let class = |i: usize| match count {
            1 => y[i] as usize,
            _ => y[i..].iter().step_by(n_rows).position(|&y| y == 1.0).unwrap_or(0),
        };
        let mut totals = vec![0.0; count.max(2)];
        weights.iter().enumerate().for_each(|(i, weight)| totals[class(i)] += weight);
        let factors = self.factors(&totals)?;
        weights.iter_mut().enumerate().for_each(|(i, weight)| *weight *= factors[class(i)]);
        Ok(())
    }
}
