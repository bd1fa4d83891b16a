//! Proximal Newton on a working set, for a smooth loss on local rows. From the outside in:
//!
//! - `batches` walks the strengths, a few at a time, on one working set chosen by `screening`;
//! - `subproblem` solves one strength on that set, by proximal Newton iterations;
//! - `sweep` minimises the quadratic model of one such iteration, with the penalty's inner solver;
//! - `hessian` keeps that model's gradient current.
//!
//! What steers is kept apart from what certifies. The model's gradient is exact at the expansion point, but its
//! Hessian may be old or rounded. Only the loss's own data in `f64` certify, so a wrong guess costs time and
//! never correctness.

mod batches;
mod hessian;
mod screening;
mod stage_state;
mod subproblem;
mod sweep;

pub use batches::Batches;
pub use hessian::Tuning;
pub use sweep::{BlockDescent, InnerSolver, NewtonTask, QuadraticModel};
