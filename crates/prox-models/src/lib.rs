//! Penalised regression as statisticians do it: from a matrix to cross-validated predictions.
//!
//! Start at [`Regression`].

#![forbid(unsafe_code)]

// Each module imports only those above it.
mod model;
mod refusals;

mod error;

mod runtime;

mod spec;

mod data;

mod terms;

mod penalty;

mod settings;

mod plan;

mod fit;

mod effects;
mod prediction;
mod sources;
mod storage;

mod selection;
mod tables;

mod regression;

#[cfg(feature = "host")]
pub mod host;

pub use data::moments::Moments;
pub use data::response::{Coded, Response};
pub use data::survival::{ColumnType, SurvivalColumns};
pub use effects::{Axis, Effect, VariableKind};
pub use error::{HostError, ModelError};
pub use model::encoding::LevelType;
pub use model::fitted::Model;
pub use model::path::ModelPath;
pub use model::summary::{GroupSummary, Summary};
pub use prediction::Contributions;
pub use refusals::{Feature, REFUSALS, Refusal};
pub use regression::{Dataset, Regression};
pub use runtime::progress::FitProgress;
pub use selection::comparison::Comparison;
pub use selection::criteria::Criteria;
pub use selection::cross_validation::{Choice, CrossValidation};
pub use selection::stability::Stability;
pub use sources::remote::messages::{Answer, Cluster, Query};
pub use sources::remote::shard::Shard;
pub use spec::class_weights::ClassWeights;
pub use spec::error_control::ErrorControl;
pub use spec::fit_spec::{FamilySpec, FitSpec};
pub use spec::folds::{Folds, Split, deal_groups};
pub use spec::grid::AlphaGrid;
pub use spec::grouping::{Grouping, Lists, Ungrouped};
pub use spec::limits::Limits;
pub use spec::penalty::{PenaltyShape, PenaltySpec};
pub use spec::score::Score;
pub use spec::standardize::Standardize;
pub use spec::terms::Terms;
pub use spec::validation::Validation;
pub use tables::CoefficientRow;
pub use terms::frame::{FactorKind, Frame};
