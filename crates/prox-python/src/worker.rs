//! Runs a fit on a thread of its own, so that the caller's stays free for signals, progress and
//! passes over blocks of rows.

use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use prox_models::{ModelError, Regression};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::cluster::Question;
use crate::custom::Custom;
use crate::error::refusal;
use crate::problem::{Data, Problem};

/// Ctrl-C feels immediate, and waking so seldom costs nothing.
const POLL: Duration = Duration::from_millis(50);

/// A result, and a warning for each fit that did not converge.
pub type Outcome<T> = PyResult<(T, Vec<String>)>;
/// What is told how many fits are finished and planned.
pub type Progress<'py> = Option<Bound<'py, PyAny>>;

/// What passes between the two threads.
#[derive(Default)]
struct Watch {
    is_abandoned: bool,
    progress: (usize, usize),
    warnings: Vec<String>,
}

fn lock(watch: &Mutex<Watch>) -> MutexGuard<'_, Watch> {
    watch.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watched<'a>(
    regression: Regression<'a>,
    watch: &'a Mutex<Watch>,
    custom: Option<&'a Custom>,
) -> Regression<'a> {
    let warn = |error: ModelError| lock(watch).warnings.push(error.to_string());
    regression.keep_unconverged(warn).observer(move |progress| {
        let mut watch = lock(watch);
        watch.progress = (progress.finished, progress.total);
        let must_end = watch.is_abandoned || custom.is_some_and(|it| it.script.has_failed());
        if must_end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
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

impl Problem {
    /// On Ctrl-C it stops the worker, and waits for that: afterwards the caller may unmap `X`.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        on_progress: Progress<'_>,
        work: impl FnOnce(Regression<'_>) -> Result<T, ModelError> + Send,
    ) -> Outcome<T> {
        let (watch, (sender, questions)) = (&Mutex::default(), channel());
        let custom = &self.custom(py);
        // The channel closes when the worker ends, since that owns the sender.
        let work = move || {
            let regression = self.regression(&sender, custom.clone())?;
            let result = work(watched(regression, watch, custom.as_deref()));
            custom.iter().for_each(|it| it.check_last_calls());
            result
        };
        // Otherwise Python would make and drop a thread state for each call to the penalty.
        let work = || if custom.is_some() { Python::attach(|py| py.detach(work)) } else { work() };
        std::thread::scope(|scope| {
            let worker = std::thread::Builder::new().spawn_scoped(scope, work)?;
            let attended = self.attend(py, on_progress, questions, watch);
            lock(watch).is_abandoned = attended.is_err();
            if let (Some(custom), Err(error)) = (custom, &attended) {
                custom.script.fail(error.clone_ref(py));
            }
            let result = py.detach(|| worker.join());
            attended?;
            custom.iter().try_for_each(|it| it.script.outcome())?;
            let bug = |_| PyRuntimeError::new_err("the solver failed: this is a bug in proximal");
            let mut warnings = std::mem::take(&mut lock(watch).warnings);
            warnings.sort();
            Ok((result.map_err(bug)?.map_err(refusal)?, warnings))
        })
    }

    /// Serves the worker until it ends. On an error it drops the `questions`, so that a worker that
    /// waits for a pass hears that none will come.
    fn attend(
        &self,
        py: Python<'_>,
        on_progress: Progress<'_>,
        mut questions: Receiver<Question>,
        watch: &Mutex<Watch>,
    ) -> PyResult<()> {
        loop {
            let received;
            (received, questions) = py.detach(move || (questions.recv_timeout(POLL), questions));
            py.check_signals()?;
            let progress = lock(watch).progress;
            on_progress.iter().try_for_each(|call| call.call1(progress).map(drop))?;
            match (received, &self.data) {
                (Err(RecvTimeoutError::Disconnected), _) => return Ok(()),
                (Ok((query, reply)), Data::Cluster { ask, .. }) => {
                    let _ = reply.send(ask.bind(py).call1((query,))?.extract()?);
                }
                _ => {}
            }
        }
    }
}
