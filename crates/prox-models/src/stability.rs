use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::error::check_strength;
use crate::folds::{check_training_count, deal};
use crate::local::n_counted;
use crate::problem::Problem;
use crate::sample::{Plan, Sample, Source};
use crate::training::{Job, Training};
use crate::{ModelError, Regression};

const MAX_SAMPLES: usize = 100_000;

impl Regression<'_> {
    /// For each group, the share of `n_samples` random halves of the rows on which it is active at
    /// `alpha`.
    ///
    /// Halves are drawn with the seed, in complementary pairs, and stratified for classes. Scaling
    /// is learned on each.
    pub fn selection_frequencies(
        &self,
        alpha: f64,
        n_samples: usize,
    ) -> Result<Vec<f64>, ModelError> {
        check_strength("alpha", alpha)?;
        if !(1..=MAX_SAMPLES).contains(&n_samples) {
            return Err(ModelError::value(
                "n_samples",
                n_samples,
                format!("from 1 to {MAX_SAMPLES}"),
            ));
        }
        let problem = Problem::new(self)?;
        let whole = Sample::new(&problem, Plan::One)?;
        let Source::Local(local) = &whole.source else {
            return Err(ModelError::Unsuitable("this needs the rows on one machine"));
        };
        let problem = whole.problem_on(None)?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let seeds: Vec<u64> = (0..n_samples.div_ceil(2)).map(|_| rng.random()).collect();
        problem.tasks.plan(n_samples);
        let select = |sample: usize| {
            let halves =
                deal(problem.facts().target, local.y, &local.weights, 2, seeds[sample / 2]);
            let weights = halves[sample % 2].training_weights(&local.weights);
            check_training_count(n_counted(&weights))?;
            let path = Training::new(&problem, local, &weights)?.solve(Job {
                alphas: &[alpha],
                fold: Some(sample),
                ..Job::default()
            })?;
            Ok(path[0].active_groups().to_vec())
        };
        let selections = local.each(n_samples, |sample| {
            select(sample).map_err(|cause: ModelError| cause.in_fold(sample))
        })?;
        let mut counts = vec![0usize; problem.about.groups.len()];
        selections.into_iter().flatten().for_each(|k| counts[k] += 1);
        Ok(counts.into_iter().map(|count| count as f64 / n_samples as f64).collect())
    }
}
