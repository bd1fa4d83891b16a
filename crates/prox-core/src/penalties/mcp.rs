//! Zhang 2010, *Nearly unbiased variable selection under minimax concave penalty*, here of a
//! group's norm too.

use super::radial::{Profile, Radial, Shaped, best_of};
use crate::RadialSlope;
use crate::parameters::{PenaltyError, check};

/// The minimax concave penalty on groups, `Σₖ ρ(‖β[Gₖ]‖; λwₖ)`, with `γ > 1`:
///
/// ```text
/// ρ(t; λ) = λt − t²/(2γ)  up to t = γλ,  and γλ²/2 beyond
/// ```
///
/// It is not convex, so solvers find a stationary point.
///
/// ```
/// use prox_core::{GroupMcp, Groups, Penalty};
///
/// let mut x = [3.0, 4.0];
/// GroupMcp::new(1.0, 3.0, Groups::from_sizes([2])?)?.prox(&mut x, 1.0);
/// assert_eq!(x, [3.0, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type GroupMcp = Radial<Minimax>;

/// [`GroupMcp`] on single columns, `Σⱼ ρ(|βⱼ|; λwⱼ)`.
///
/// ```
/// use prox_core::{Mcp, Penalty};
///
/// let mut x = [0.5, 2.0, 4.0];
/// Mcp::new(1.0, 3.0, 3)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.0, 1.5, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type Mcp = Radial<Minimax, true>;

#[derive(Clone, Copy, Debug)]
pub struct Minimax(f64);

impl Shaped for Minimax {
    fn new(gamma: f64) -> Result<Self, PenaltyError> {
        check("gamma", gamma, gamma > 1.0 && gamma.is_finite(), "finite and above 1").map(Self)
    }
}

impl Profile for Minimax {
    fn value(self, level: f64, t: f64) -> f64 {
        let t = t.min(self.0 * level);
        t * (level - t / (2.0 * self.0))
    }

    fn slope(self, level: f64, t: f64) -> RadialSlope {
        let first = (level - t / self.0).max(0.0);
        RadialSlope { first, second: if first > 0.0 { -1.0 / self.0 } else { 0.0 } }
    }

    fn prox(self, level: f64, t: f64, step: f64) -> f64 {
        let Self(gamma) = self;
        if step < gamma {
            ((t - step * level).max(0.0) * gamma / (gamma - step)).min(t)
        } else {
            best_of(self, level, t, step, [0.0, t.max(gamma * level)])
        }
    }

    fn concavity(self) -> f64 {
        1.0 / self.0
    }
}
