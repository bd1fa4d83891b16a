//! Functions of a matrix's spectrum: Lewis 1995, *The convex analysis of unitarily invariant matrix functions*.
//! Matrices are held column by column.

mod eigenvalues;
mod leading;
mod nuclear_norm;
mod singular_values;

pub use eigenvalues::{LogDet, OfEigenvalues, SemidefiniteCone};
pub use nuclear_norm::NuclearNorm;
pub use singular_values::OfSingularValues;
