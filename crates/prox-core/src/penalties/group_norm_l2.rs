//! Yuan and Lin 2006, *Model selection and estimation in regression with grouped variables*. Here
//! the groups need not be orthonormal.

use super::radial::{Linear, Radial};
use crate::Groups;
use crate::parameters::{PenaltyError, check_size};

/// The group lasso penalty, `λ Σₖ wₖ ‖β[Gₖ]‖₂`, with `wₖ = √|Gₖ|` by default.
///
/// A weight of 0 leaves a group unpenalised. A weight of `∞` holds it at zero, whatever `λ` is.
///
/// ```
/// use prox_core::{GroupNormL2, Groups, Penalty};
///
/// let penalty = GroupNormL2::new(0.5, Groups::from_sizes([4, 1])?)?;
/// assert_eq!(penalty.value(&[1.0, 1.0, 1.0, 1.0, -3.0]), 0.5 * (2.0 * 2.0 + 3.0));
///
/// // The zero group's gradient is 1.5 too long; the other group is optimal.
/// let (gradient, beta) = ([0.0, 2.5, 0.0, 0.0, 0.5], [0.0, 0.0, 0.0, 0.0, -3.0]);
/// assert_eq!(penalty.kkt_violation(&gradient, &beta), 1.5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type GroupNormL2 = Radial<Linear>;

impl GroupNormL2 {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, groups: Groups) -> Result<Self, PenaltyError> {
        Ok(Self::of(check_size("lambda", lambda)?, Linear, groups))
    }
}
