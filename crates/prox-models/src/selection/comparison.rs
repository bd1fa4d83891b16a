//! Cross-validation of several settings on the same folds.

use super::cross_validation::{CrossValidation, cross_validate};
use super::extrapolation::{are_same_rows, union};
use crate::error::{Result, check_count, require};
use crate::plan::Task;
use crate::settings::Settings;
use crate::sources::Data;

/// Every fold's models are kept for each, so more alphas in all are a mistake.
const MAX_ALPHAS: usize = 100_000;
const MAX_CANDIDATES: usize = 1000;

/// The result of [`Regression::compare`](crate::Regression::compare). See there for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// One for each candidate, in their order, each on a grid of its own.
    pub curves: Vec<CrossValidation>,
    /// The candidate with the best score, and of equal ones the first.
    pub best: usize,
}

pub fn check_candidate_count(count: usize) -> Result<()> {
    check_count("the number of settings to compare", count, MAX_CANDIDATES)
}

pub fn compare(candidates: &[Settings<'_>], data: &Data<'_>) -> Result<Comparison> {
    require(!candidates.is_empty(), "there are no candidates to compare")?;
    check_candidate_count(candidates.len())?;
    // All are checked before any is fitted.
    let mut problems = candidates
        .iter()
        .map(|settings| data.problem(settings, Task::CrossValidation))
        .collect::<Result<Vec<_>>>()?;
    let n_alphas = candidates.iter().map(|settings| settings.grid.len()).sum();
    check_count("the number of alphas over all settings", n_alphas, MAX_ALPHAS)?;
    let (progress, mut curves) = (problems[0].progress.clone(), Vec::new());
    for problem in &mut problems {
        problem.progress = progress.clone();
        curves.push(cross_validate(problem, data, None)?);
    }
    // Scores can be compared only on the same rows.
    let left_out = union(curves.iter().map(|curve| &curve.far_rows[..]));
    for (problem, curve) in problems.iter().zip(&mut curves) {
        if !curve.far_rows.iter().zip(&left_out).all(|(own, all)| are_same_rows(own, all)) {
            *curve = cross_validate(problem, data, Some(&left_out))?;
        }
    }
    let score = candidates[0].validation.score;
    let loss = |k: usize| score.as_loss(curves[k].scores[curves[k].best.index]);
    let best = (0..curves.len()).min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(0);
    Ok(Comparison { curves, best })
}
