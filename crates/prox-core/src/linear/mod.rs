//! Linear operators, for terms such as `h(Lx)`.

mod closures;
mod differences;
mod operator;
mod sizes;
mod sparse;

pub use closures::FnOperator;
pub use differences::Differences;
pub use operator::LinearOperator;
pub use sizes::{rough_column_norms, rough_row_norms};
pub use sparse::SparseOperator;
