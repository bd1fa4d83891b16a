//! The scale of the residuals, for a family whose threshold follows it.
//!
//! A pilot lasso and the robust scale of its residuals are fitted in turn, as in the scaled lasso of
//! Sun and Zhang (2012, *Scaled sparse linear regression*). The result depends on the rows alone, so
//! it is the same for every penalty and alpha.

use std::sync::Arc;

use super::fold::Fold;
use super::problem::Problem;
use super::sample::{Sample, Subset};
use super::solve::{Job, Start};
use super::training::Training;
use crate::data::residuals::Outline;
use crate::error::Result;
use crate::model::fitted::Model;
use crate::settings::Settings;
use crate::spec::limits::Limits;
use crate::spec::standardize::Standardize;

/// Accurate, so that the way the rows are stored does not show. Its residuals serve either way.
const LIMITS: Limits = Limits { tol: 1e-8, max_iter: 2000, n_threads: None };
/// The scale usually settles in two or three.
const MAX_FITS: usize = 10;
/// A scale that has shrunk by less than this factor has settled.
const SETTLED_RATIO: f64 = 0.9;
/// The least scale, beside that of `y`. An exact fit would otherwise make every other fit all outliers.
const LEAST_SCALE: f64 = 1e-3;
/// With this fraction of `y` at one value, the pilot would fit that value, and the scale would collapse.
const MAX_TIED: f64 = 0.4;
/// The pilot's least alpha, beside the scale.
const LEAST_ALPHA: f64 = 0.01;
/// It lets in about one column of noise for every ten rows, too few to take up the residuals.
const NOISE_ODDS: f64 = 5.0;

/// On the rows that train a `fold`, whose residuals without any columns are `null`.
pub fn pilot_scale(
    sample: &dyn Sample,
    problem: &Problem<'_>,
    fold: Option<usize>,
    null: Outline,
) -> Result<f64> {
    let Some(start) = null.scale else { return Ok(1.0) };
    if null.tied > MAX_TIED {
        return Ok(start);
    }
    let settings = lasso(problem);
    let pilot = problem.as_lasso(&settings)?;
    let (mut scale, mut model) = (start, None::<Model>);
    for _ in 0..MAX_FITS {
        let fit = |training: &Training<'_>| {
            let alphas =
                &[scale * alpha_per_scale(problem.n_observations, problem.metadata.n_inputs)];
            let start = model.as_ref().map(Start::at);
            Ok(training.solve(Job { alphas, start, is_aside: true, ..Job::default() })?[0].clone())
        };
        let fitted = Fold::new(sample, &pilot.at_scale(scale), fold).run(fit)?;
        let residuals = sample.residuals(Subset::Training(fold), Some(&fitted))?;
        let found = residuals.scale_about(0.0).unwrap_or(0.0);
        let before = std::mem::replace(&mut scale, found.max(LEAST_SCALE * start));
        model = Some(fitted);
        if scale > SETTLED_RATIO * before {
            break;
        }
    }
    Ok(scale)
}

fn alpha_per_scale(n_rows: f64, n_cols: usize) -> f64 {
    let excess = (NOISE_ODDS * n_cols as f64 / n_rows).max(1.0);
    (2.0 * excess.ln() / n_rows).sqrt().max(LEAST_ALPHA)
}

/// The settings of a plain lasso with the same response and intercept.
fn lasso(problem: &Problem<'_>) -> Settings<'static> {
    let own = problem.settings;
    let mut lasso = Settings { outcome: own.outcome.clone(), ..Settings::new(own.inputs.n_cols) };
    lasso.fit_intercept = own.fit_intercept;
    lasso.standardize = Standardize::Columns;
    lasso.limits = LIMITS;
    lasso.hooks.warn = Some(Arc::new(drop));
    lasso
}
