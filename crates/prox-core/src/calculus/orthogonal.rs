use crate::nearby::{conjugate_near, value_near};
use crate::parameters::{PenaltyError, check_length};
use crate::probes::{is_same, probes, prox_of, require};
use crate::vector::{add_scaled, difference, dot, norm};
use crate::{BlockProperties, LinearOperator, Penalty};

/// A penalty in other coordinates, `g(Qx)`, where the rows of `Q` are orthogonal and of one length.
///
/// ```
/// use prox_core::{NormL1, Orthogonal, Penalty, SparseOperator};
///
/// let haar = SparseOperator::new(2, 2, [(0, 0, 1.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, -1.0)])?;
/// let mut x = [3.0, 2.0];
/// Orthogonal::new(NormL1::new(1.0, 2)?, haar)?.prox(&mut x, 1.0);
/// assert!((x[0] - 1.5).abs() + (x[1] - 1.5).abs() < 1e-12);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Orthogonal<P, L> {
    penalty: P,
    operator: L,
    /// The squared length of a row.
    gain: f64,
}

impl<P: Penalty, L: LinearOperator> Orthogonal<P, L> {
    /// Refuses an `operator` unless `QQᵀ` is a positive multiple of the identity, at some trial points.
    pub fn new(penalty: P, operator: L) -> Result<Self, PenaltyError> {
        let len = operator.n_outputs();
        check_length("the operator's output", penalty.n_features().unwrap_or(len), len)?;
        let mut gain = None;
        let is_orthogonal = probes(len).all(|y| {
            let back = operator.image(&operator.adjoint_image(&y));
            let gain = *gain.get_or_insert(dot(&back, &y) / dot(&y, &y));
            gain > 0.0
                && is_same(&Vec::from_iter(back.iter().map(|entry| entry / gain)), &y, norm(&y))
        });
        let rule = "the operator's rows must be orthogonal and of one length; for any other, make it a term of a Composite";
        require(is_orthogonal, rule)?;
        Ok(Self { penalty, operator, gain: gain.unwrap_or(1.0) })
    }

    /// `Q⁻ᵀv`, if `Q` is square.
    fn dual(&self, v: &[f64]) -> Option<Vec<f64>> {
        let is_square = self.operator.n_outputs() == v.len();
        is_square.then(|| self.operator.image(v).iter().map(|entry| entry / self.gain).collect())
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty, L: LinearOperator> Penalty for Orthogonal<P, L> {
    fn value(&self, x: &[f64]) -> f64 {
        value_near(&self.penalty, &self.operator.image(x), self.gain.sqrt() * norm(x))
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let target = prox_of(&self.penalty, &self.operator.image(x), self.gain * step);
        if target.len() == x.len() {
            x.fill(0.0);
        }
        // A second round takes out the rounding errors of a long move.
        for _ in 0..if target.len() == x.len() { 1 } else { 2 } {
            let left = difference(&target, &self.operator.image(x));
            add_scaled(x, self.gain.recip(), &self.operator.adjoint_image(&left));
        }
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.operator.n_inputs())
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        conjugate_near(&self.penalty, &self.dual(v)?)
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        self.penalty.dual_scale(&self.dual(v)?)
    }

    fn concavity(&self) -> f64 {
        self.gain * self.penalty.concavity()
    }

    fn whole_properties(&self) -> BlockProperties {
        self.penalty.whole_properties().in_other_coordinates()
    }

    crate::penalty::combinator_without!(prox_by_entry, subdifferential_distance, with_strength);
}
