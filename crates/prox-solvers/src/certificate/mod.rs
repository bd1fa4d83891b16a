//! The tests that end a run. `docs/certificates.md` derives them.
//!
//! The public items are for a solver in another crate, as those of `prox-splitting` are.

mod assessment;
mod barrier;
mod certifier;
mod gap;
mod generalized;
mod interpolated;
mod kkt;
mod nonsmooth;
mod rounding;
mod scale;

use prox_core::BlockPenalty;
use prox_core::vector::norm_of;

use assessment::Sizes;
pub(crate) use assessment::{Assessment, Evidence, MIN_CURVATURE};
pub use barrier::{is_lost_at_barrier, projection};
use certifier::Test;
pub(crate) use certifier::{Certifier, has_dual, null_scale};
pub(crate) use gap::gap_at;
pub(crate) use generalized::{GeneralizedEvidence, GeneralizedTerm, resolved};
pub(crate) use interpolated::interpolated;
pub(crate) use nonsmooth::NonSmoothEvidence;
pub use rounding::*;
pub use scale::{loss_size, objective_scale};

impl Certifier {
    pub fn assess(&self, penalty: &dyn BlockPenalty, at: Evidence<'_>) -> Assessment {
        let of_penalty = at.working_set.penalty_at(penalty, at.beta);
        let (objective, terms) =
            (at.loss + of_penalty, loss_size(at.loss, at.loss_gap) + of_penalty.abs());
        let change = |[f, g]: [f64; 2]| (at.loss - f).abs() + (of_penalty - g).abs();
        let change = self.origin.map_or(f64::INFINITY, change);
        let scale = objective_scale(objective, terms, change, self.tol);
        // A quadratic that is 0 at zero has fallen by what a sum of squares would have started from.
        let null_loss = if at.loss < 0.0 { self.null_loss.max(-at.loss) } else { self.null_loss };
        let size = (2.0 * self.null_loss.abs()).sqrt().max(at.rounding_scale.unwrap_or(0.0));
        let magnitude = self.normalised_length(at.working_set, at.beta.iter().copied()).hypot(size);
        let entries = at.working_set.columns().iter().zip(at.beta).skip(at.working_set.n_free());
        let penalised = norm_of(entries.map(|(&j, b)| self.norms[j] * b));
        let sizes = Sizes { objective: objective.abs(), scale, null_loss, magnitude, penalised };
        let mut found = match self.test {
            Test::Gap => self.by_gap(penalty, at, sizes),
            Test::Kkt { null_gradient, is_convex } => {
                self.by_kkt(penalty, at, sizes, null_gradient, is_convex)
            }
        };
        found.is_at_floor &= objective.is_finite() && self.summary_error == 0.0;
        if !(objective.is_finite() && found.error.is_finite()) {
            found = Assessment { is_at_floor: found.is_at_floor, ..Assessment::unknown() };
        }
        Assessment { objective, magnitude, is_gap: self.test == Test::Gap, ..found }
    }
}
