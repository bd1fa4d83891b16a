//! Fan and Li 2001, *Variable selection via nonconcave penalized likelihood and its oracle
//! properties*, here of a group's norm too.

use super::radial::{Profile, Radial, Shaped, best_of};
use crate::RadialSlope;
use crate::parameters::{PenaltyError, check};

/// The smoothly clipped absolute deviation on groups, `Σₖ ρ(‖β[Gₖ]‖; λwₖ)`, with `γ > 2`:
///
/// ```text
/// ρ(0; λ) = 0,   ρ′(t; λ) = λ  up to t = λ,  and max(γλ − t, 0) / (γ − 1) beyond
/// ```
///
/// It is not convex, so solvers find a stationary point.
///
/// ```
/// use prox_core::{GroupScad, Groups, Penalty};
///
/// let mut x = [3.0, 4.0];
/// GroupScad::new(0.5, 3.7, Groups::from_sizes([2])?)?.prox(&mut x, 1.0);
/// assert_eq!(x, [3.0, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type GroupScad = Radial<Clipped>;

/// [`GroupScad`] on single columns, `Σⱼ ρ(|βⱼ|; λwⱼ)`.
///
/// ```
/// use prox_core::{Penalty, Scad};
///
/// let mut x = [0.5, 2.0, 4.0];
/// Scad::new(1.0, 3.7, 3)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.0, 1.0, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type Scad = Radial<Clipped, true>;

#[derive(Clone, Copy, Debug)]
pub struct Clipped(f64);

impl Shaped for Clipped {
    fn new(gamma: f64) -> Result<Self, PenaltyError> {
        check("gamma", gamma, gamma > 2.0 && gamma.is_finite(), "finite and above 2").map(Self)
    }
}

impl Profile for Clipped {
    fn value(self, level: f64, t: f64) -> f64 {
        let t = t.min(self.0 * level);
        level * t - (t - level).max(0.0).powi(2) * self.concavity() / 2.0
    }

    fn slope(self, level: f64, t: f64) -> RadialSlope {
        let first = ((self.0 * level - t) * self.concavity()).clamp(0.0, level);
        let is_bent = t > level && first > 0.0;
        RadialSlope { first, second: if is_bent { -self.concavity() } else { 0.0 } }
    }

    fn prox(self, level: f64, t: f64, step: f64) -> f64 {
        let (bend, soft) = (step * self.concavity(), (t - step * level).max(0.0));
        if bend >= 1.0 {
            best_of(self, level, t, step, [soft.min(level), t.max(self.0 * level)])
        } else if soft <= level {
            soft
        } else {
            (level + (soft - level) / (1.0 - bend)).min(t)
        }
    }

    fn concavity(self) -> f64 {
        1.0 / (self.0 - 1.0)
    }
}
