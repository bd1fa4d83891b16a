//! The matrices that hold data.
//!
//! Rust compiles generic code in the crate that chooses its types. So each public matrix is a thin
//! shell around one of a few concrete types, whose products are compiled here, once.

mod dense;
mod into_design;
mod rounded;
mod sparse;

pub use dense::DenseMatrix;
pub use into_design::IntoDesign;
pub use sparse::{SparseIndex, SparseMatrix};
