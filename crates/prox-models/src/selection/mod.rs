//! Paths, and the ways to choose among their models and to trust them.

mod candidates;
pub mod comparison;
pub mod criteria;
pub mod cross_validation;
pub mod degrees_of_freedom;
mod early_stop;
mod extrapolation;
pub mod path;
pub mod pivotal;
pub mod refit;
pub mod stability;
