use std::fmt::Debug;

use prox_core::{GroupsError, PenaltyError};
use prox_design::DesignError;
use prox_losses::LossError;

pub type Result<T, E = BenchError> = std::result::Result<T, E>;

/// Why a problem or a race was refused. A solver that fails only [ends](crate::End) its own trace.
///
/// ```
/// let refusal = prox_bench::Simulation { group_size: 0, ..Default::default() }.draw().unwrap_err();
/// assert_eq!(refusal.to_string(), "group_size is 0, but must be at least 1");
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BenchError {
    /// An argument is out of range.
    #[error("{argument} is {value}, but must be {allowed}")]
    Invalid {
        /// Its name.
        argument: &'static str,
        /// The value given.
        value: String,
        /// What it must be.
        allowed: String,
    },
    /// The plot could not be drawn.
    #[error("the plot could not be drawn: {0}")]
    Plot(String),
    /// The matrix was refused.
    #[error(transparent)]
    Design(#[from] DesignError),
    /// The response was refused.
    #[error(transparent)]
    Loss(#[from] LossError),
    /// The groups were refused.
    #[error(transparent)]
    Groups(#[from] GroupsError),
    /// The strength was refused.
    #[error(transparent)]
    Penalty(#[from] PenaltyError),
}

pub fn check(holds: bool, argument: &'static str, value: impl Debug, allowed: &str) -> Result<()> {
    let refusal =
        || BenchError::Invalid { argument, value: format!("{value:?}"), allowed: allowed.into() };
    holds.then_some(()).ok_or_else(refusal)
}

pub fn check_positive(argument: &'static str, value: f64) -> Result<()> {
    check(value > 0.0 && value.is_finite(), argument, value, "finite and above 0")
}
