use std::ops::ControlFlow;
use std::time::Instant;

use prox_models::host::POLL_INTERVAL;
use pyo3::prelude::*;

/// Lets work on the caller's own thread hear of Ctrl-C, without often waiting for the GIL.
#[derive(Default)]
pub struct Signals {
    checked: Option<Instant>,
    pub raised: Option<PyErr>,
}

impl Signals {
    pub fn check(&mut self) -> ControlFlow<()> {
        if self.checked.get_or_insert_with(Instant::now).elapsed() >= POLL_INTERVAL {
            self.raised = Python::attach(|py| py.check_signals()).err();
            self.checked = Some(Instant::now());
        }
        if self.raised.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
