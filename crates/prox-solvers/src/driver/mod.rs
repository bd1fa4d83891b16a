//! What is the same for every solver: settings, limits, the observer, the loop, stalls and paths.
//!
//! The public items are for a solver in another crate, as those of `prox-splitting` are.

mod budget;
mod call;
mod grid;
mod interpolation;
mod iterate;
mod lambda_max;
mod path_run;
mod progress;
mod settings;
mod solver;
mod stall;

pub use budget::{Budget, Meter};
pub(crate) use call::{Call, Started};
pub use grid::Grid;
pub use interpolation::interpolated_path;
pub use iterate::{Check, conclude, iterate};
pub(crate) use lambda_max::HeldAtZero;
pub use lambda_max::smallest_strength_for_zero;
pub use path_run::PathRun;
pub use progress::{Engine, Progress};
pub use settings::{DEFAULT_TOL, Settings};
pub(crate) use solver::{Fit, Solver, Stage};
pub use stall::Stall;

pub use crate::impl_settings;
