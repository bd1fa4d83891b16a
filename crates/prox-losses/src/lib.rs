//! Smooth losses for proximal and block coordinate solvers.
//!
//! FISTA asks a loss for [`prox_core::SmoothLoss`], and the block solver for [`BlockLoss`].
//! [`LeastSquaresLoss`] and [`GlmLoss`] are both. A [`SummedLoss`] has its rows elsewhere.

#![forbid(unsafe_code)]

mod block_loss;
mod builtin;
pub mod checks;
mod curvature;
mod error;
pub mod families;
mod glm;
mod least_squares;
mod quadratic;
mod summed;

pub use block_loss::{BlockLoss, Evaluation};
pub use builtin::Builtin;
pub use curvature::Curvature;
pub use error::LossError;
use error::Result;
pub use families::*;
pub use glm::GlmLoss;
pub use least_squares::LeastSquaresLoss;
pub use quadratic::QuadraticLoss;
pub use summed::{Detail, Expansion, Recession, SummedLoss};
