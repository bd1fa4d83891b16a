//! What a solver returns.

mod error;
mod path;
mod solution;

pub use error::{Reason, Result, SolveError};
pub use path::{Path, PathPoint};
pub use solution::{Certificate, Report, Residuals, Solution};
