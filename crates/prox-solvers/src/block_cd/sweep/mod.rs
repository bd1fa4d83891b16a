//! Minimises a quadratic model plus the penalty: by sweeps, extrapolation and Newton steps.

mod extrapolation;
mod inner;
mod model;
pub mod newton;
mod point;
mod radial;
mod secant;
mod step;
mod sweeper;
mod together;

pub use model::QuadraticModel;
pub use secant::Before;
pub use sweeper::{InnerTolerance, Sweeper, Sweeps};
