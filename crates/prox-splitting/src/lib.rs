//! Splitting methods for `minimise f(x) + Σᵢ hᵢ(Lᵢx)`: a smooth loss and any number of convex penalties, each
//! through a linear operator.
//!
//! | Solver | For |
//! |---|---|
//! | [`Pd3o`] | a large [`Composite`], with cheap proxes and operators that need no matrix |
//! | [`Admm`] | a [`Composite`] with costly proxes or ill-conditioned operators |
//! | [`GraphicalLasso`] | a sparse inverse covariance |
//!
//! They share their settings, results and errors with the solvers of [`prox_solvers`].

// From the outside in:
//
// - `pd3o` and `admm` are the two methods, each a step on a state;
// - `equilibration` rescales the rows and the columns;
// - `run` takes the steps, and says when to check and when to rebalance;
// - `termination` tests a `primal_dual` point and its `values` by the `gap`, or else by the `residuals`, the
//   `violations` of constraints and the signs of `divergence`;
// - `balance` chooses step sizes, and `feasibility` looks for a proof that the constraints cannot be met.

#![forbid(unsafe_code)]

mod admm;
mod balance;
mod composite;
mod divergence;
mod equilibration;
mod feasibility;
mod gap;
mod graphical;
mod pd3o;
mod primal_dual;
mod residuals;
mod run;
mod termination;
mod values;
mod violations;

pub use admm::Admm;
pub use composite::Composite;
pub use graphical::GraphicalLasso;
pub use pd3o::Pd3o;

type Result<T> = std::result::Result<T, prox_solvers::SolveError>;
