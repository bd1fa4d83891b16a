//! The matrices that hold data.
//!
//! Rust compiles generic code in the crate that chooses its types. So each public matrix is a thin
//! shell around one of a few concrete types, whose products are compiled here, once.

mod categorical;
mod decoded;
mod dense;
mod genotypes;
mod interactions;
mod into_design;
mod owning;
mod repacked;
mod rounded;
mod side_by_side;
mod sparse;
mod tiles;

pub use categorical::CategoricalMatrix;
pub use decoded::{Decode, Decoded};
pub use dense::DenseMatrix;
pub use genotypes::{BedError, Genotypes};
pub use interactions::{Interactions, Margin};
pub use into_design::IntoDesign;
pub use side_by_side::{Part, SideBySide};
pub use sparse::{SparseIndex, SparseMatrix};
