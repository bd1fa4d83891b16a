use crate::parameters::{PenaltyError, check_size};
use crate::strength::times;
use crate::thresholding::DUAL_SLACK;
use crate::{BlockProperties, Penalty};

pub const REAL_LINE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// A function `φⱼ` of entry `j`.
pub trait Scalar: Clone + Send + Sync {
    /// Whether [`Self::dual_range`] holds zero strictly, so that any dual point can be scaled into it.
    const IS_SCALABLE: bool = false;
    /// Those of the sum. The default suits a function that is finite, even, and the same for every entry.
    const PROPERTIES: BlockProperties = BlockProperties::SYMMETRIC;

    fn value(&self, j: usize, x: f64) -> f64;

    /// The global minimiser of `φⱼ(z) + (z − x)² / (2·step)`, for `step ≥ 0`.
    fn prox(&self, j: usize, x: f64, step: f64) -> f64;

    /// The closure of the conjugate's domain.
    fn dual_range(&self, _j: usize) -> [f64; 2] {
        REAL_LINE
    }

    /// `φⱼ*(v)` within that range, if `φⱼ` is convex.
    fn conjugate(&self, _j: usize, _v: f64) -> f64 {
        0.0
    }

    fn concavity(&self) -> f64 {
        0.0
    }

    fn dimension(&self) -> Option<usize> {
        None
    }

    /// Of two candidates for a prox that is not convex, the better; and of equal ones the first.
    fn best_of(&self, j: usize, x: f64, step: f64, z: [f64; 2]) -> f64 {
        let cost = |z: &f64| step * self.value(j, *z) + (z - x).powi(2) / 2.0;
        std::cmp::min_by(z[0], z[1], |a, b| cost(a).total_cmp(&cost(b)))
    }
}

/// `λ Σⱼ φ(βⱼ)`. It is made through an alias such as [`Hinge`](crate::Hinge), which names `φ`.
#[derive(Clone, Debug)]
pub struct Entrywise<S> {
    lambda: f64,
    scalar: S,
}

impl<S: Scalar> Entrywise<S> {
    pub(super) fn of(lambda: f64, scalar: S) -> Result<Self, PenaltyError> {
        Ok(Self { lambda: check_size("lambda", lambda)?, scalar })
    }

    fn has_dual(&self) -> bool {
        self.lambda > 0.0 && self.scalar.concavity() == 0.0
    }
}

impl<S: Scalar> Penalty for Entrywise<S> {
    fn value(&self, x: &[f64]) -> f64 {
        times(self.lambda, x.iter().enumerate().map(|(j, &x)| self.scalar.value(j, x)).sum())
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        for (j, x) in x.iter_mut().enumerate() {
            *x = self.scalar.prox(j, *x, step * self.lambda);
        }
    }

    fn prox_by_entry(&self, x: &mut [f64], steps: &[f64]) -> bool {
        for (j, (x, step)) in x.iter_mut().zip(steps).enumerate() {
            *x = self.scalar.prox(j, *x, step * self.lambda);
        }
        true
    }

    fn n_features(&self) -> Option<usize> {
        self.scalar.dimension()
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        let term = |(j, v): (usize, &f64)| {
            let ([least, most], v) = (self.scalar.dual_range(j), v / self.lambda);
            let inside = v.clamp(least, most);
            if (v - inside).abs() <= DUAL_SLACK {
                self.scalar.conjugate(j, inside)
            } else {
                f64::INFINITY
            }
        };
        self.has_dual().then(|| self.lambda * v.iter().enumerate().map(term).sum::<f64>())
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        let scales = v.iter().enumerate().filter(|entry| *entry.1 != 0.0);
        let scales =
            scales.map(|(j, &v)| self.lambda * self.scalar.dual_range(j)[usize::from(v > 0.0)] / v);
        (S::IS_SCALABLE && self.has_dual()).then(|| scales.fold(f64::INFINITY, f64::min))
    }

    crate::penalty::proportional_to_lambda!(self => S::PROPERTIES);

    fn concavity(&self) -> f64 {
        times(self.lambda, self.scalar.concavity())
    }
}
