use std::sync::PoisonError;
use std::time::Instant;

use crate::settings::Settings;
use crate::{Reason, Report};

/// What an observer is told before each iteration.
///
/// ```
/// # use prox_core::NormL1;
/// # use prox_design::faer::mat;
/// # use prox_losses::LeastSquaresLoss;
/// # use prox_solvers::Fista;
/// use std::ops::ControlFlow;
///
/// let x = mat![[1.0, 0.9], [0.9, 1.0]];
/// let (loss, penalty) = (LeastSquaresLoss::new(&x, &[1.0, 2.0])?, NormL1::new(0.01, 2)?);
/// let mut objectives = Vec::new();
/// let solution = Fista::default()
///     .observer(|progress| {
///         objectives.push(progress.report.objective);
///         ControlFlow::Continue(())
///     })
///     .solve(&loss, &penalty)?;
/// assert_eq!(objectives.len(), solution.report.iterations);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The strength being solved, on a path.
    pub lambda: Option<f64>,
    /// How many distinct strengths are finished.
    pub finished: usize,
    /// The iterations so far at this strength, and the latest measure of the objective and the
    /// gap. Those are taken every few iterations, and may cover only a working set.
    pub report: Report,
}

/// Applies the limits and calls the observer.
pub struct Monitor<'s, 'a> {
    pub settings: &'s Settings<'a>,
    pub finished: usize,
    started: Option<Instant>,
}

impl<'s, 'a> Monitor<'s, 'a> {
    pub fn new(settings: &'s Settings<'a>) -> Self {
        Self { settings, finished: 0, started: settings.max_time.map(|_| Instant::now()) }
    }

    /// Asks leave for one more iteration, and counts it in `report`.
    pub fn iterate(&self, lambda: Option<f64>, report: &mut Report) -> Result<(), Reason> {
        if self.started.zip(self.settings.max_time).is_some_and(|(at, most)| at.elapsed() >= most) {
            return Err(Reason::TimeLimit);
        }
        if report.iterations >= self.settings.max_iter {
            return Err(Reason::IterationLimit);
        }
        if let Some(observer) = &self.settings.observer {
            let progress = Progress { lambda, finished: self.finished, report: *report };
            if observer.lock().unwrap_or_else(PoisonError::into_inner)(&progress).is_break() {
                return Err(Reason::Stopped);
            }
        }
        report.iterations += 1;
        Ok(())
    }
}
