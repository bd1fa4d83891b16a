//! The prox follows from the decomposition of Moreau 1965, *Proximité et dualité dans un espace hilbertien*.

use crate::nearby::{conjugate_near, resolved_difference, value_near};
use crate::parameters::PenaltyError;
use crate::penalty::combinator_without;
use crate::probes::{prox_of, require};
use crate::thresholding::PRIMAL_SLACK;
use crate::vector::norm;
use crate::{BlockProperties, Constraint, Penalty};

/// Stands for a step of zero, by which the decomposition cannot divide.
const LEAST_STEP: f64 = 1e-75;

/// The convex conjugate `g*` of a penalty. That of a norm is the constraint to its dual's ball, and that of
/// a set is its support function.
///
/// ```
/// use prox_core::{Conjugate, NormL1, Penalty};
///
/// let mut x = [3.0, 0.5];
/// Conjugate::new(NormL1::new(1.0, 2)?)?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.0, 0.5]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Conjugate<P>(P);

impl<P: Penalty> Conjugate<P> {
    /// Refuses a penalty that is not convex, or does not know its conjugate's value.
    pub fn new(penalty: P) -> Result<Self, PenaltyError> {
        let is_convex = penalty.concavity() == 0.0;
        require(is_convex, "only a convex penalty gives the prox of its conjugate")?;
        let is_known = penalty.conjugate(&vec![0.0; penalty.n_features().unwrap_or(1)]).is_some();
        require(is_known, "the penalty does not know the value of its conjugate")?;
        Ok(Self(penalty))
    }

    /// Replaces `x` with what the penalty's own prox leaves of it.
    fn decompose(&self, x: &mut [f64], step: f64) {
        x.iter_mut().for_each(|x| *x /= step);
        let left = resolved_difference(x, &prox_of(&self.0, x, step.recip()));
        x.iter_mut().zip(left).for_each(|(x, left)| *x = step * left);
        // That difference may have lost the digits that keep it in the domain.
        let scale = self.0.dual_scale(x).unwrap_or(1.0);
        if scale > 0.0 && scale < 1.0 - PRIMAL_SLACK {
            x.iter_mut().for_each(|x| *x *= scale);
        }
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for Conjugate<P> {
    fn value(&self, x: &[f64]) -> f64 {
        conjugate_near(&self.0, x).unwrap_or(f64::NAN)
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        self.decompose(x, step.max(LEAST_STEP));
        // A long move leaves errors that are large beside its result. A projection takes them out.
        if self.value(x) == f64::INFINITY {
            self.decompose(x, LEAST_STEP);
        }
    }

    fn n_features(&self) -> Option<usize> {
        self.0.n_features()
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        Some(value_near(&self.0, v, norm(v)))
    }

    fn whole_properties(&self) -> BlockProperties {
        let own = self.0.whole_properties();
        BlockProperties { constraint: Constraint::Undeclared, ridge: 0.0, ..own }
    }

    combinator_without!(
        prox_by_entry,
        dual_scale,
        subdifferential_distance,
        with_strength,
        concavity
    );
}
