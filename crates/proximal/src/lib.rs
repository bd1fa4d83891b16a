//! The group lasso and proximal optimisation: fast, certified, and open to your own penalty.
//!
//! ```text
//! minimise  ½‖y − Xβ‖² + λ Σₖ wₖ ‖β[Gₖ]‖₂
//! ```
//!
//! ```
//! use proximal::faer::mat;
//! use proximal::prelude::*;
//!
//! let x = mat![[1.0, 0.2, 0.1], [0.3, 1.0, -0.2], [0.0, 0.4, 1.0], [1.0, 1.0, 0.0]];
//! let loss = LeastSquaresLoss::new(&x, &[2.0, 3.0, 0.5, 4.0])?;
//! let penalty = GroupNormL2::new(1.0, Groups::from_sizes([2, 1])?)?;
//!
//! let solution = BlockCd::default().solve(&loss, &penalty)?;
//! assert_eq!(solution.active_groups, [0]);
//! assert_eq!(solution.report.certificate, Some(Certificate::DualityGap));
//!
//! let path = BlockCd::default().path(&loss, &penalty, Grid::geometric(100, 0.01))?;
//! assert!(path[0].active_groups.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate only re-exports its layers, each of which can be used alone. Start from the [`prelude`].
//! The root also has the other names that the manual shows.
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `models` | on | `Regression`: scaling, data frames, cross-validation and prediction |
//! | `serde` | on | saved models; it turns on `models` |
//! | `splitting` | on | `Composite`, `Pd3o`, `Admm` and `GraphicalLasso` |
//! | `testkit` | off | checks of a penalty, a loss or a matrix of your own |

#![forbid(unsafe_code)]

/// Groups, penalties, constraints, and what a penalty of your own needs.
pub mod penalties {
    #[doc(inline)]
    pub use prox_core::catalogue::*;
    #[cfg(feature = "testkit")]
    pub use prox_core::testkit;
    pub use prox_core::{
        BatchPenalty, BlockPenalty, BlockProperties, Constraint, Groups, GroupsError, Penalty,
        PenaltyError, RadialSlope, Separable, at_strength, block_kkt_violation, forward, is_radial,
        multiple, vector,
    };
}

/// Linear operators, for terms such as `h(Lx)`. The matrices of [`design`] are operators too.
pub mod linear {
    pub use prox_core::{Differences, FnOperator, LinearOperator, SparseOperator};
}

/// Losses, families, and what one of your own needs.
pub mod losses {
    pub use prox_core::{
        Coupled, Facts, Family, NonSmooth, RowHessian, Rows, Scalable, SmoothLoss, SquaredError,
        SumOfSquares, Survival, Target,
    };
    pub use prox_losses::families::*;
    pub use prox_losses::{
        BlockLoss, Builtin, Curvature, Detail, Evaluation, Expansion, GlmLoss, LeastSquaresLoss,
        LossError, QuadraticLoss, Recession, SummedLoss,
    };
}

/// Matrices and views of them.
pub mod design {
    pub use prox_design::{
        BedError, CategoricalMatrix, Decode, Decoded, DenseMatrix, Design, DesignError, DesignRef,
        Element, GenotypeColumns, Genotypes, Hints, InPlace, Interactions, IntoDesign, Kernels,
        Margin, Marker, Part, Recombination, Recombined, Repacked, Repeated, Rounding, SideBySide,
        SparseColumn, SparseIndex, SparseMatrix, Stacked, SweptColumns, SweptStore, Values,
        WithOnes, shifted_by_ones,
    };
}

/// Solvers, their results and their errors.
pub mod solvers {
    #[doc(inline)]
    pub use prox_solvers::*;
    #[cfg(feature = "splitting")]
    #[doc(inline)]
    pub use prox_splitting::*;
}

#[doc(inline)]
pub use prox_iterates as iterates;
#[cfg(feature = "models")]
#[doc(inline)]
pub use prox_models as models;

/// What most programs need: `use proximal::prelude::*`.
pub mod prelude {
    pub use prox_core::{
        BlockPenalty, GroupElasticNet, GroupMcp, GroupNormL2, GroupScad, Groups, NonNegative,
        NormL1, Penalty, Separable, SmoothLoss, SparseGroupLasso,
    };
    pub use prox_design::{DenseMatrix, Design, SparseMatrix};
    pub use prox_iterates::AtomIterate;
    // The table of families is the one list of them.
    pub use prox_losses::families::*;
    pub use prox_losses::{GlmLoss, LeastSquaresLoss};
    #[cfg(feature = "models")]
    pub use prox_models::{
        Folds, Frame, Model, ModelError, Moments, Regression, Response, Score, Standardize, Terms,
        Ungrouped,
    };
    pub use prox_solvers::{BlockCd, Certificate, Fista, Grid, Solution, SolveError, lambda_max};
    #[cfg(feature = "splitting")]
    pub use prox_splitting::{Admm, Composite, Pd3o};
}

/// Checks of a penalty, a family, a loss, an operator or a matrix of your own: `use proximal::testkit::*`.
#[cfg(feature = "testkit")]
pub mod testkit {
    pub use prox_core::testkit::*;
    pub use prox_design::testkit::CheckDesign;
}

#[cfg(feature = "models")]
#[doc(no_inline)]
pub use models::{Answer, Cluster, Criteria, ModelPath, Query, Shard};
#[doc(no_inline)]
pub use {
    design::{Recombined, Repeated, Stacked, WithOnes},
    iterates::ActiveSet,
    losses::{BlockLoss, Family, QuadraticLoss, Rows, SummedLoss},
    penalties::{
        BallL1, BallL2, BoundedGroupNormL2, Bounds, ElasticNet, FusedLasso, Mcp, NormL2,
        NuclearNorm, Scad, Scaled, SeparableSum, Simplex, SingleBlock, Slope, SlopeBlock,
        TotalVariation, multiple, vector,
    },
    prelude::*,
    prox_design::faer,
    solvers::{Path, PathPoint, SlopeCd},
};
