//! Penalties with a name of their own that are a combinator on another.

use crate::{Groups, NormLinf, OfGroupNorms, OnEachGroup, PenaltyError, Slope, SquaredNormL1};

/// `λ Σₖ max |β[Gₖ]|`, which selects groups and pulls the magnitudes within each together.
///
/// ```
/// use prox_core::{GroupNormLinf, Groups, Penalty};
///
/// assert_eq!(GroupNormLinf::new(1.0, Groups::from_sizes([2, 1])?)?.value(&[1.0, -3.0, 2.0]), 5.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type GroupNormLinf = OnEachGroup<NormLinf>;

impl GroupNormLinf {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, groups: Groups) -> Result<Self, PenaltyError> {
        Self::of(NormLinf::new(lambda)?, groups)
    }
}

/// `λ Σₖ ‖β[Gₖ]‖₁² / 2`, which keeps a few entries of every group: Zhou, Jin and Hoi 2010, *Exclusive lasso
/// for multi-task feature selection*.
///
/// ```
/// use prox_core::{ExclusiveLasso, Groups, Penalty};
///
/// assert_eq!(ExclusiveLasso::new(1.0, Groups::from_sizes([2, 1])?)?.value(&[1.0, -3.0, 2.0]), 10.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type ExclusiveLasso = OnEachGroup<SquaredNormL1>;

impl ExclusiveLasso {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, groups: Groups) -> Result<Self, PenaltyError> {
        Self::of(SquaredNormL1::new(lambda)?, groups)
    }
}

/// [`Slope`] on the groups' norms: Brzyski, Gossmann, Su and Bogdan 2019, *Group SLOPE*. To weigh a group,
/// divide its columns by the weight.
///
/// ```
/// use prox_core::{GroupSlope, Groups, Penalty};
///
/// let penalty = GroupSlope::new(1.0, &[2.0, 1.0], Groups::from_sizes([1, 2])?)?;
/// assert_eq!(penalty.value(&[1.0, 3.0, 4.0]), 11.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type GroupSlope = OfGroupNorms<Slope>;

impl GroupSlope {
    /// The penalty with one weight per group, as for [`Slope::new`].
    pub fn new(lambda: f64, weights: &[f64], groups: Groups) -> Result<Self, PenaltyError> {
        Self::of(Slope::new(lambda, weights)?, groups)
    }
}
