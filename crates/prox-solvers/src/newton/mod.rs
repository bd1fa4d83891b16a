//! Proximal Newton methods. `iteration` is their one loop: minimise a quadratic model of the loss plus the penalty,
//! search the line, and expand the loss again. The penalty decides the inner solver, and the loss the oracle:
//!
//! | | blocks, or `slope` | the generalized lasso |
//! |---|---|---|
//! | smooth, on local rows | `working_set` | `interior` |
//! | smooth, distributed | `distributed`, whose models go to `working_set` | `interior` |
//! | non-smooth | `nonsmooth`, whose smoothed losses go to `working_set` | `nonsmooth`, and then `interior` |

mod any_penalty;
mod block_cd;
mod distributed;
mod inner;
mod interior;
mod interior_point;
mod iteration;
mod nonsmooth;
mod pairs;
mod pass;
mod slope;
mod slope_cd;
mod working_set;

pub use any_penalty::AnyPenalty;
pub use block_cd::{BlockCd, lambda_max};
pub use interior::GeneralizedLasso;
pub use interior_point::InteriorPoint;
pub use nonsmooth::NonSmoothLoss;
pub use pairs::{AnyLoss, ProximalNewton};
pub use slope_cd::SlopeCd;
