//! What to fit, apart from the rows: settings as small structs.

pub mod class_weights;
pub mod error_control;
pub mod fit_spec;
pub mod folds;
mod formats;
pub mod grid;
pub mod grouping;
pub mod limits;
pub mod penalty;
pub mod score;
pub mod standardize;
pub mod terms;
pub mod validation;
