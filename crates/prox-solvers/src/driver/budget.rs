use std::time::Instant;

use super::progress::{Engine, Progress};
use super::settings::Settings;
use crate::certificate::Assessment;
use crate::results::{Reason, Report};

/// The limits of one call.
pub struct Budget<'a> {
    pub(crate) settings: Settings<'a>,
    /// How many strengths are finished.
    pub(crate) finished: usize,
    /// What has ended the whole call, and not just the work at one strength.
    pub(crate) interruption: Option<Reason>,
    started: Option<Instant>,
}

/// Counts the iterations at one strength.
pub struct Meter<'b, 'a> {
    pub(crate) budget: &'b mut Budget<'a>,
    pub(crate) lambda: Option<f64>,
    /// The latest measurement, for the observer.
    pub report: Report,
}

impl<'a> Budget<'a> {
    /// Starts the clock.
    pub fn new(settings: Settings<'a>) -> Self {
        let started = settings.max_time.map(|_| Instant::now());
        Self { settings, finished: 0, interruption: None, started }
    }

    /// A meter at no iterations yet, for the strength `lambda` if there is a path.
    pub fn meter(&mut self, lambda: Option<f64>) -> Meter<'_, 'a> {
        Meter { budget: self, lambda, report: Assessment::unknown().report(0) }
    }

    /// The same for a stage that is about to begin, unless the call has been interrupted.
    pub(crate) fn begin(&mut self, lambda: Option<f64>) -> Option<Meter<'_, 'a>> {
        self.interruption.is_none().then(|| self.meter(lambda))
    }
}

impl Meter<'_, '_> {
    /// Counts one more iteration, unless a limit or the observer forbids it.
    pub fn iterate(&mut self, engine: Option<Engine>) -> Result<(), Reason> {
        let Budget { settings, finished, interruption, started } = &mut *self.budget;
        if started.zip(settings.max_time).is_some_and(|(at, most)| at.elapsed() >= most) {
            return Err(*interruption.insert(Reason::TimeLimit));
        } else if self.report.iterations >= settings.max_iter {
            return Err(Reason::IterationLimit);
        }
        let (lambda, finished, report) = (self.lambda, *finished, self.report);
        let progress = Progress { lambda, finished, report, engine };
        if settings.observer.as_ref().is_some_and(|observer| observer(&progress).is_break()) {
            return Err(*interruption.insert(Reason::Stopped));
        }
        self.report.iterations += 1;
        Ok(())
    }
}
