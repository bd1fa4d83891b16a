//! Races between solvers: how long each takes to reach an accuracy, by one judge.
//!
//! A [`Race`] runs any [`Solver`] on any [`Problem`], and its [`Results`] are a table and a plot.
//! [`GroupLasso`] is the built-in problem, on your own [`Data`] or a seeded [`Simulation`].
//!
//! ```
//! use prox_bench::{GroupLasso, Race, Simulation};
//! use prox_solvers::{BlockCd, Fista};
//!
//! let problem = GroupLasso::relative(Simulation::default().draw()?, 0.2)?;
//! let results = Race::new(&problem)
//!     .solver("BlockCd", BlockCd::default())
//!     .solver("Fista", Fista::default())
//!     .run()?;
//! println!("{results}");
//! assert!(results.traces().iter().all(|trace| trace.time_to(1e-8).is_some()));
//! # Ok::<(), prox_bench::BenchError>(())
//! ```

#![forbid(unsafe_code)]

mod builtin;
mod data;
mod error;
mod group_lasso;
mod matrix;
mod outcome;
mod plot;
mod problem;
mod race;
mod results;
mod simulation;
mod solver;
mod trace;

pub use data::Data;
pub use error::BenchError;
pub use group_lasso::GroupLasso;
pub use matrix::Matrix;
pub use outcome::Outcome;
pub use problem::Problem;
pub use race::Race;
pub use results::Results;
pub use simulation::{Columns, Simulation};
pub use solver::Solver;
pub use trace::{End, Sample, Trace};
