//! Minimises a quadratic model plus the penalty: by sweeps, extrapolation and Newton steps.
//!
//! `sweeper` is the loop of sweeps and `extrapolation`. What depends on the kind of penalty is an `inner_solver`, and
//! `blocks` is the one for a sum over groups.

mod block_updates;
mod blocks;
mod extrapolation;
mod inner_solver;
mod jacobi;
mod model;
mod newton;
mod point;
mod proximal;
mod radial;
mod secant;
mod step;
mod sweeper;

pub use blocks::BlockDescent;
pub use inner_solver::{InnerSolver, NewtonTask};
pub use model::QuadraticModel;
pub use secant::Before;
pub use sweeper::{InnerTolerance, Sweeper, Sweeps};
