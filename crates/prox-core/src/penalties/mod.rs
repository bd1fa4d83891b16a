mod bounded;
mod elastic_net;
mod group_norm_l2;
mod mcp;
mod non_negative;
mod norm_l1;
mod radial;
mod scad;
mod sparse_group_lasso;
mod thresholds;

pub use bounded::BoundedGroupNormL2;
pub use elastic_net::{ElasticNet, GroupElasticNet};
pub use group_norm_l2::GroupNormL2;
pub use mcp::{GroupMcp, Mcp};
pub use non_negative::NonNegative;
pub use norm_l1::NormL1;
pub use scad::{GroupScad, Scad};
pub use sparse_group_lasso::SparseGroupLasso;

use std::sync::Arc;

use crate::GroupsError;
use crate::vector::norm;

/// Why a penalty's parameters were refused.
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
    /// The groups could not be built.
    #[error(transparent)]
    Groups(#[from] GroupsError),
}

pub(crate) fn check(
    place: &str,
    value: f64,
    is_allowed: bool,
    allowed: &'static str,
) -> Result<f64, PenaltyError> {
    if is_allowed {
        Ok(value)
    } else {
        Err(PenaltyError::Parameter { place: place.into(), value, allowed })
    }
}

pub(crate) fn check_size(place: &str, value: f64) -> Result<f64, PenaltyError> {
    check(place, value, (0.0..f64::INFINITY).contains(&value), "finite and at least 0")
}

pub(crate) fn check_ratio(l1_ratio: f64) -> Result<f64, PenaltyError> {
    check("l1_ratio", l1_ratio, (0.0..=1.0).contains(&l1_ratio), "from 0 to 1")
}

pub(crate) fn checked_list(
    argument: &str,
    list: &[f64],
    expected: usize,
    is_allowed: impl Fn(f64) -> bool,
    allowed: &'static str,
) -> Result<Arc<[f64]>, PenaltyError> {
    if list.len() != expected {
        return Err(PenaltyError::Length {
            argument: argument.into(),
            expected,
            found: list.len(),
        });
    }
    match list.iter().position(|&value| !is_allowed(value)) {
        Some(j) => Err(PenaltyError::Parameter {
            place: format!("{argument}[{j}]"),
            value: list[j],
            allowed,
        }),
        None => Ok(list.into()),
    }
}

/// `x` moved towards zero by `amount`, and no further.
#[inline]
pub(crate) fn soft(x: f64, amount: f64) -> f64 {
    if x.abs() <= amount { 0.0 } else { x - amount.copysign(x) }
}

/// The same for the norm of `x`.
#[inline]
pub(crate) fn shrink(x: &mut [f64], amount: f64) {
    let length = norm(x);
    let factor = if length <= amount { 0.0 } else { (length - amount) / length };
    x.iter_mut().for_each(|x| *x = if factor == 0.0 { 0.0 } else { *x * factor });
}
