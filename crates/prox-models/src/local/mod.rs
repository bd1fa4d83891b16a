//! Rows that are at hand, in memory or mapped into it.

mod condensing;
mod held_out;
mod splits;

use std::borrow::Cow;
use std::sync::Arc;

use prox_design::Design;
use prox_losses::checks::{check_offsets, check_response, check_weights};

use crate::about::repeated;
use crate::data::response::check_class_count;
use crate::fingerprint::Fingerprint;
use crate::means::{means_and_marks, shares};
use crate::problem::Problem;
use crate::sample::Plan;
use crate::tasks::until_failure;
use crate::threaded::Threaded;
use crate::{ModelError, Moments, Split};

pub struct Local<'p> {
    pub problem: &'p Problem<'p, 'p>,
    pub y: &'p [f64],
    /// One per row, ones by default.
    pub weights: Vec<f64>,
    /// `X` for one fit at a time, and for fits that run side by side.
    pub x: Threaded<'p>,
    pub x_shared: Threaded<'p>,
    /// Of each column, over all rows.
    pub means: Vec<f64>,
    pub fingerprint: Fingerprint,
    pub splits: Vec<Split>,
    /// Those of all rows, and of each split's held-out ones, if they pay.
    moments: Option<(Moments, Vec<Moments>)>,
}

impl<'p> Local<'p> {
    pub fn new(
        problem: &'p Problem<'p, 'p>,
        x: &'p dyn Design,
        y: &'p [f64],
        plan: Plan,
    ) -> Result<Self, ModelError> {
        let regression = problem.regression;
        let (n_rows, count) = (x.n_rows(), regression.n_responses);
        regression.check_room_for(1, n_rows)?;
        check_class_count(regression.family.as_ref(), count)?;
        check_response(y, count * n_rows, regression.family.as_ref())?;
        let weights = regression.weights.as_deref().map_or(vec![1.0; n_rows], <[f64]>::to_vec);
        check_weights(&weights, n_rows)?;
        if let Some(offsets) = &regression.offsets {
            check_offsets(offsets, count * n_rows)?;
        }
        let [x, x_shared] = [regression.thread_count(), 1]
            .map(|n_threads| Threaded { x: repeated(x, regression.sources.as_deref()), n_threads });
        problem.check_variety(y, &weights)?;
        let (means, marks) = means_and_marks(&x, &shares(&weights));
        let fingerprint =
            Fingerprint { sums: [&means[..], &marks].concat().into(), slacks: Arc::default() };
        let (splits, moments) = (Vec::new(), None);
        let mut local =
            Self { problem, y, weights, x, x_shared, means, fingerprint, splits, moments };
        if plan == Plan::Folds {
            local.splits = local.checked_splits()?;
        }
        if plan != Plan::One {
            local.moments = local.summarise();
        }
        Ok(local)
    }

    /// The results of `count` fits, of which as many run at once as there are threads and room for.
    pub fn each<T: Send>(
        &self,
        count: usize,
        task: impl Fn(usize) -> Result<T, ModelError> + Send + Sync,
    ) -> Result<Vec<T>, ModelError> {
        let (x, regression) = (&self.x, self.problem.regression);
        let has_room = |&n_fits: &usize| regression.check_room_for(n_fits, x.n_rows()).is_ok();
        let at_once = (2..=x.n_threads.min(count)).rev().find(has_room).unwrap_or(1);
        until_failure(at_once, count, task)
    }

    fn training_weights(&self, fold: Option<usize>) -> Cow<'_, [f64]> {
        let kept = fold.map(|fold| self.splits[fold].training_weights(&self.weights));
        kept.map_or(Cow::Borrowed(&self.weights), Cow::Owned)
    }
}

pub fn n_counted(weights: &[f64]) -> usize {
    weights.iter().filter(|&&weight| weight > 0.0).count()
}
