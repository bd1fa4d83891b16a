use std::sync::Arc;

use prox_design::{Design, DesignRef};
use prox_losses::checks::{check_offsets, check_weights};

use crate::data::means::{means, means_and_marks, normalized};
use crate::data::response::{check_class_count, check_values};
use crate::data::views::owned;
use crate::error::Result;
use crate::fit::problem::Problem;
use crate::fit::training::{Observed, Training};
use crate::model::fingerprint::Fingerprint;
use crate::runtime::memory::check_fits;
use crate::runtime::piecewise::Piecewise;
use crate::terms::encode::Unseen;
use crate::terms::frame::Frame;

/// Rows at hand that have been checked against a problem.
pub struct Table<'p> {
    pub problem: &'p Problem<'p>,
    pub observed: Observed<'p>,
    /// One per row, ones by default.
    pub weights: Vec<f64>,
    /// The same without the factors of their classes, if there are any.
    without_classes: Option<Vec<f64>>,
    /// `X` for one fit at a time, and for fits that run side by side.
    pub x: Piecewise<'p>,
    pub x_shared: Piecewise<'p>,
    /// The frame that `X` was made from, if it was.
    pub frame: Option<&'p Frame>,
    /// Of each column, over all rows.
    pub means: Vec<f64>,
    pub fingerprint: Fingerprint,
}

impl<'p> Table<'p> {
    pub fn new(
        problem: &'p Problem<'p>,
        x: impl Fn() -> DesignRef<'p>,
        frame: Option<&'p Frame>,
        observed: Observed<'p>,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let (settings, family) = (problem.settings, problem.family.as_ref());
        let (n_rows, count) = (x().n_rows(), settings.outcome.n_responses);
        check_room_for(problem, 1, n_rows)?;
        check_class_count(family, count)?;
        check_values(observed.y, count, family)?;
        let mut weights = weights.map_or(vec![1.0; n_rows], Vec::from);
        check_weights(&weights, n_rows)?;
        let without_classes = settings.class_weight.is_some().then(|| weights.clone());
        if let Some(class_weights) = &settings.class_weight {
            class_weights.apply(observed.y, &mut weights)?;
            check_weights(&weights, n_rows)?;
        }
        if let Some(offsets) = observed.offsets {
            check_offsets(offsets, count * n_rows)?;
        }
        let [x, x_shared] =
            [settings.limits.thread_count(), 1].map(|n_threads| problem.columns(x(), n_threads));
        problem.check_variety(observed.y, &weights)?;
        let (means, marks) = means_and_marks(&x, &normalized(&weights));
        problem.progress.check_passes()?;
        let fingerprint =
            Fingerprint { sums: [&means[..], &marks].concat().into(), slacks: Arc::default() };
        Ok(Self {
            problem,
            observed,
            weights,
            without_classes,
            x,
            x_shared,
            frame,
            means,
            fingerprint,
        })
    }

    /// The rows' weights as they were given.
    pub fn given_weights(&self) -> &[f64] {
        self.without_classes.as_ref().unwrap_or(&self.weights)
    }

    /// The columns of a `problem` that has learned terms of its own.
    pub fn own_columns<'t>(&self, problem: &'t Problem<'t>) -> Result<Option<DesignRef<'t>>> {
        let (Some(frame), Some(own)) = (self.frame, &problem.metadata.encoding) else {
            return Ok(None);
        };
        if self.problem.metadata.encoding.as_ref().is_some_and(|whole| Arc::ptr_eq(whole, own)) {
            return Ok(None);
        }
        Ok(Some(owned(problem.columns(own.design(frame, Unseen::Ignored)?, 1))))
    }

    /// The `problem` under other `weights` of the rows.
    pub fn training<'t>(
        &'t self,
        problem: &'t Problem<'t>,
        weights: &[f64],
    ) -> Result<Training<'t>> {
        let is_whole = weights == self.weights;
        // Folds have a thread each already.
        let shared: &dyn Design = if is_whole { &self.x } else { &self.x_shared };
        let x = self.own_columns(problem)?.unwrap_or(DesignRef::Borrowed(shared));
        let weights = normalized(weights);
        let means = if is_whole { self.means.clone() } else { means(&*x, &weights) };
        Training::on_rows(problem, x, self.observed, weights, means)
    }
}

/// Refuses this many fits side by side, if there is no room for them.
pub fn check_room_for(problem: &Problem<'_>, n_fits: usize, n_rows: usize) -> Result<()> {
    let shape = [n_rows, problem.metadata.n_inputs, problem.metadata.n_responses];
    check_fits(n_fits, shape, problem.facts().is_quadratic())
}
