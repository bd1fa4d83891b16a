//! The generalized lasso, `f(β) + λ‖Dβ‖₁`. Splitting methods would need more steps the worse `D` is conditioned.
//! From the outside in:
//!
//! - `newton` minimises one quadratic model after another, each from the `oracle`;
//! - `active_set` solves a model exactly if it starts near the right pattern of `Dβ`, and else `barrier` finds that;
//! - `system` is the linear system that both solve, by `gmres` on a factor of `hessian` and `D`.

mod active_set;
mod barrier;
mod gmres;
mod hessian;
mod iterate;
mod newton;
mod oracle;
mod penalty;
mod system;

pub use newton::InteriorNewton;
pub use oracle::{DistributedOracle, LocalOracle};
pub use penalty::GeneralizedLasso;
