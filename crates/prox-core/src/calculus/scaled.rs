use crate::parameters::{PenaltyError, check_positive};
use crate::{BlockProperties, Penalty};

/// A multiple of a penalty, `c · g(β)`. For a block penalty, [`multiple`](crate::multiple) keeps
/// the blocks.
///
/// ```
/// use prox_core::{NormL2, Penalty, Scaled};
///
/// let mut x = [3.0, 4.0];
/// Scaled::new(2.5, NormL2::new(1.0)?)?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.5, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scaled<P> {
    factor: f64,
    penalty: P,
}

impl<P: Penalty> Scaled<P> {
    /// `penalty` times a finite `factor > 0`.
    pub fn new(factor: f64, penalty: P) -> Result<Self, PenaltyError> {
        Ok(Self { factor: check_positive("factor", factor)?, penalty })
    }

    fn divided(&self, v: &[f64]) -> Vec<f64> {
        v.iter().map(|v| v / self.factor).collect()
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for Scaled<P> {
    fn value(&self, x: &[f64]) -> f64 {
        self.factor * self.penalty.value(x)
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        self.penalty.prox(x, step * self.factor);
    }

    fn prox_by_entry(&self, x: &mut [f64], steps: &[f64]) -> bool {
        self.penalty.prox_by_entry(x, &Vec::from_iter(steps.iter().map(|step| step * self.factor)))
    }

    fn n_features(&self) -> Option<usize> {
        self.penalty.n_features()
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        Some(self.factor * self.penalty.conjugate(&self.divided(v))?)
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        self.penalty.dual_scale(&self.divided(v))
    }

    fn subdifferential_distance(&self, gradient: &[f64], x: &[f64]) -> Option<f64> {
        Some(self.factor * self.penalty.subdifferential_distance(&self.divided(gradient), x)?)
    }

    fn concavity(&self) -> f64 {
        self.factor * self.penalty.concavity()
    }

    fn whole_properties(&self) -> BlockProperties {
        let own = self.penalty.whole_properties();
        BlockProperties { ridge: self.factor * own.ridge, ..own }
    }

    crate::penalty::combinator_without!(with_strength);
}
