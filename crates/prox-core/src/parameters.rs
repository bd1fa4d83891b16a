use std::sync::Arc;

use crate::{GroupsError, Penalty};

type Result<T> = std::result::Result<T, PenaltyError>;

/// The longest vector that a penalty or an operator is made for.
const MAX_COUNT: usize = u32::MAX as usize;

/// Why the parameters of a penalty or an operator were refused.
///
/// ```
/// let refusal = prox_core::NormL1::new(-1.0, 3).unwrap_err();
/// assert_eq!(refusal.to_string(), "lambda is -1, but must be finite and at least 0");
/// ```
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PenaltyError {
    /// A parameter, or an entry of one, is not allowed.
    #[error("{place} is {value}, but must be {allowed}")]
    Parameter {
        /// Its name, with the index if it is an entry.
        place: String,
        /// What was given.
        value: f64,
        /// What it must be.
        allowed: &'static str,
    },
    /// A list has the wrong length.
    #[error("{argument} has {found} entries, but must have {expected}")]
    Length {
        /// Its name.
        argument: String,
        /// The length that it must have.
        expected: usize,
        /// Its length.
        found: usize,
    },
    /// A combinator's rule would not be exact for what it was given.
    #[error("{0}")]
    Inexact(&'static str),
    /// The groups could not be built.
    #[error(transparent)]
    Groups(#[from] GroupsError),
}

pub(crate) fn check(
    place: &str,
    value: f64,
    is_allowed: bool,
    allowed: &'static str,
) -> Result<f64> {
    let refusal = || PenaltyError::Parameter { place: place.into(), value, allowed };
    is_allowed.then_some(value).ok_or_else(refusal)
}

/// Refuses the first entry of `list` whose index `is_wrong`.
pub(crate) fn check_entries(
    argument: &str,
    list: &[f64],
    is_wrong: impl Fn(usize) -> bool,
    allowed: &'static str,
) -> Result<()> {
    let Some(j) = (0..list.len()).find(|&j| is_wrong(j)) else { return Ok(()) };
    Err(PenaltyError::Parameter { place: format!("{argument}[{j}]"), value: list[j], allowed })
}

pub(crate) fn check_size(place: &str, value: f64) -> Result<f64> {
    check(place, value, (0.0..f64::INFINITY).contains(&value), "finite and at least 0")
}

pub(crate) fn check_positive(place: &str, value: f64) -> Result<f64> {
    check(place, value, value > 0.0 && value.is_finite(), "finite and above 0")
}

pub(crate) fn check_count(place: &str, count: usize) -> Result<()> {
    check(place, count as f64, (1..=MAX_COUNT).contains(&count), "from 1 to 2³² − 1").map(drop)
}

pub(crate) fn check_length(argument: &str, expected: usize, found: usize) -> Result<()> {
    let refusal = || PenaltyError::Length { argument: argument.into(), expected, found };
    (found == expected).then_some(()).ok_or_else(refusal)
}

pub(crate) fn check_ratio(l1_ratio: f64) -> Result<f64> {
    check("l1_ratio", l1_ratio, (0.0..=1.0).contains(&l1_ratio), "from 0 to 1")
}

pub(crate) fn checked_list(
    argument: &str,
    list: &[f64],
    expected: usize,
    is_allowed: impl Fn(f64) -> bool,
    allowed: &'static str,
) -> Result<Arc<[f64]>> {
    check_length(argument, expected, list.len())?;
    check_entries(argument, list, |j| !is_allowed(list[j]), allowed).map(|()| list.into())
}

pub(crate) fn checked_sizes(argument: &str, list: &[f64], expected: usize) -> Result<Arc<[f64]>> {
    let is_size = |value| (0.0..f64::INFINITY).contains(&value);
    checked_list(argument, list, expected, is_size, "finite and at least 0")
}

pub(crate) fn checked_numbers(argument: &str, list: &[f64]) -> Result<Arc<[f64]>> {
    checked_list(argument, list, list.len(), f64::is_finite, "finite")
}

/// A finite number for each entry that `penalty` takes.
pub(crate) fn checked_for(
    penalty: &impl Penalty,
    argument: &str,
    list: &[f64],
) -> Result<Arc<[f64]>> {
    check_length(argument, penalty.n_features().unwrap_or(list.len()), list.len())?;
    checked_numbers(argument, list)
}
