//! A subclass of Python's `BlockPenalty`, as a penalty for the solvers.
//!
//! The trait's methods cannot fail. So the first exception is kept, later calls are answered without Python,
//! and the observer ends the fit.

mod audit;
mod audited;
mod script;
mod weighted;

use prox_core::testkit::TestKit;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub use audited::Custom;
pub use script::{Script, Source};
pub use weighted::Weighted;

/// Runs the test kit on groups of these `sizes`.
#[pyfunction]
pub fn check_penalty(
    py: Python<'_>,
    source: Source,
    sizes: Vec<usize>,
    trials: usize,
    scale: f64,
    seed: u64,
) -> PyResult<()> {
    let refusal = if sizes.is_empty() || sizes.contains(&0) {
        "sizes must list at least one group, and none may be empty"
    } else if trials == 0 {
        "n_trials must be at least 1"
    } else if !(scale.is_normal() && scale > 0.0) {
        "scale must be finite and above 0"
    } else {
        prox_core::Groups::from_sizes(sizes.iter().copied()).map_err(crate::error::refusal)?;
        let (script, groups) =
            (Script::new(py, &source), Vec::from_iter(sizes.into_iter().enumerate()));
        audit::run_kit(&script, &TestKit { seed, trials, scale }, &groups);
        return script.outcome();
    };
    Err(PyValueError::new_err(refusal))
}
