//! FISTA and block coordinate descent for `minimise f(β) + g(β)`, at one strength or on a path.
//!
//! [`BlockCd`] is the fast one, for penalties that are sums over groups. [`Fista`] takes any
//! smooth loss and any prox. `Ok` from either means that a [`Certificate`] was passed.

#![forbid(unsafe_code)]

mod block_cd;
mod certificate;
mod error;
mod fista;
mod free_block;
mod grid;
mod lambda_max;
mod layout;
mod method;
mod monitor;
mod passes;
mod path;
mod refinement;
mod settings;
mod solution;
mod stall;

pub use block_cd::{BlockCd, lambda_max, lambda_max_in_passes};
pub use error::{Reason, SolveError};
pub use fista::Fista;
pub use grid::Grid;
pub use monitor::Progress;
pub use path::{Path, PathPoint};
use prox_iterates::SparseVector;
pub use solution::{Certificate, Report, Solution};
