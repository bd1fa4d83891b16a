//! Solvers for `minimise f(β) + g(β)`, at one strength or on a path.
//!
//! | Solver | For |
//! |---|---|
//! | [`BlockCd`] | penalties that are sums over groups; the fast one |
//! | [`Fista`] | any smooth loss and any prox |
//! | [`SlopeCd`], [`InteriorPoint`] | SLOPE and the generalized lasso |
//! | [`ProximalNewton`] | any of those three kinds of penalty, also under a non-smooth or a distributed loss |
//!
//! `Ok` from any of them means that a [`Certificate`] was passed.

#![forbid(unsafe_code)]

mod batch;
pub mod certificate;
pub mod driver;
mod evaluated;
mod fista;
mod newton;
mod results;
mod unpenalised;

pub use driver::{Engine, Grid, PathRun, Progress, smallest_strength_for_zero};
pub use fista::Fista;
pub use newton::{
    AnyLoss, AnyPenalty, BlockCd, GeneralizedLasso, InteriorPoint, NonSmoothLoss, ProximalNewton,
    SlopeCd, lambda_max,
};
pub use results::{Certificate, Path, PathPoint, Reason, Report, Residuals, Solution, SolveError};
