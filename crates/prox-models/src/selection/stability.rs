//! Selection on complementary halves: Shah and Samworth 2013, *Variable selection with error control:
//! another look at stability selection*.

use super::candidates::candidates;
use crate::error::{ModelError, Result, check_count, check_strength, require};
use crate::fit::fold::Fold;
use crate::fit::problem::Problem;
use crate::fit::sample::Workload;
use crate::fit::solve::Job;
use crate::fit::trainer::Trainer;
use crate::fit::training::Training;
use crate::sources::Data;
use crate::spec::error_control::ErrorControl;

/// Far more than a frequency needs, so a larger count is a mistake.
const MAX_SAMPLES: usize = 100_000;
/// Each pair of halves takes a number for every row, or on a cluster two `p × p` matrices.
const PAIRS_AT_ONCE: usize = 50;
/// A frame's term has at most two penalised groups: a line and a curve.
const GROUPS_PER_TERM: usize = 2;

/// The result of [`Regression::stability_selection`](crate::Regression::stability_selection). See there for an
/// example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stability {
    /// The groups whose frequency reaches the threshold, ascending.
    pub selected: Vec<usize>,
    /// For each group, the fraction of halves that chose it; NaN if it is unpenalised or left out.
    pub frequencies: Vec<f64>,
    /// The terms of a frame that were [left out](crate::Model::left_out_terms).
    pub left_out: Vec<String>,
    /// The most groups that a half chose.
    pub n_per_half: usize,
    /// A bound on the expected number of selected groups that a half chooses no more often than a draw by lot
    /// would. Groups of noise are such, if they are all alike and the fit is no worse than guessing.
    pub bound: f64,
}

pub fn stability_selection(
    problem: &Problem<'_>,
    data: &Data<'_>,
    control: &ErrorControl,
) -> Result<Stability> {
    let is_candidate = candidates(problem)?;
    let n_candidates = is_candidate.iter().filter(|&&is_candidate| is_candidate).count();
    let (n_per_half, bound) = control.allowance(n_candidates)?;
    let (encoding, n_halves) = (problem.metadata.encoding.as_ref(), 2 * control.n_pairs);
    let each = if encoding.is_some() { GROUPS_PER_TERM } else { 1 };
    let max_active_groups = Some(each * n_per_half);
    let counts = count_choices(problem, data, n_halves, control.least_count(), |trainer, half| {
        let first_to_enter = |training: &Training<'_>| {
            let alphas = &training.grid()?;
            let path = training.solve(Job { alphas, max_active_groups, ..job_on(half) })?;
            let entries = path[0].entries.iter().map(|entry| entry.0);
            Ok(entries.filter(|&k| is_candidate[k]).take(n_per_half).collect())
        };
        // As a fold, a half learns its terms, scales and weights alone, which the bound needs.
        trainer.fold(Some(half))?.run(first_to_enter)
    })?;
    let frequency =
        |k: usize| if is_candidate[k] { counts[k] as f64 / n_halves as f64 } else { f64::NAN };
    Ok(Stability {
        selected: (0..counts.len()).filter(|&k| counts[k] >= control.least_count()).collect(),
        frequencies: (0..counts.len()).map(frequency).collect(),
        left_out: encoding.map(|own| own.left_out()).unwrap_or_default(),
        n_per_half,
        bound,
    })
}

pub fn selection_frequencies(
    problem: &Problem<'_>,
    data: &Data<'_>,
    alpha: f64,
    n_samples: usize,
) -> Result<Vec<f64>> {
    check_strength("alpha", alpha)?;
    check_count("n_samples", n_samples, MAX_SAMPLES)?;
    // All halves share the terms and the family's scale, on which alpha depends. Each has residuals of its own.
    let sample = data.open(problem, Workload::One)?;
    let mut shared = Trainer::new(problem, &*sample).problem_on(None)?.clone();
    shared.null_residuals = None;
    let counts = count_choices(problem, data, n_samples, n_samples / 2 + 1, |trainer, half| {
        let job = Job { alphas: &[alpha], ..job_on(half) };
        let path = Fold::new(trainer.sample, &shared, Some(half)).run(|rows| rows.solve(job))?;
        Ok(path[0].active_groups().to_vec())
    })?;
    Ok(counts.into_iter().map(|count| count as f64 / n_samples as f64).collect())
}

/// The observer counts halves, and not their fits.
fn job_on<'j>(half: usize) -> Job<'j> {
    Job { fold: Some(half), is_aside: true, ..Job::default() }
}

/// For each group, how many of `n_halves` random halves `choose` it. A half without a minimiser chooses nothing,
/// and at least `least_fitted` must have one.
fn count_choices(
    problem: &Problem<'_>,
    data: &Data<'_>,
    n_halves: usize,
    least_fitted: usize,
    choose: impl Fn(&Trainer<'_>, usize) -> Result<Vec<usize>> + Send + Sync,
) -> Result<Vec<usize>> {
    problem.progress.plan(n_halves);
    let (mut counts, mut n_fitted, mut first) = (vec![0; problem.metadata.groups.len()], 0, 0);
    while first < n_halves {
        let n_pairs = (n_halves - first).div_ceil(2).min(PAIRS_AT_ONCE);
        let sample = data.open(problem, Workload::Halves { first_pair: first / 2, n_pairs })?;
        let has_rows = (0..sample.n_folds()).all(|half| sample.n_observations(Some(half)) > 0.0);
        require(has_rows, "halves need at least two rows that count")?;
        let trainer = Trainer::new(problem, &*sample);
        let choices = trainer.each_fold(|half| {
            if first + half == n_halves {
                return Ok(None);
            }
            let chosen = match choose(&trainer, half) {
                Err(ModelError::NoMinimiser { .. }) => None,
                result => Some(result?),
            };
            problem.progress.advance(1).continue_value().ok_or(ModelError::Stopped)?;
            Ok(chosen)
        })?;
        for chosen in choices.into_iter().flatten() {
            n_fitted += 1;
            chosen.into_iter().for_each(|k| counts[k] += 1);
        }
        first += sample.n_folds();
    }
    let rule = "too many halves have no minimiser for any group to be selected: the unpenalised columns separate their rows";
    require(n_fitted >= least_fitted, rule).map(|()| counts)
}
