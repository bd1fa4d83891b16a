use std::time::Instant;

use super::progress::{Engine, Progress};
use super::settings::Settings;
use crate::results::{Reason, Report};

/// The limits of one call.
pub struct Budget<'a> {
    pub settings: Settings<'a>,
    /// How many strengths are finished.
    pub finished: usize,
    /// What has ended the whole call, and not just the work at one strength.
    pub interruption: Option<Reason>,
    started: Option<Instant>,
}

/// Counts the iterations at one strength.
pub struct Meter<'b, 'a> {
    pub budget: &'b mut Budget<'a>,
    pub lambda: Option<f64>,
    /// The latest measurement, for the observer.
    pub report: Report,
}

impl<'a> Budget<'a> {
    pub fn new(settings: Settings<'a>) -> Self {
        let started = settings.max_time.map(|_| Instant::now());
        Self { settings, finished: 0, interruption: None, started }
    }
}

impl Meter<'_, '_> {
    /// Asks leave for one more iteration, and counts it.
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
