use crate::parameters::{PenaltyError, check_length, check_positive};
use crate::penalty::combinator_without;
use crate::probes::{prox_of, require};
use crate::vector::{distance, dot};
use crate::{BlockProperties, Constraint, Penalty, SmoothLoss};

/// The Moreau envelope of a convex penalty, `min_z g(z) + ‖z − x‖² / (2·width)`: a smooth stand-in.
///
/// That of a norm is Huber's function, and that of a set is half the squared distance over `width`.
///
/// ```
/// use prox_core::{MoreauEnvelope, NormL1, Penalty, SmoothLoss};
///
/// let huber = MoreauEnvelope::new(NormL1::new(1.0, 2)?, 1.0)?;
/// assert_eq!(huber.value(&[0.5, 3.0]), 0.125 + 2.5);
/// let mut gradient = [0.0; 2];
/// huber.into_loss(2)?.gradient(&[0.5, 3.0], &mut gradient);
/// assert_eq!(gradient, [0.5, 1.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct MoreauEnvelope<P> {
    penalty: P,
    width: f64,
}

impl<P: Penalty> MoreauEnvelope<P> {
    /// With a finite `width > 0`. Refuses a penalty that is not convex.
    pub fn new(penalty: P, width: f64) -> Result<Self, PenaltyError> {
        require(penalty.concavity() == 0.0, "only a convex penalty has a smooth envelope")?;
        Ok(Self { penalty, width: check_positive("width", width)? })
    }

    /// The same function as a loss, on vectors of length `n_features`.
    pub fn into_loss(self, n_features: usize) -> Result<impl SmoothLoss, PenaltyError> {
        check_length("x", self.penalty.n_features().unwrap_or(n_features), n_features)?;
        Ok(AsLoss(self, n_features))
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for MoreauEnvelope<P> {
    fn value(&self, x: &[f64]) -> f64 {
        let z = prox_of(&self.penalty, x, self.width);
        self.penalty.value(&z) + distance(x, &z).powi(2) / (2.0 * self.width)
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let (z, fraction) =
            (prox_of(&self.penalty, x, step + self.width), step / (step + self.width));
        x.iter_mut().zip(z).for_each(|(x, z)| *x += fraction * (z - *x));
    }

    fn n_features(&self) -> Option<usize> {
        self.penalty.n_features()
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        Some(self.penalty.conjugate(v)? + self.width * dot(v, v) / 2.0)
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        self.penalty.dual_scale(v)
    }

    fn whole_properties(&self) -> BlockProperties {
        let own = self.penalty.whole_properties();
        BlockProperties { constraint: Constraint::None, ridge: 0.0, ..own }
    }

    combinator_without!(prox_by_entry, subdifferential_distance, with_strength, concavity);
}

struct AsLoss<P>(MoreauEnvelope<P>, usize);

impl<P: Penalty> SmoothLoss for AsLoss<P> {
    fn n_features(&self) -> usize {
        self.1
    }

    fn value(&self, x: &[f64]) -> f64 {
        self.0.value(x)
    }

    fn gradient(&self, x: &[f64], out: &mut [f64]) {
        let MoreauEnvelope { penalty, width } = &self.0;
        out.copy_from_slice(x);
        penalty.prox(out, *width);
        out.iter_mut().zip(x).for_each(|(out, x)| *out = (x - *out) / width);
    }
}
