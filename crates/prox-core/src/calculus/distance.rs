use crate::parameters::{PenaltyError, check_size};
use crate::penalty::combinator_without;
use crate::probes::{is_same, probes, prox_of, require};
use crate::thresholding::{DUAL_SLACK, indicator, scale_within};
use crate::vector::{distance, norm};
use crate::{BlockProperties, Penalty};

/// The length at which a set of any length is tried.
const TRIED_LEN: usize = 3;

/// The Euclidean distance to a convex set, times `λ`. For its square, take the set's
/// [`MoreauEnvelope`](crate::MoreauEnvelope).
///
/// ```
/// use prox_core::{BallL2, Distance, Penalty};
///
/// assert_eq!(Distance::new(2.0, BallL2::new(2.5)?)?.value(&[3.0, 4.0]), 5.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Distance<P> {
    lambda: f64,
    set: P,
}

impl<P: Penalty> Distance<P> {
    /// At the finite strength `lambda ≥ 0`. Refuses a `set` that is not convex, or not a constraint at some trial points.
    pub fn new(lambda: f64, set: P) -> Result<Self, PenaltyError> {
        let is_projected = |x: Vec<f64>| {
            let [near, far] = [0.0, 1.0].map(|step| prox_of(&set, &x, step));
            set.value(&near) == 0.0 && is_same(&near, &far, norm(&x) + norm(&near))
        };
        let is_set = probes(set.n_features().unwrap_or(TRIED_LEN)).all(is_projected);
        require(is_set && set.concavity() == 0.0, "a distance needs a convex constraint")?;
        Ok(Self { lambda: check_size("lambda", lambda)?, set })
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for Distance<P> {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * distance(x, &prox_of(&self.set, x, 1.0))
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let nearest = prox_of(&self.set, x, 1.0);
        let (apart, reach) = (distance(x, &nearest), step * self.lambda);
        if apart <= reach {
            return x.copy_from_slice(&nearest);
        }
        x.iter_mut().zip(nearest).for_each(|(x, z)| *x += reach / apart * (z - *x));
    }

    fn n_features(&self) -> Option<usize> {
        self.set.n_features()
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        let beyond = indicator(norm(v) <= self.lambda * (1.0 + DUAL_SLACK));
        Some(self.set.conjugate(v)? + beyond).filter(|_| self.lambda > 0.0)
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        let scale = self.set.dual_scale(v)?.min(scale_within(self.lambda, norm(v)));
        (self.lambda > 0.0).then_some(scale)
    }

    fn whole_properties(&self) -> BlockProperties {
        BlockProperties::UNCONSTRAINED
    }

    combinator_without!(prox_by_entry, subdifferential_distance, with_strength, concavity);
}
