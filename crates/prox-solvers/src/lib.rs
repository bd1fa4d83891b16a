//! FISTA and block coordinate descent for `minimise f(β) + g(β)`, at one strength or on a path.
//!
//! [`BlockCd`] is the fast one, for penalties that are sums over groups. [`Fista`] takes any
//! smooth loss and any prox, and [`SlopeCd`] the sorted ℓ1 norm. `Ok` from each means that a [`Certificate`] was passed.

#![forbid(unsafe_code)]

mod batch;
mod block_cd;
mod certificate;
mod distributed;
mod driver;
mod fista;
mod kinked;
mod results;
mod slope;
mod unpenalised;

pub use block_cd::{BlockCd, lambda_max};
pub use distributed::lambda_max_in_passes;
pub use driver::{Engine, Grid, PathRun, Progress, smallest_strength_for_zero};
pub use fista::Fista;
pub use kinked::{KinkedLoss, lambda_max_with_kinks};
pub use results::{Certificate, Path, PathPoint, Reason, Report, Solution, SolveError};
pub use slope::SlopeCd;
