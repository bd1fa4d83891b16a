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
//! This crate only re-exports its layers, each of which can be used alone.

#![forbid(unsafe_code)]

pub use prox_core::*;
pub use prox_design::*;
pub use prox_iterates::*;
pub use prox_losses::*;
pub use prox_models::*;
pub use prox_solvers::*;

/// What most programs need: `use proximal::prelude::*`.
pub mod prelude {
    pub use prox_core::{
        BlockPenalty, GroupElasticNet, GroupMcp, GroupNormL2, GroupScad, Groups, NonNegative,
        NormL1, Penalty, Separable, SmoothLoss, SparseGroupLasso,
    };
    pub use prox_design::{DenseMatrix, Design, SparseMatrix};
    pub use prox_iterates::AtomIterate;
    pub use prox_losses::families::*;
    pub use prox_losses::{GlmLoss, LeastSquaresLoss};
    pub use prox_models::{Folds, Model, ModelError, Moments, Regression, Score, Standardize};
    pub use prox_solvers::{BlockCd, Certificate, Fista, Grid, Solution, SolveError, lambda_max};
}
