//! Sums of a smooth loss and any number of penalties, each through a linear operator. From the outside in:
//!
//! - `pd3o` and `admm` are the two methods, each a step on a state;
//! - `equilibrium` puts the problem in good units;
//! - `run` takes those steps under the limits, and says when to check and when to rebalance;
//! - `judge` holds a `point` and its `values` to the `gap`, or else to the `residuals`, the `violations` of constraints
//!   and the signs of `divergence`;
//! - `balance` chooses steps, and `feasibility` looks for a proof that the constraints cannot be met.

mod admm;
mod balance;
mod composite;
mod divergence;
mod equilibrium;
mod feasibility;
mod gap;
mod judge;
mod pd3o;
mod point;
mod residuals;
mod run;
mod values;
mod violations;

pub use admm::Admm;
pub use composite::Composite;
pub use pd3o::Pd3o;
