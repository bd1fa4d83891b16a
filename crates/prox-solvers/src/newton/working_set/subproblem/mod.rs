//! Solves one strength on the working set, by proximal Newton iterations. The Hessian may be old or rounded. So
//! least squares takes the same loop, which is then iterative refinement.
//!
//! - `attempt` is the iteration, and `history` its decisions;
//! - `state` keeps the model, and `oracle` has the loss's exact values.

mod attempt;
mod history;
mod oracle;
mod state;
#[cfg(test)]
mod tests;

pub use attempt::{Start, Task};
pub use oracle::Oracle;
pub use state::Subproblem;
