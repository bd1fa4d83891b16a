//! Solvers for `minimise f(β) + g(β)`, at one strength or on a path.
//!
//! | Solver | For |
//! |---|---|
//! | [`BlockCd`] | penalties that are sums over groups; the fast one |
//! | [`Fista`] | any smooth loss and any prox |
//! | [`SlopeCd`], [`InteriorPoint`] | SLOPE and the generalized lasso |
//!
//! `Ok` from any of them means that a [`Certificate`] was passed.

#![forbid(unsafe_code)]

mod batch;
mod block_cd;
pub mod certificate;
mod distributed;
pub mod driver;
mod fista;
mod interior;
mod nonsmooth;
mod results;
mod slope;
mod unpenalised;

pub use block_cd::{BlockCd, lambda_max};
pub use distributed::lambda_max_in_passes;
pub use driver::{Engine, Grid, PathRun, Progress, smallest_strength_for_zero};
pub use fista::Fista;
pub use interior::{GeneralizedLasso, InteriorPoint};
pub use nonsmooth::{NonSmoothLoss, lambda_max_nonsmooth};
pub use results::{Certificate, Path, PathPoint, Reason, Report, Residuals, Solution, SolveError};
pub use slope::SlopeCd;
