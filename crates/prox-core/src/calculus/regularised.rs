use crate::parameters::{PenaltyError, check_positive};
use crate::vector::dot;
use crate::{BlockProperties, Penalty};

/// A penalty plus a ridge, `g(x) + ridge · ‖x‖²/2`. If `g` is convex, it has a duality gap even where `g` has none.
///
/// For a ridge about the centre `a`, also [tilt](crate::Tilted) `g` by `−ridge · a`.
///
/// ```
/// use prox_core::{NormL1, Penalty, Regularised};
///
/// let mut x = [3.0, 0.5];
/// Regularised::new(NormL1::new(1.0, 2)?, 1.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.0, 0.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Regularised<P> {
    penalty: P,
    ridge: f64,
}

impl<P: Penalty> Regularised<P> {
    /// With a finite `ridge > 0`.
    pub fn new(penalty: P, ridge: f64) -> Result<Self, PenaltyError> {
        Ok(Self { penalty, ridge: check_positive("ridge", ridge)? })
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for Regularised<P> {
    fn value(&self, x: &[f64]) -> f64 {
        self.penalty.value(x) + self.ridge * dot(x, x) / 2.0
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let shrinkage = 1.0 + step * self.ridge;
        x.iter_mut().for_each(|x| *x /= shrinkage);
        self.penalty.prox(x, step / shrinkage);
    }

    fn prox_by_entry(&self, x: &mut [f64], steps: &[f64]) -> bool {
        x.iter_mut().zip(steps).for_each(|(x, step)| *x /= 1.0 + step * self.ridge);
        let steps = steps.iter().map(|step| step / (1.0 + step * self.ridge));
        self.penalty.prox_by_entry(x, &Vec::from_iter(steps))
    }

    fn n_features(&self) -> Option<usize> {
        self.penalty.n_features()
    }

    /// The supremum is reached at a prox of `g`.
    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        self.dual_scale(v)?;
        let mut x = Vec::from_iter(v.iter().map(|v| v / self.ridge));
        self.penalty.prox(&mut x, self.ridge.recip());
        Some(dot(v, &x) - self.value(&x))
    }

    fn dual_scale(&self, _: &[f64]) -> Option<f64> {
        (self.concavity() == 0.0).then_some(f64::INFINITY)
    }

    fn concavity(&self) -> f64 {
        (self.penalty.concavity() - self.ridge).max(0.0)
    }

    fn whole_properties(&self) -> BlockProperties {
        let own = self.penalty.whole_properties();
        BlockProperties { ridge: own.ridge + self.ridge, ..own }
    }

    crate::penalty::combinator_without!(subdifferential_distance, with_strength);
}
