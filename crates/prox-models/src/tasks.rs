use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{ModelError, Regression};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FitProgress {
    /// The fits that are done.
    pub finished: usize,
    /// The fits that are planned. It grows if a grid is extended.
    pub total: usize,
}

pub type Observer<'a> = dyn Fn(FitProgress) -> ControlFlow<()> + Send + Sync + 'a;

/// Counts fits for the observer, and remembers if that has stopped the run.
pub struct Tasks<'t> {
    observer: Option<&'t Observer<'t>>,
    finished: AtomicUsize,
    total: AtomicUsize,
    is_stopped: AtomicBool,
}

impl<'t> Tasks<'t> {
    pub fn new(observer: Option<&'t Observer<'t>>) -> Self {
        Self { observer, finished: 0.into(), total: 0.into(), is_stopped: false.into() }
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

    /// Lets the observer stop long work between fits.
    pub fn check_in(&self) -> Result<(), ModelError> {
        self.advance(0).continue_value().ok_or(ModelError::Stopped)
    }
}

/// The results of `task(0..count)` in order, or the first error in that order.
pub fn until_failure<T: Send>(
    n_threads: usize,
    count: usize,
    task: impl Fn(usize) -> Result<T, ModelError> + Send + Sync,
) -> Result<Vec<T>, ModelError> {
    // Tasks after a failed one are skipped, but never those before it, so the error is repeatable.
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |index: usize| {
        let result = (index < first_failure.load(Relaxed)).then(|| task(index))?;
        first_failure.fetch_min(if result.is_err() { index } else { usize::MAX }, Relaxed);
        Some(result)
    };
    in_order(n_threads, count, attempt).into_iter().flatten().collect()
}

impl Regression<'_> {
    pub(crate) fn thread_count(&self) -> usize {
        crate::Limits { n_threads: self.n_threads, ..Default::default() }.thread_count()
    }
}

/// The results of `task(0..count)`, on threads that end with the call: a pool would not survive a
/// fork. The calling thread works too, and alone if no other can be started.
pub fn in_order<T: Send>(
    n_threads: usize,
    count: usize,
    task: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&index| index < count);
        indices.map(|index| (index, task(index))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..n_threads.min(count)).filter_map(start).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
