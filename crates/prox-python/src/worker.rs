//! Runs a fit on a thread of its own, so that the caller's stays free for signals, progress and
//! passes over blocks of rows.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use prox_models::{ModelError, Regression};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::cluster::Question;
use crate::error::refusal;

/// Ctrl-C feels immediate, and waking so seldom costs nothing.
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

/// Lets work on the caller's own thread hear of Ctrl-C, without often waiting for the GIL.
#[derive(Default)]
pub struct Signals {
    checked: Option<Instant>,
    pub raised: Option<PyErr>,
}

impl Signals {
    pub fn check(&mut self) -> ControlFlow<()> {
        if self.checked.get_or_insert_with(Instant::now).elapsed() >= POLL {
            self.raised = Python::attach(|py| py.check_signals()).err();
            self.checked = Some(Instant::now());
        }
        if self.raised.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// The result of `work`, and the fits that did not converge.
///
/// On Ctrl-C it stops the worker, and waits for that: afterwards the caller may unmap `X`.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    on_progress: Option<Bound<'_, PyAny>>,
    ask: impl Fn(Vec<u8>) -> PyResult<PyBackedBytes>,
    work: impl FnOnce(&Watch, &Sender<Question>) -> Result<T, ModelError> + Send + 'static,
) -> PyResult<(T, Vec<String>)> {
    let (watch, result) = (Arc::new(Watch::default()), Arc::new(Mutex::new(None)));
    let ((sender, mut questions), shared) = (channel(), (watch.clone(), result.clone()));
    let worker = std::thread::Builder::new()
        .spawn(move || *lock(&shared.1) = Some(work(&shared.0, &sender)))?;
    loop {
        let received;
        (received, questions) = py.detach(move || (questions.recv_timeout(POLL), questions));
        // The channel closes when the worker ends.
        let has_ended = matches!(received, Err(RecvTimeoutError::Disconnected));
        let attend = || {
            py.check_signals()?;
            let progress = *lock(&watch.progress);
            on_progress.iter().try_for_each(|call| call.call1(progress).map(drop))?;
            received
                .into_iter()
                .try_for_each(|(query, reply)| ask(query).map(|it| drop(reply.send(it))))
        };
        if let Err(error) = attend() {
            watch.is_abandoned.store(true, Relaxed);
            // A worker that waits for a pass must hear that none will come.
            drop(questions);
            let _ = py.detach(|| worker.join());
            return Err(error);
        } else if has_ended {
            let bug = || PyRuntimeError::new_err("the solver failed: this is a bug in proximal");
            let mut warnings = std::mem::take(&mut *lock(&watch.warnings));
            warnings.sort();
            return Ok((lock(&result).take().ok_or_else(bug)?.map_err(refusal)?, warnings));
        }
    }
}
