//! Sparse iterates for block coordinate methods.
//!
//! An [`AtomIterate`] is a vector whose coordinates are a penalty's groups. Its [`ActiveSet`]
//! lists the groups that may be non-zero, so that work can follow the solution's size. A
//! [`WorkingSet`] lays some groups side by side for a solver, and a [`SparseVector`] keeps a result.

#![forbid(unsafe_code)]

mod active_set;
mod atom_iterate;
mod sparse_vector;
mod working_set;

pub use active_set::ActiveSet;
pub use atom_iterate::{AtomIterate, IterateError};
pub use sparse_vector::SparseVector;
pub use working_set::WorkingSet;
