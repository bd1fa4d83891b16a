use super::sum::{Entrywise, Scalar};
use crate::parameters::{PenaltyError, check};

/// Newton's method falls to the root from above, and needs about six.
const MAX_STEPS: usize = 50;

/// The bridge penalty `λ Σⱼ |βⱼ|^q`, with `0 < q < 1`. It is not convex.
///
/// ```
/// use prox_core::{NormLq, Penalty};
///
/// let mut x = [1.0, 4.25];
/// NormLq::new(1.0, 0.5)?.prox(&mut x, 1.0);
/// assert!(x[0] == 0.0 && (x[1] - 4.0).abs() < 1e-12);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type NormLq = Entrywise<Power>;

#[derive(Clone, Debug)]
pub struct Power(f64);

impl NormLq {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, q: f64) -> Result<Self, PenaltyError> {
        Self::of(lambda, Power(check("q", q, q > 0.0 && q < 1.0, "above 0 and below 1")?))
    }
}

impl Scalar for Power {
    fn value(&self, _: usize, x: f64) -> f64 {
        x.abs().powf(self.0)
    }

    fn prox(&self, _: usize, x: f64, step: f64) -> f64 {
        let (q, mut z) = (self.0, x.abs());
        // A result that is not zero is at least this large.
        let least = (2.0 * step * (1.0 - q)).powf((2.0 - q).recip());
        if z <= least * (2.0 - q) / (2.0 - 2.0 * q) {
            return 0.0;
        }
        for _ in 0..MAX_STEPS {
            let slope = step * q * z.powf(q - 1.0);
            let next = z - (z + slope - x.abs()) / (1.0 - (1.0 - q) * slope / z);
            if !(next < z) {
                break;
            }
            z = next;
        }
        z.copysign(x)
    }

    fn concavity(&self) -> f64 {
        f64::INFINITY
    }
}
