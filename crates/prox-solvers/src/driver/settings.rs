use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use prox_core::Groups;
use prox_design::MAX_MAGNITUDE;

use super::progress::{Engine, Progress};
use crate::results::{Result, SolveError};

type Observer<'a> = dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'a;

/// The tolerance of a solver that gains its last digits quickly.
pub const DEFAULT_TOL: f64 = 1e-8;

/// What every solver can be told. The solvers' methods of the same names describe the fields.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Settings<'a> {
    pub tol: f64,
    pub max_iter: usize,
    pub max_time: Option<Duration>,
    pub max_active_groups: Option<usize>,
    pub counted_groups: Option<Groups>,
    pub warm_start: Option<Vec<f64>>,
    pub(crate) engine: Option<Engine>,
    pub(crate) observer: Option<Arc<Observer<'a>>>,
}

impl<'a> Settings<'a> {
    /// With nothing else set.
    pub fn new(tol: f64, max_iter: usize) -> Self {
        Self {
            tol,
            max_iter,
            max_time: None,
            max_active_groups: None,
            counted_groups: None,
            warm_start: None,
            engine: None,
            observer: None,
        }
    }

    /// Sets the observer.
    pub fn observe(&mut self, observer: impl FnMut(&Progress) -> ControlFlow<()> + Send + 'a) {
        let shared = Mutex::new(observer);
        let call = move |at: &Progress| shared.lock().unwrap_or_else(PoisonError::into_inner)(at);
        self.observer = Some(Arc::new(call));
    }

    /// Fails if a setting is out of range, or is not for this many columns.
    pub fn check(&self, n_features: usize) -> Result<()> {
        if !(self.tol > 0.0 && self.tol < 1.0) {
            let allowed = "above 0 and below 1";
            return Err(SolveError::Setting { argument: "tol", value: self.tol, allowed });
        }
        let counted = self.counted_groups.as_ref().map(Groups::n_features);
        if let Some(found) = counted.filter(|&found| found != n_features) {
            let argument = "counted_groups";
            return Err(SolveError::Length { argument, expected: n_features, found });
        }
        let Some(start) = &self.warm_start else { return Ok(()) };
        let argument = "warm_start";
        if start.len() != n_features {
            return Err(SolveError::Length { argument, expected: n_features, found: start.len() });
        }
        let allowed = "finite and at most 1e75 in magnitude";
        match start.iter().position(|value| !(value.abs() <= MAX_MAGNITUDE)) {
            Some(index) => Err(SolveError::Entry { argument, index, value: start[index], allowed }),
            None => Ok(()),
        }
    }
}

impl std::fmt::Debug for Settings<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Settings")
            .field("tol", &self.tol)
            .field("max_iter", &self.max_iter)
            .field("max_time", &self.max_time)
            .finish_non_exhaustive()
    }
}

/// `Default` and the builder methods, for a solver whose only field is `settings`.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_settings {
    ($solver:ident, $tol:expr, $max_iter:expr) => {
        $crate::impl_settings!($solver, $tol, $max_iter, without paths);

        impl $solver<'_> {
            /// The groups that [`max_active_groups`](Self::max_active_groups) counts, in place of the penalty's.
            pub fn counted_groups(mut self, groups: prox_core::Groups) -> Self {
                self.settings.counted_groups = Some(groups);
                self
            }

            /// Ends a path at the first strength with at least this many non-zero penalised groups.
            pub fn max_active_groups(mut self, max_active_groups: usize) -> Self {
                self.settings.max_active_groups = Some(max_active_groups);
                self
            }
        }
    };
    ($solver:ident, $tol:expr, $max_iter:expr, without paths) => {
        impl Default for $solver<'_> {
            fn default() -> Self {
                Self { settings: $crate::driver::Settings::new($tol, $max_iter) }
            }
        }

        impl<'a> $solver<'a> {
            /// The relative tolerance of the certificate, between 0 and 1.
            pub fn tol(mut self, tol: f64) -> Self {
                self.settings.tol = tol;
                self
            }

            /// The most iterations at one strength.
            pub fn max_iter(mut self, max_iter: usize) -> Self {
                self.settings.max_iter = max_iter;
                self
            }

            /// The most time for one call, checked between iterations.
            pub fn max_time(mut self, max_time: std::time::Duration) -> Self {
                self.settings.max_time = Some(max_time);
                self
            }

            /// The point to start from, in column order. A path on listed strengths uses it for
            /// the largest. A start over a million times worse than zero is ignored.
            pub fn warm_start(mut self, beta: &[f64]) -> Self {
                self.settings.warm_start = Some(beta.to_vec());
                self
            }

            /// A function that is called before every iteration, and may stop the run.
            pub fn observer(
                mut self,
                observer: impl FnMut(&$crate::Progress) -> std::ops::ControlFlow<()> + Send + 'a,
            ) -> Self {
                self.settings.observe(observer);
                self
            }
        }
    };
}
