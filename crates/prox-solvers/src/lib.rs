//! Solvers for `minimise f(β) + g(β)`, at one strength or on a path, and for longer sums.
//!
//! | Solver | For |
//! |---|---|
//! | [`BlockCd`] | penalties that are sums over groups; the fast one |
//! | [`Fista`] | any smooth loss and any prox |
//! | [`Pd3o`], [`Admm`] | a [`Composite`]: any number of penalties, each through a linear operator |
//! | [`SlopeCd`], [`InteriorPoint`], [`GraphicalLasso`] | SLOPE, the generalised lasso, and a sparse inverse covariance |
//!
//! `Ok` from any of them means that a [`Certificate`] was passed.

#![forbid(unsafe_code)]

mod batch;
mod block_cd;
mod certificate;
mod distributed;
mod driver;
mod fista;
mod graphical;
mod interior;
mod nonsmooth;
mod normal_matrix;
mod results;
mod slope;
mod splitting;
mod unpenalised;

pub use block_cd::{BlockCd, lambda_max};
pub use distributed::lambda_max_in_passes;
pub use driver::{Engine, Grid, PathRun, Progress, smallest_strength_for_zero};
pub use fista::Fista;
pub use graphical::GraphicalLasso;
pub use interior::{GeneralizedLasso, InteriorPoint};
pub use nonsmooth::{NonSmoothLoss, lambda_max_nonsmooth};
pub use results::{Certificate, Path, PathPoint, Reason, Report, Residuals, Solution, SolveError};
pub use slope::SlopeCd;
pub use splitting::{Admm, Composite, Pd3o};
