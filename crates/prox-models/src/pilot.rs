//! The scale of the residuals, for a family whose threshold follows it.
//!
//! A pilot lasso and the robust scale of its residuals are fitted in turn, as in the scaled lasso of
//! Sun and Zhang (2012, *Scaled sparse linear regression*). The result depends on the rows alone, so
//! it is the same for every penalty and alpha.

use std::sync::Arc;

use prox_core::Groups;

use crate::problem::Problem;
use crate::sample::{Sample, Subset};
use crate::training::{Job, Training};
use crate::{Model, ModelError, Regression, Standardize};

const MAX_FITS: usize = 10;
/// A scale that has shrunk by less than this factor has settled.
const SETTLED: f64 = 0.9;
/// The least scale, beside that of `y`. An exact fit would otherwise make every other fit all outliers.
const LEAST_SCALE: f64 = 1e-3;
/// With this share of `y` at one value, the pilot would fit that value, and the scale would collapse.
const MAX_TIED: f64 = 0.4;
/// The pilot's least alpha, beside the scale.
const LEAST_ALPHA: f64 = 0.01;

pub fn scale(sample: &Sample<'_>, fold: Option<usize>) -> Result<f64, ModelError> {
    let (problem, rows) = (sample.problem, Subset::Training(fold));
    let null = sample.residuals(rows, None)?;
    let centre = null.median().filter(|_| problem.fits_intercept()).unwrap_or(0.0);
    let Some(start) = null.scale_about(centre) else { return Ok(1.0) };
    if null.share_at(centre) > MAX_TIED {
        return Ok(start);
    }
    let regression = lasso(problem)?;
    let pilot = Problem { tasks: problem.tasks.clone(), ..Problem::new(&regression)? };
    let (mut scale, mut model) = (start, None::<Model>);
    for _ in 0..MAX_FITS {
        let fit = |training: &Training<'_>| {
            let alphas = &[scale * alpha_per_scale(training.n_counted, regression.n_cols)];
            let start = model.as_ref().map(|model| &model.coefficients);
            Ok(training.solve(Job { alphas, start, is_aside: true, ..Job::default() })?[0].clone())
        };
        let fitted = sample.train_as(&pilot.at_scale(scale), fold, fit)?;
        let found = sample.residuals(rows, Some(&fitted))?.scale_about(0.0).unwrap_or(0.0);
        let before = std::mem::replace(&mut scale, found.max(LEAST_SCALE * start));
        model = Some(fitted);
        if scale > SETTLED * before {
            break;
        }
    }
    Ok(scale)
}

/// It lets in about one column of noise for every ten rows, too few to take up the residuals.
fn alpha_per_scale(n_rows: usize, n_cols: usize) -> f64 {
    let excess = (5.0 * n_cols as f64 / n_rows as f64).max(1.0);
    (2.0 * excess.ln() / n_rows as f64).sqrt().max(LEAST_ALPHA)
}

/// A plain lasso on the same rows.
fn lasso<'p>(problem: &Problem<'p, 'p>) -> Result<Regression<'p>, ModelError> {
    let (own, n_columns) = (problem.regression, problem.about.groups.n_features());
    Ok(Regression {
        n_responses: own.n_responses,
        sources: own.sources.clone(),
        family: own.family.clone(),
        offsets: own.offsets.clone(),
        has_intercept: own.has_intercept,
        standardize: Standardize::Columns,
        groups: Some(Groups::singletons(n_columns)?),
        // Accurate, so that the way the rows are stored does not show. Its residuals serve either way.
        tol: 1e-8,
        max_iter: 2000,
        warn: Some(Arc::new(drop)),
        ..Regression::on(own.data.clone(), own.n_cols)
    })
}
