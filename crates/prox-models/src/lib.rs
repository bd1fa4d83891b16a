//! Penalised regression as statisticians do it: from a matrix to cross-validated predictions.
//!
//! Start at [`Regression`]. The feature `serde`, on by default, saves and loads a [`Model`].

#![forbid(unsafe_code)]

mod about;
mod constraints;
mod criteria;
mod cross_validation;
mod data;
mod error;
mod fingerprint;
mod folds;
mod frame;
mod grid;
mod intercept;
mod local;
mod loss;
mod means;
mod memory;
mod model;
mod moments;
mod path;
mod pilot;
mod prediction;
mod predictors;
mod problem;
mod refit;
mod regression;
mod remote;
mod residuals;
mod sample;
mod scaling;
mod score;
mod spec;
mod stability;
#[cfg(feature = "serde")]
mod stored;
mod summary;
mod tasks;
mod threaded;
mod training;

pub use criteria::Criteria;
pub use cross_validation::{Choice, CrossValidation};
pub use data::response::{Coded, Response};
pub use data::survival::{ColumnType, SurvivalColumns};
pub use error::ModelError;
pub use folds::{Folds, Split};
pub use model::Model;
pub use moments::Moments;
pub use path::ModelPath;
pub use prediction::Contributions;
pub use regression::Regression;
pub use remote::{Answer, Cluster, Query, Shard};
pub use scaling::Standardize;
pub use score::Score;
pub use spec::grid::AlphaGrid;
pub use spec::grouping::Grouping;
pub use spec::limits::Limits;
pub use spec::penalty::{PenaltyShape, PenaltySpec};
pub use spec::validation::Validation;
pub use summary::{GroupSummary, Summary};
pub use tasks::FitProgress;
