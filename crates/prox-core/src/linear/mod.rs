//! Linear operators, for terms such as `h(Lx)`.

mod closures;
mod differences;
mod operator;
mod sparse;

pub use closures::FnOperator;
pub use differences::Differences;
pub use operator::LinearOperator;
pub use sparse::SparseOperator;
