//! Borrowed design matrices, dense and sparse, behind one trait.
//!
//! A [`DenseMatrix`] or a [`SparseMatrix`] checks its data once and never changes it. Everything
//! above this crate sees only a [`Design`]. Dense products run on [`Kernels`] chosen at run time.
//!
//! ```
//! use prox_design::{DenseMatrix, Design};
//!
//! let x = DenseMatrix::from_row_major(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], 2, 3)?;
//! let mut out = [0.0; 2];
//! x.add_product(&[0, 2], &[10.0, 1.0], &mut out);
//! assert_eq!(out, [13.0, 46.0]);
//! # Ok::<(), prox_design::DesignError>(())
//! ```

mod dense;
mod design;
mod element;
mod error;
mod into_design;
pub mod kernels;
mod lanczos;
pub mod linalg;
mod recombination;
mod recombined;
mod repeated;
mod sparse;
mod stacked;
mod swept;
mod with_ones;

pub use dense::DenseMatrix;
pub use design::Design;
pub use element::{Element, MAX_MAGNITUDE};
pub use error::DesignError;
pub use faer;
pub use into_design::{DesignRef, IntoDesign};
pub use kernels::Kernels;
pub use lanczos::largest_eigenvalue;
pub use recombination::Recombination;
pub use recombined::Recombined;
pub use repeated::Repeated;
pub use sparse::{SparseIndex, SparseMatrix};
pub use stacked::Stacked;
pub use swept::{InPlace, Rounding, SweptColumns};
pub use with_ones::{WithOnes, shifted_by_ones};
