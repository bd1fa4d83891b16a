use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::error::{ModelError, Result};

/// What an observer is told: the fits, one per alpha and fold, that are done and planned.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::Regression;
/// use std::ops::ControlFlow;
///
/// let x = mat![[1.0], [2.0], [4.0]];
/// let regression = Regression::new(&x, &[1.0, 3.0, 2.0])?.observer(|progress| {
///     if progress.finished < progress.total / 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
/// });
/// assert!(regression.path().unwrap_err().to_string().ends_with("the observer stopped the run"));
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FitProgress {
    /// The fits that are done.
    pub finished: usize,
    /// The fits that are planned. It grows if a grid is extended.
    pub total: usize,
}

pub type Observer<'a> = dyn Fn(FitProgress) -> ControlFlow<()> + Send + Sync + 'a;

/// Counts fits for the observer, and remembers if that has stopped the run.
pub struct Progress<'t> {
    observer: Option<&'t Observer<'t>>,
    finished: AtomicUsize,
    total: AtomicUsize,
    is_stopped: AtomicBool,
    has_cut_pass: AtomicBool,
}

impl<'t> Progress<'t> {
    pub fn new(observer: Option<&'t Observer<'t>>) -> Self {
        Self {
            observer,
            finished: 0.into(),
            total: 0.into(),
            is_stopped: false.into(),
            has_cut_pass: false.into(),
        }
    }

    pub fn plan(&self, more: usize) {
        self.total.fetch_add(more, Relaxed);
    }

    pub fn advance(&self, fits: usize) -> ControlFlow<()> {
        let total = self.total.load(Relaxed);
        let finished = total.min(self.finished.fetch_add(fits, Relaxed) + fits);
        let objects =
            |observer: &Observer<'_>| observer(FitProgress { finished, total }).is_break();
        if self.is_stopped.load(Relaxed) || self.observer.is_some_and(objects) {
            self.is_stopped.store(true, Relaxed);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    /// Whether the observer stops the run in the middle of a pass over `X`.
    pub fn cuts_pass(&self) -> bool {
        let is_stopped = self.advance(0).is_break();
        self.has_cut_pass.fetch_or(is_stopped, Relaxed);
        is_stopped
    }

    /// Refuses whatever was computed since a pass was cut short.
    pub fn check_passes(&self) -> Result<()> {
        if self.has_cut_pass.load(Relaxed) { Err(ModelError::Stopped) } else { Ok(()) }
    }

    /// Lets the observer stop long work between fits.
    pub fn check_in(&self) -> Result<()> {
        self.advance(0).continue_value().ok_or(ModelError::Stopped)
    }
}
