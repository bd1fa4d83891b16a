//! Zou and Hastie 2005, *Regularization and variable selection via the elastic net*. This is their
//! naive form, which does not rescale the result, and it extends to the norms of groups.

use super::radial::{Profile, Radial, Shaped};
use crate::RadialSlope;
use crate::parameters::{PenaltyError, check_ratio};

/// The group elastic net, `λ Σₖ wₖ (s‖β[Gₖ]‖ + (1 − s)‖β[Gₖ]‖²/2)`, with `s = l1_ratio`.
///
/// ```
/// use prox_core::{GroupElasticNet, Groups, Penalty};
///
/// let mut x = [3.0, 4.0, 0.0, 0.0];
/// GroupElasticNet::new(1.0, 0.5, Groups::from_sizes([4])?)?.prox(&mut x, 3.0);
/// assert!((x[1] - 0.4).abs() < 1e-15);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type GroupElasticNet = Radial<Mix>;

/// The elastic net, `λ Σⱼ wⱼ (s|βⱼ| + (1 − s)βⱼ²/2)`, with `s = l1_ratio`.
///
/// ```
/// use prox_core::{ElasticNet, Penalty};
///
/// let mut x = [4.0, 0.5];
/// ElasticNet::new(2.0, 0.5, 2)?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.5, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type ElasticNet = Radial<Mix, true>;

#[derive(Clone, Copy, Debug)]
pub struct Mix(f64);

impl Shaped for Mix {
    fn new(l1_ratio: f64) -> Result<Self, PenaltyError> {
        check_ratio(l1_ratio).map(Self)
    }
}

impl Mix {
    fn split(self, level: f64) -> (f64, f64) {
        (level * self.0, level * (1.0 - self.0))
    }
}

impl Profile for Mix {
    fn value(self, level: f64, t: f64) -> f64 {
        let (threshold, ridge) = self.split(level);
        t * (threshold + ridge * t / 2.0)
    }

    fn slope(self, level: f64, t: f64) -> RadialSlope {
        let (threshold, ridge) = self.split(level);
        RadialSlope { first: threshold + ridge * t, second: ridge }
    }

    fn prox(self, level: f64, t: f64, step: f64) -> f64 {
        let (threshold, ridge) = self.split(level);
        (t - step * threshold).max(0.0) / (1.0 + step * ridge)
    }

    fn conjugate(self, level: f64, s: f64) -> Option<(f64, f64)> {
        let (threshold, ridge) = self.split(level);
        let value = if s <= threshold { 0.0 } else { (s - threshold).powi(2) / (2.0 * ridge) };
        Some((value, if ridge > 0.0 { f64::INFINITY } else { threshold }))
    }
}
