//! Runs a fit on a thread of its own, so that the caller's stays free for interrupts, progress and
//! passes over a cluster.

use std::ops::ControlFlow;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::foreign::ForeignPenalty;
use crate::error::{HostError, ModelError, Result};
use crate::regression::Regression;
use crate::runtime::progress::FitProgress;

/// An interrupt that is heard within this time feels immediate, and waking so seldom costs nothing.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What the thread that fits shares with the caller's. See [`supervise`] for an example.
pub struct Worker<'w> {
    penalty: Option<&'w ForeignPenalty>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_abandoned: bool,
    progress: FitProgress,
    warnings: Vec<String>,
}

impl Worker<'_> {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a `task` on the `regression`, under any foreign penalty, and so that the caller can stop it.
    pub fn run<'r, T>(
        &'r self,
        regression: Regression<'r>,
        task: impl FnOnce(Regression<'r>) -> Result<T>,
    ) -> Result<T> {
        let warn = |error: ModelError| self.state().warnings.push(error.to_string());
        let regression = regression.keep_unconverged(warn).observer(|progress| {
            let mut state = self.state();
            state.progress = progress;
            let must_end =
                state.is_abandoned || self.penalty.is_some_and(|own| own.script.has_failed());
            if must_end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let Some(penalty) = self.penalty else { return task(regression) };
        // Threads would only take turns in the host's interpreter.
        let result = task(regression.custom_penalty(Arc::new(penalty)).n_threads(1));
        penalty.audit.check_last_calls(&penalty.script);
        result
    }
}

/// Does some `work` on another thread. Returns its result, and a warning for each fit that has no certificate.
///
/// Meanwhile this thread calls `attend` with the progress, at least every [`POLL_INTERVAL`], and with each message that
/// the work sends, such as a query to a cluster. If `attend` fails, as on an interrupt, the work is stopped and its
/// thread has ended before that error is returned.
///
/// ```
/// # use prox_design::faer::mat;
/// use prox_models::{Regression, host::supervise};
///
/// let x = mat![[1.0], [3.0]];
/// let (path, warnings) = supervise(
///     None,
///     |worker, _| worker.run(Regression::new(&x, &[0.0, 4.0])?, |regression| regression.path()),
///     |_progress, _message: Option<()>| Ok(()),
/// )?;
/// assert_eq!((path.len(), warnings.len()), (100, 0));
/// # Ok::<(), prox_models::ModelError>(())
/// ```
pub fn supervise<T: Send, M: Send>(
    penalty: Option<&ForeignPenalty>,
    work: impl FnOnce(&Worker<'_>, Sender<M>) -> Result<T> + Send,
    mut attend: impl FnMut(FitProgress, Option<M>) -> Result<(), HostError>,
) -> Result<(T, Vec<String>)> {
    let (worker, (sender, messages)) = (&Worker { penalty, state: Mutex::default() }, channel());
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().spawn_scoped(scope, move || work(worker, sender))?;
        // The channel closes when the work ends, since that owns the sender.
        let attended = loop {
            let received = messages.recv_timeout(POLL_INTERVAL);
            let has_ended = matches!(received, Err(RecvTimeoutError::Disconnected));
            let progress = worker.state().progress;
            let attended = attend(progress, received.ok());
            if has_ended || attended.is_err() {
                break attended;
            }
        };
        // Work that waits for the answer to a message now hears that none will come.
        drop(messages);
        worker.state().is_abandoned = attended.is_err();
        if let Some(penalty) = penalty.filter(|_| attended.is_err()) {
            penalty.script.fail(ModelError::Stopped);
        }
        let result = thread.join();
        attended.map_err(ModelError::Host)?;
        penalty.map_or(Ok(()), |penalty| penalty.script.outcome())?;
        let mut warnings = std::mem::take(&mut worker.state().warnings);
        warnings.sort();
        Ok((result.map_err(|_| ModelError::Panicked)??, warnings))
    })
}
