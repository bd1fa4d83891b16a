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
mod calculus;
#[cfg(feature = "faer")]
#[doc(hidden)]
pub mod decompose;
mod entrywise;
mod facts;
mod family;
mod forward;
mod groups;
mod linear;
mod loss;
mod named;
mod nearby;
mod norms;
mod parameters;
mod penalties;
mod penalty;
mod probes;
mod properties;
mod separable;
mod sets;
#[cfg(feature = "faer")]
mod spectral;
mod squared_error;
mod strength;
mod survival;
#[cfg(feature = "testkit")]
pub mod testkit;
mod thresholding;
pub mod vector;

/// Every penalty, constraint and combinator. The root has them too.
pub mod catalogue {
    #[cfg(feature = "faer")]
    pub use crate::spectral::{
        LogDet, NuclearNorm, OfEigenvalues, OfSingularValues, SemidefiniteCone,
    };
    pub use crate::{calculus::*, entrywise::*, named::*, norms::*, penalties::*, sets::*};
}

pub use block_penalty::{BatchPenalty, BlockPenalty, RadialSlope, block_kkt_violation, is_radial};
#[doc(no_inline)]
pub use catalogue::*;
pub use facts::{Facts, SumOfSquares, Target};
pub use family::{Coupled, Family, NonSmooth, RowHessian, Rows, Scalable};
pub use groups::{Groups, GroupsError};
pub use linear::{
    Differences, FnOperator, LinearOperator, SparseOperator, rough_column_norms, rough_row_norms,
};
pub use loss::SmoothLoss;
pub use parameters::PenaltyError;
pub use penalty::Penalty;
pub use properties::{BlockProperties, Constraint};
pub use separable::Separable;
pub use squared_error::SquaredError;
pub use strength::{at_strength, multiple};
pub use survival::Survival;
