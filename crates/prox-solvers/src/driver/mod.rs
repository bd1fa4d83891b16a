//! What is the same for every solver: settings, limits, the observer, stalls, the grid and reports.

mod budget;
mod call;
mod grid;
mod lambda_max;
mod path_run;
mod progress;
mod settings;
mod solver;
mod stall;
mod stepper;

pub use budget::{Budget, Meter};
pub use call::Call;
pub use grid::Grid;
pub use lambda_max::{HeldAtZero, smallest_strength_for_zero};
pub use path_run::PathRun;
pub use progress::{Engine, Progress};
pub use settings::Settings;
pub(crate) use settings::impl_settings;
pub use solver::{Fit, Solver, Stage};
pub use stall::Stall;
pub use stepper::Stepper;
