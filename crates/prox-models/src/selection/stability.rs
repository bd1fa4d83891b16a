//! Selection on complementary halves: Shah and Samworth 2013, *Variable selection with error control:
//! another look at stability selection*. This gives the frequencies, and not their bound on errors.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::data::means::n_counted;
use crate::error::{Result, check_count, check_strength, require};
use crate::fit::problem::Problem;
use crate::fit::sample::{Plan, Sample};
use crate::fit::solve::Job;
use crate::fit::trainer::Trainer;
use crate::runtime::threads::until_failure;
use crate::sources::Data;
use crate::spec::folds::{check_training_count, deal};

/// Far more than a frequency needs, so a larger count is a mistake.
const MAX_SAMPLES: usize = 100_000;

pub fn selection_frequencies(
    problem: &Problem<'_>,
    data: &Data<'_>,
    alpha: f64,
    n_samples: usize,
) -> Result<Vec<f64>> {
    check_strength("alpha", alpha)?;
    check_count("n_samples", n_samples, MAX_SAMPLES)?;
    let rule = "adaptive weights give each half another scale of alpha: use stability_selection";
    require(!problem.settings.steps.is_adaptive, rule)?;
    let local = data.at_hand(problem, Plan::One)?;
    // All halves share the family's scale, but each has residuals of its own.
    let (table, mut problem) =
        (&local.table, Trainer::new(problem, &local).problem_on(None)?.clone());
    problem.null_residuals = None;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(problem.settings.validation.seed);
    let seeds: Vec<u64> = (0..n_samples.div_ceil(2)).map(|_| rng.random()).collect();
    problem.progress.plan(n_samples);
    let select = |sample: usize| {
        let halves =
            deal(problem.facts().target, table.observed.y, &table.weights, 2, seeds[sample / 2]);
        let weights = halves[sample % 2].training_weights(&table.weights);
        check_training_count(n_counted(&weights))?;
        let job = Job { alphas: &[alpha], fold: Some(sample), ..Job::default() };
        Ok(table.training(&problem, &weights)?.solve(job)?[0].active_groups().to_vec())
    };
    let selections = until_failure(local.n_side_by_side(n_samples), n_samples, select)?;
    let mut counts = vec![0usize; problem.metadata.groups.len()];
    selections.into_iter().flatten().for_each(|k| counts[k] += 1);
    Ok(counts.into_iter().map(|count| count as f64 / n_samples as f64).collect())
}
