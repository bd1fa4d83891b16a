//! Groups, penalties and the traits of proximal optimisation.
//!
//! The problems are `minimise f(β) + g(β)`, with a [`SmoothLoss`] `f` and a penalty `g`.
//! A [`Penalty`] is a function of the whole vector; a [`BlockPenalty`] is a sum over [`Groups`].
//! This crate is all that a new penalty needs, and its `testkit` feature checks one.
//!
//! ```
//! use prox_core::{GroupNormL2, Groups, Penalty};
//!
//! let penalty = GroupNormL2::new(1.0, Groups::from_sizes([2, 1])?)?.with_weights([2.5, 1.0])?;
//! let mut x = [3.0, 4.0, 0.5];
//! penalty.prox(&mut x, 1.0);
//! assert_eq!(x, [1.5, 2.0, 0.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod block_penalty;
mod family;
mod groups;
mod loss;
mod operators;
mod parameters;
mod penalties;
mod penalty;
mod separable;
mod single_block;
mod strength;
mod survival;
#[cfg(feature = "testkit")]
pub mod testkit;
mod thresholding;
pub mod vector;

pub use block_penalty::{BlockPenalty, RadialSlope};
pub use family::{Facts, Family, RowHessian, Rows, Target};
pub use groups::{Groups, GroupsError};
pub use loss::SmoothLoss;
#[cfg(feature = "faer")]
pub use operators::NuclearNorm;
pub use operators::{
    BallL1, BallL2, Bounds, FusedLasso, NormL2, Scaled, SeparableSum, Simplex, Slope,
    TotalVariation,
};
pub use parameters::PenaltyError;
pub use penalties::{
    BoundedGroupNormL2, ElasticNet, GroupElasticNet, GroupMcp, GroupNormL2, GroupScad, Mcp,
    NonNegative, NormL1, Radial, Scad, SparseGroupLasso,
};
pub use penalty::Penalty;
pub use separable::Separable;
pub use single_block::SingleBlock;
pub use strength::{at_strength, multiple};
pub use survival::Survival;
