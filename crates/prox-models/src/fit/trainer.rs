use super::adaptive::adaptive_factors;
use super::fold::Fold;
use super::per_fold::PerFold;
use super::pilot::pilot_scale;
use super::problem::Problem;
use super::sample::{Sample, Subset};
use crate::data::residuals::Outline;
use crate::error::{ModelError, Result};
use crate::runtime::threads::until_failure;

/// A problem on a sample. It hands out the folds, and learns once what each needs to know of its rows.
pub struct Trainer<'p> {
    pub problem: &'p Problem<'p>,
    pub sample: &'p dyn Sample,
    outlines: PerFold<Outline>,
    problems: PerFold<Problem<'p>>,
}

impl<'p> Trainer<'p> {
    pub fn new(problem: &'p Problem<'p>, sample: &'p dyn Sample) -> Self {
        let len = sample.n_folds();
        Self { problem, sample, outlines: PerFold::new(len), problems: PerFold::new(len) }
    }

    /// Of `y` less the offsets, on all rows or on those that train a `fold`.
    pub fn null_residuals(&self, fold: Option<usize>) -> Result<Outline> {
        let residuals = || self.sample.residuals(Subset::Training(fold), None);
        self.outlines.get(fold, || Ok(residuals()?.outline(self.problem.fits_intercept()))).copied()
    }

    /// The problem on those rows. It differs if it has terms or adaptive weights to learn, or if the family is robust or
    /// follows the residuals' scale.
    pub fn problem_on(&self, fold: Option<usize>) -> Result<&Problem<'p>> {
        self.problems.get(fold, || {
            let relearned =
                fold.map(|fold| self.sample.relearned(self.problem, fold)).transpose()?;
            let mut problem = relearned.flatten().unwrap_or_else(|| self.problem.clone());
            problem.n_observations = self.sample.n_observations(fold);
            let follows_scale = problem.family.scalable().is_some();
            if follows_scale || problem.facts().is_robust {
                problem.null_residuals = Some(self.null_residuals(fold)?);
            }
            if let Some(null) = problem.null_residuals.filter(|_| follows_scale) {
                problem = problem.at_scale(pilot_scale(self.sample, &problem, fold, null)?);
            }
            if problem.settings.adaptive {
                problem.factors = Some(adaptive_factors(self.sample, &problem, fold)?);
            }
            Ok(problem)
        })
    }

    pub fn fold(&self, index: Option<usize>) -> Result<Fold<'_>> {
        Ok(Fold::new(self.sample, self.problem_on(index)?, index))
    }

    /// The result of a `task` for each fold, or the first failure with its fold's number.
    pub fn each_fold<T: Send>(
        &self,
        task: impl Fn(usize) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        let count = self.sample.n_folds();
        until_failure(self.sample.n_side_by_side(count), count, |fold| {
            let mut result = Err(ModelError::Stopped);
            self.sample.attend(&mut || result = task(fold));
            result
        })
    }
}
