//! Runs a fit on a thread of its own, so that the caller's stays free for signals and progress.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use proximal::{ModelError, Regression};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::refusal;

const POLL: Duration = Duration::from_millis(50);

/// What passes between the two threads.
#[derive(Default)]
pub struct Watch {
    is_abandoned: AtomicBool,
    progress: Mutex<(usize, usize)>,
    warnings: Mutex<Vec<String>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watch {
    pub fn attach<'a>(&'a self, regression: Regression<'a>) -> Regression<'a> {
        regression.keep_unconverged(|error| lock(&self.warnings).push(error.to_string())).observer(
            |progress| {
                *lock(&self.progress) = (progress.finished, progress.total);
                let goes_on = !self.is_abandoned.load(Relaxed);
                if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            },
        )
    }
}

/// The result of `work`, and the fits that did not converge.
///
/// On Ctrl-C it returns at once. The worker owns all that it reads, and ends at its next sweep.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    on_progress: Option<Bound<'_, PyAny>>,
    work: impl FnOnce(&Watch) -> Result<T, ModelError> + Send + 'static,
) -> PyResult<(T, Vec<String>)> {
    let (watch, (sender, mut receiver)) = (Arc::new(Watch::default()), channel());
    let shared = watch.clone();
    std::thread::Builder::new().spawn(move || sender.send(work(&shared)).is_ok())?;
    loop {
        let received;
        (received, receiver) = py.detach(move || (receiver.recv_timeout(POLL), receiver));
        let progress = *lock(&watch.progress);
        let report = || on_progress.iter().try_for_each(|call| call.call1(progress).map(drop));
        let polled = py.check_signals().and_then(|()| report());
        polled.inspect_err(|_| watch.is_abandoned.store(true, Relaxed))?;
        match received {
            Ok(result) => {
                let mut warnings = std::mem::take(&mut *lock(&watch.warnings));
                warnings.sort();
                return Ok((result.map_err(refusal)?, warnings));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err(
                    "the solver failed: this is a bug in proximal",
                ));
            }
        }
    }
}
