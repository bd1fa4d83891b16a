//! Step sizes, by the primal weight of Applegate et al. 2021, *Practical large-scale linear programming using
//! primal-dual hybrid gradient*: a dual variable that has moved further than the primal one gets the longer
//! step. Here each term has its own weight, so neither the units of `x` nor those of a term matter.

use prox_core::vector::{distance, is_zero, norm};

use crate::composite::Composite;
use crate::primal_dual::PrimalDual;
use crate::residuals::{ResidualScales, ZERO_IMAGE_FRACTION};

/// The most that a weight changes at once.
const MAX_CHANGE: f64 = 100.0;
/// How far it may stray from the ratio of the variables themselves. An equation, or a constraint that is
/// not binding, would otherwise take it to `∞` or 0.
const MAX_STRAY: f64 = 1e4;
/// How much further an offset in `x` may take it, before the rounding of `x` would show in the duals.
const MAX_OFFSET: f64 = 1e3;

/// What a dual variable's move is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Against {
    /// `‖L‖ ‖Δx‖`.
    Primal,
    /// `‖L Δx‖`.
    Image,
}

/// Moves each term's weight half way, on a logarithmic scale, to what the move from `then` to `now` suggests.
pub fn rebalance(
    problem: &Composite<'_>,
    then: &PrimalDual,
    now: &PrimalDual,
    ResidualScales { objective, peaks, .. }: &ResidualScales,
    against: Against,
    weights: &mut [f64],
) {
    let forces =
        problem.terms.iter().zip(&now.pairs).map(|(term, pair)| term.norm() * norm(&pair.y));
    let force = forces.fold(norm(&now.gradient), f64::max);
    // The first weights know nothing of the units.
    let exponent = if is_zero(&then.x) { 1.0 } else { 0.5 };
    for (k, (term, weight)) in problem.terms.iter().zip(weights).enumerate() {
        let (old, new) = (&then.pairs[k], &now.pairs[k]);
        let (moved, size) = match against {
            Against::Primal => {
                (term.norm() * distance(&then.x, &now.x), term.norm() * norm(&now.x))
            }
            Against::Image => {
                let moved = distance(&then.images[k], &now.images[k]).max(distance(&old.z, &new.z));
                (moved, norm(&now.images[k]).max(norm(&new.z)))
            }
        };
        // If nothing has moved, the primal step was too short.
        let mut ratio = (distance(&old.y, &new.y) / moved).max(0.0);
        let by_objective = (force / term.norm()).powi(2) / objective;
        let mut usual = force / term.norm() / size;
        // At a minimiser of zero the step would vanish with `x`, and rounding errors would swamp the duals.
        if by_objective.is_normal() && size < ZERO_IMAGE_FRACTION * norm(&peaks[k]) {
            usual = usual.min(MAX_OFFSET * by_objective);
        }
        if usual.is_normal() {
            // A large offset in `x` does not show in the objective.
            let by_offset = by_objective.clamp(usual, MAX_OFFSET * usual);
            let most = if by_objective.is_normal() { by_offset } else { usual };
            ratio = ratio.clamp(usual / MAX_STRAY, most * MAX_STRAY);
        }
        *weight *= (ratio / *weight).powf(exponent).clamp(MAX_CHANGE.recip(), MAX_CHANGE);
    }
}
