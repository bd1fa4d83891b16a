//! Selection on complementary halves: Shah and Samworth 2013, *Variable selection with error control:
//! another look at stability selection*.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use super::candidates::{candidates, check_selects};
use crate::data::means::n_counted;
use crate::error::{ModelError, Result, check_count, check_strength, require};
use crate::fit::problem::Problem;
use crate::fit::sample::{Plan, Sample};
use crate::fit::solve::Job;
use crate::fit::trainer::Trainer;
use crate::fit::training::Training;
use crate::runtime::memory::check_room;
use crate::runtime::threads::until_failure;
use crate::sources::Data;
use crate::sources::local::Local;
use crate::sources::local::table::Table;
use crate::spec::error_control::ErrorControl;
use crate::spec::folds::{Split, check_training_count, deal};

/// Far more than a frequency needs, so a larger count is a mistake.
const MAX_SAMPLES: usize = 100_000;
/// A frame's term has at most two penalised groups: a line and a curve.
const GROUPS_PER_TERM: usize = 2;

/// The result of [`Regression::stability_selection`](crate::Regression::stability_selection). See there for an
/// example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stability {
    /// The groups whose frequency reaches the threshold, ascending.
    pub selected: Vec<usize>,
    /// For each group, the share of halves that chose it; NaN if it is unpenalised or left out.
    pub frequencies: Vec<f64>,
    /// A frame's terms that were [left out](crate::Model::form), ascending.
    pub left_out: Vec<usize>,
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
    let (n_per_half, bound) = control.allowance(is_candidate.iter().filter(|&&it| it).count())?;
    let (table, n_halves) = (data.at_hand(problem, Plan::One)?.table, 2 * control.n_pairs);
    require(n_counted(&table.weights) >= 2, "halves need at least two rows that count")?;
    check_room("so many halves", control.n_pairs as f64 * table.weights.len() as f64)?;
    let splits = (0..n_halves).map(halves(&table, control.n_pairs)).collect();
    let local = Local::with_splits(table, splits);

    let encoding = problem.metadata.encoding.as_ref();
    let each = if encoding.is_some() { GROUPS_PER_TERM } else { 1 };
    let max_active_groups = Some(each * n_per_half);
    problem.progress.plan(n_halves);
    let choose = |half: usize| {
        let first_to_enter = |training: &Training<'_>| {
            let alphas = &training.grid()?;
            let job = Job {
                alphas,
                fold: Some(half),
                max_active_groups,
                is_aside: true,
                ..Job::default()
            };
            let path = training.solve_once(job)?;
            let entries = path[0].entries.iter().map(|entry| entry.0);
            Ok(Vec::from_iter(entries.filter(|&k| is_candidate[k]).take(n_per_half)))
        };
        // As a fold, a half learns its terms, scales and weights alone, which the bound needs.
        let chosen = match Trainer::new(problem, &local)
            .fold(Some(half))
            .and_then(|mut it| it.run(first_to_enter))
        {
            Err(ModelError::NoMinimiser { .. }) => None,
            result => Some(result?),
        };
        problem.progress.advance(1).continue_value().ok_or(ModelError::Stopped).map(|()| chosen)
    };
    let choices = until_failure(local.n_side_by_side(n_halves), n_halves, choose)?;
    let n_fitted = choices.iter().flatten().count();
    let rule = "too many halves have no minimiser for any group to be selected: the unpenalised columns fit some rows ever better";
    require(n_fitted >= control.least_count(), rule)?;

    let mut counts = vec![0usize; is_candidate.len()];
    choices.into_iter().flatten().flatten().for_each(|k| counts[k] += 1);
    let frequency =
        |k: usize| if is_candidate[k] { counts[k] as f64 / n_halves as f64 } else { f64::NAN };
    Ok(Stability {
        selected: (0..counts.len()).filter(|&k| counts[k] >= control.least_count()).collect(),
        frequencies: (0..counts.len()).map(frequency).collect(),
        left_out: (0..counts.len())
            .filter(|&k| encoding.is_some_and(|it| it.is_left_out(k)))
            .collect(),
        n_per_half,
        bound,
    })
}

/// Each half as a split. Halves `2i` and `2i + 1` are complementary.
fn halves<'t>(table: &'t Table<'_>, n_pairs: usize) -> impl Fn(usize) -> Split + 't {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(table.problem.settings.validation.seed);
    let seeds: Vec<u64> = (0..n_pairs).map(|_| rng.random()).collect();
    let (target, y, weights) = (table.problem.facts().target, table.observed.y, &table.weights);
    move |half| deal(target, y, weights, 2, seeds[half / 2]).swap_remove(half % 2)
}

pub fn selection_frequencies(
    problem: &Problem<'_>,
    data: &Data<'_>,
    alpha: f64,
    n_samples: usize,
) -> Result<Vec<f64>> {
    check_selects(problem)?;
    check_strength("alpha", alpha)?;
    check_count("n_samples", n_samples, MAX_SAMPLES)?;
    let rule = "adaptive weights give each half another scale of alpha: use stability_selection";
    require(!problem.settings.steps.is_adaptive, rule)?;
    let local = data.at_hand(problem, Plan::One)?;
    // All halves share the family's scale, but each has residuals of its own.
    let (table, mut problem) =
        (&local.table, Trainer::new(problem, &local).problem_on(None)?.clone());
    problem.null_residuals = None;
    let half = halves(table, n_samples.div_ceil(2));
    problem.progress.plan(n_samples);
    let select = |sample: usize| {
        let weights = half(sample).training_weights(&table.weights);
        check_training_count(n_counted(&weights))?;
        let job = Job { alphas: &[alpha], fold: Some(sample), ..Job::default() };
        Ok(table.training(&problem, &weights)?.solve(job)?[0].active_groups().to_vec())
    };
    let selections = until_failure(local.n_side_by_side(n_samples), n_samples, select)?;
    let mut counts = vec![0usize; problem.metadata.groups.len()];
    selections.into_iter().flatten().for_each(|k| counts[k] += 1);
    Ok(counts.into_iter().map(|count| count as f64 / n_samples as f64).collect())
}
