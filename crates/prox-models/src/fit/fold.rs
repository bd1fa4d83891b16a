use super::problem::Problem;
use super::sample::Sample;
use super::training::Training;
use crate::error::Result;

/// The most numbers that all folds together keep between calls: 64 MB. Larger training problems are
/// built again, which costs little beside solving them.
const MAX_KEPT: usize = 1 << 23;
/// About how many numbers a training problem holds for each of its rows and coefficients.
const KEPT_EACH: usize = 8;

/// One set of training rows, which owns its training problem.
pub struct Fold<'f> {
    pub(super) sample: &'f dyn Sample,
    pub(super) problem: &'f Problem<'f>,
    /// `None` for all rows.
    pub(super) index: Option<usize>,
    training: Option<Training<'f>>,
}

impl<'f> Fold<'f> {
    pub fn new(sample: &'f dyn Sample, problem: &'f Problem<'f>, index: Option<usize>) -> Self {
        Self { sample, problem, index, training: None }
    }

    /// Runs `work` on summaries, or on the rows from the first time that those lack the digits.
    pub fn run<T>(&mut self, work: impl Fn(&Training<'_>) -> Result<T>) -> Result<T> {
        if self.training.is_none() {
            self.training = self.sample.summarised(self.problem, self.index);
            self.training.iter_mut().for_each(|training| training.has_fallback = true);
        }
        if let Some(training) = &self.training {
            match work(training) {
                Err(error) if training.is_retried_after(&error) => {}
                result => return self.problem.progress.check_passes().and(result),
            }
        }
        let result = work(self.training.insert(self.sample.training(self.problem, self.index)?));
        self.problem.progress.check_passes().and(result)
    }

    /// Lets go of the training problem, if it is too large for every fold to keep one.
    pub fn rest(&mut self) {
        let each = MAX_KEPT / KEPT_EACH / (self.sample.n_folds() + 1);
        self.training.take_if(|own| own.weights.len() + own.loss.n_features() > each);
    }
}
