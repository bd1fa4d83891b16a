use crate::error::{Result, check_count, check_fraction};

/// More than any machine has, so a larger count is a mistake.
const MAX_THREADS: usize = 4096;

/// How much work a fit may do.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Limits {
    /// The relative tolerance of each fit's [certificate](prox_solvers::Certificate): 1e-4.
    pub tol: f64,
    /// The most sweeps at one alpha: 100,000.
    pub max_iter: usize,
    /// How many threads share folds, or passes over `X`: every core that the process may use.
    /// Results do not depend on it.
    pub n_threads: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { tol: 1e-4, max_iter: 100_000, n_threads: None }
    }
}

impl Limits {
    pub(crate) fn thread_count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.n_threads.unwrap_or_else(cores)
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_fraction("tol", self.tol)?;
        self.n_threads.map_or(Ok(()), |count| check_count("n_threads", count, MAX_THREADS))
    }
}
