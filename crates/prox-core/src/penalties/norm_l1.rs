//! Tibshirani 1996, *Regression shrinkage and selection via the lasso*.

use super::radial::{Linear, Radial};
use crate::Groups;
use crate::parameters::{PenaltyError, check_size};

/// The lasso penalty, `λ Σⱼ wⱼ |βⱼ|`, with `wⱼ = 1` by default. Each column is its own group.
///
/// A weight of 0 leaves a column unpenalised. A weight of `∞` holds it at zero, whatever `λ` is.
///
/// ```
/// use prox_core::{NormL1, Penalty};
///
/// let penalty = NormL1::new(1.0, 3)?.with_weights([1.0, 1.0, 0.0])?;
/// let mut x = [-3.0, 0.5, 0.5];
/// penalty.prox(&mut x, 2.0);
/// assert_eq!(x, [-1.0, 0.0, 0.5]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type NormL1 = Radial<Linear, true>;

impl NormL1 {
    /// The penalty on `n_features` columns, at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, n_features: usize) -> Result<Self, PenaltyError> {
        let groups = Groups::singletons(n_features)?;
        Ok(Self::of(check_size("lambda", lambda)?, Linear, groups))
    }
}
