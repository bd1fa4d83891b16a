use prox_core::{Target, at_strength};

use super::degrees_of_freedom::losses_and_degrees_of_freedom;
use super::path::reopen;
use crate::error::{ModelError, Result};
use crate::fit::problem::Problem;
use crate::fit::sample::Subset;
use crate::fit::trainer::Trainer;
use crate::fit::training::Training;
use crate::model::path::ModelPath;
use crate::sources::Data;
use crate::spec::score::Score;

/// More than the rounding error of degrees of freedom that are a whole number.
const ROUNDING: f64 = 1e-6;

/// Information criteria along a path:
///
/// ```text
/// AIC = D / φ + 2·df        BIC = D / φ + ln(n)·df + search        df = tr (H + P)⁻¹ H
/// ```
///
/// `D` is the number of observations times the weighted mean deviance, and `n` counts their
/// responses. Whole-number weights are counts of observations. Other weights are taken as precisions
/// if the dispersion is estimated, and are refused otherwise, since their unit would decide the result.
///
/// `H` and `P` are the Hessians of the loss and the penalty on the non-zero coefficients and the
/// intercept, so `df` is the divergence of the fit (Vaiter et al. 2017, *The degrees of freedom of
/// partly smooth regularizers*). For the lasso it counts the non-zero coefficients.
///
/// `search` is 0 unless there are more groups `G` than observations. Among so many, noise alone would
/// win, so choosing `k` of them costs `(2 − ln n / ln G) ln C(G, k)` (Chen and Chen 2008, *Extended
/// Bayesian information criteria for model selection with large model spaces*).
///
/// ```
/// # use prox_design::faer::Mat;
/// # use prox_models::Regression;
/// let x = Mat::from_fn(60, 6, |i, j| ((i + 1) as f64 * (j + 1) as f64).sin());
/// let y: Vec<f64> = (0..60).map(|i| 2.0 * x[(i, 2)] + 0.1 * (i * i % 7) as f64).collect();
/// let regression = Regression::new(&x, &y)?;
/// let path = regression.path()?;
/// let criteria = regression.criteria(&path)?;
/// assert_eq!(path[criteria.best_bic].active_groups(), [2]);
/// assert!((criteria.degrees_of_freedom[criteria.best_bic] - 2.0).abs() < 1e-6);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Criteria {
    /// `df` at each alpha.
    pub degrees_of_freedom: Vec<f64>,
    /// `φ`. For a family [with a dispersion](prox_core::Facts::has_dispersion) it is `D / (n − df)`
    /// at the alpha with the least generalised cross-validation score `D / (n − df)²` among those
    /// with `df ≤ n / 2`. Otherwise it is 1.
    ///
    /// For Huber that `D` leaves out what outliers add. A concave penalty's `df` misses its jumps, so
    /// among more groups than observations its score is multiplied by `C(G, k)^(2 / (n − df))`, which
    /// is what the luckiest choice of `k` groups would gain on noise.
    pub dispersion: f64,
    /// AIC at each alpha.
    pub aic: Vec<f64>,
    /// BIC at each alpha.
    pub bic: Vec<f64>,
    /// Where in the path AIC is least.
    pub best_aic: usize,
    /// Where in the path BIC is least.
    pub best_bic: usize,
}

pub fn criteria(problem: &Problem<'_>, data: &Data<'_>, path: &ModelPath) -> Result<Criteria> {
    let sample = reopen(problem, data, path)?;
    let trainer = Trainer::new(problem, &*sample);
    let has_dispersion = problem.facts().has_dispersion;
    let count = sample.count();
    if count.is_none() && !has_dispersion {
        return Err(ModelError::Unsuitable(
            "this family's AIC and BIC need weights that are whole numbers of observations; give an exposure as an offset",
        ));
    }
    let measure = |training: &Training<'_>| {
        let is_concave = at_strength(training.penalty.as_block(), 1.0).concavity() > 0.0;
        Ok((training.n_counted, is_concave, losses_and_degrees_of_freedom(training, path)?))
    };
    let (n_rows, is_concave, (losses, degrees_of_freedom)) = trainer.fold(None)?.run(measure)?;

    let count = count.unwrap_or(n_rows as f64);
    let n = count
        * if problem.facts().target == Target::Classes { 1 } else { problem.metadata.n_responses }
            as f64;
    let deviances = Vec::from_iter(losses.iter().map(|loss| 2.0 * count * loss));
    let n_groups = problem.metadata.groups.len();
    let is_wide = n_groups as f64 > n;
    let ln_choices =
        Vec::from_iter(path.iter().map(|model| {
            ln_choose(n_groups, if is_wide { model.active_groups().len() } else { 0 })
        }));
    let search_cost = if is_wide { 2.0 - n.ln() / (n_groups as f64).ln() } else { 0.0 };
    let dispersion = if has_dispersion {
        let modest = (0..path.len()).filter(|&i| degrees_of_freedom[i] <= n / 2.0 + ROUNDING);
        let none =
            "the dispersion needs an alpha whose degrees of freedom are at most half the rows";
        let closest =
            least(modest.clone(), |i| deviances[i]).ok_or(ModelError::Unsuitable(none))?;
        let capped = capped_deviance(&trainer, path, closest)?;
        let excess = capped.map_or(0.0, |mean| deviances[closest] - n * mean);
        let estimate = |i: usize| (deviances[i] - excess) / (n - degrees_of_freedom[i]);
        let score = |i: usize| {
            let left = n - degrees_of_freedom[i];
            let luck = if is_concave { (2.0 * ln_choices[i] / left).exp() } else { 1.0 };
            estimate(i) / left * luck
        };
        estimate(least(modest, score).unwrap_or(closest))
    } else {
        1.0
    };
    let misfit = |i: usize| deviances[i] / dispersion.max(f64::MIN_POSITIVE);
    let aic = Vec::from_iter((0..path.len()).map(|i| misfit(i) + 2.0 * degrees_of_freedom[i]));
    let bic = Vec::from_iter(
        (0..path.len())
            .map(|i| misfit(i) + n.ln() * degrees_of_freedom[i] + search_cost * ln_choices[i]),
    );
    let [best_aic, best_bic] =
        [&aic, &bic].map(|values| least(0..values.len(), |i| values[i]).unwrap_or(0));
    Ok(Criteria { degrees_of_freedom, dispersion, aic, bic, best_aic, best_bic })
}

fn least(places: impl Iterator<Item = usize>, value: impl Fn(usize) -> f64) -> Option<usize> {
    places.min_by(|&a, &b| value(a).total_cmp(&value(b)))
}

/// `ln C(n_groups, n_active)`, held at its peak so that it never falls as more are chosen.
fn ln_choose(n_groups: usize, n_active: usize) -> f64 {
    (0..n_active.min(n_groups / 2)).map(|i| ((n_groups - i) as f64 / (i + 1) as f64).ln()).sum()
}

/// One model's mean deviance without what outliers add, if the family is robust and there are some.
fn capped_deviance(trainer: &Trainer<'_>, path: &ModelPath, index: usize) -> Result<Option<f64>> {
    if !trainer.problem.facts().is_robust {
        return Ok(None);
    }
    let residuals = trainer.sample.residuals(Subset::Training(None), Some(&path[index]))?;
    let family = &trainer.problem_on(None)?.family;
    Ok(residuals.capped_score(Score::Deviance, family.as_ref(), residuals.limit()))
}
