//! What to fit, apart from the rows: settings as small structs.

pub mod class_weights;
pub mod error_control;
pub mod folds;
pub mod grid;
pub mod grouping;
pub mod limits;
pub mod penalty;
pub mod score;
pub mod settings;
pub mod slope;
pub mod standardize;
pub mod terms;
pub mod validation;
