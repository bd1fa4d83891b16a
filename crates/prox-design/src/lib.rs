//! Borrowed design matrices, dense and sparse, behind one trait.
//!
//! A [`DenseMatrix`] or a [`SparseMatrix`] checks its data once and never changes it. Everything
//! above this crate sees only a [`Design`]. Dense products run on [`Kernels`] chosen at run time.
//! [`Genotypes`], a [`CategoricalMatrix`] and any [`Decoded`] storage are designs too, and
//! [`SideBySide`] joins them. Each is a [`LinearOperator`](prox_core::LinearOperator) too, and the
//! `testkit` feature checks a design of your own.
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

mod design;
mod element;
mod error;
mod forward;
pub mod kernels;
mod lanczos;
pub mod linalg;
mod marker;
mod matrices;
pub mod normal_matrix;
mod operator;
mod shifts;
mod sparse_column;
mod swept;
#[cfg(feature = "testkit")]
pub mod testkit;
mod views;

pub use design::{Design, DesignRef, GenotypeColumns, Hints, InPlace, Repacked, for_each_fetched};
pub use element::{Element, MAX_MAGNITUDE};
pub use error::DesignError;
use error::Result;
pub use faer;
pub use kernels::Kernels;
pub use lanczos::{largest_eigenvalue, largest_eigenvalue_within};
pub use marker::Marker;
pub use matrices::{
    BedError, CategoricalMatrix, Decode, Decoded, DenseMatrix, Genotypes, Interactions, IntoDesign,
    Margin, Part, SideBySide, SparseIndex, SparseMatrix,
};
pub use sparse_column::{SparseColumn, Values};
pub use swept::{Rounding, SweptColumns, SweptStore};
pub use views::{Recombination, Recombined, Repeated, Stacked, WithOnes, shifted_by_ones};
