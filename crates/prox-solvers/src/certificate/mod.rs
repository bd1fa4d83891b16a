//! The tests that end a run. `docs/certificates.md` derives them.
//!
//! The public items are for a solver in another crate, as those of `prox-splitting` are.

mod assessment;
mod barrier;
mod certifier;
mod gap;
mod generalized;
mod kkt;
mod nonsmooth;
mod rounding;
mod scale;

use prox_core::BlockPenalty;
use prox_core::vector::norm_of;

pub(crate) use assessment::{Assessment, Evidence, MIN_CURVATURE};
use assessment::{Sizes, Verdict};
pub use barrier::{is_lost_at_barrier, projection};
use certifier::Test;
pub(crate) use certifier::{Certifier, has_dual, null_scale};
pub(crate) use gap::gap_at;
pub(crate) use generalized::{GeneralizedEvidence, GeneralizedTerm, resolved};
pub(crate) use nonsmooth::NonSmoothEvidence;
pub use rounding::*;
pub use scale::{loss_size, objective_scale};

impl Certifier {
    pub fn assess(&self, penalty: &dyn BlockPenalty, at: Evidence<'_>) -> Assessment {
        let of_penalty = at.working_set.penalty_at(penalty, at.beta);
        let (objective, terms) =
            (at.loss + of_penalty, loss_size(at.loss, at.loss_gap) + of_penalty.abs());
        let change = self
            .origin
            .map_or(f64::INFINITY, |[f, g]| (at.loss - f).abs() + (of_penalty - g).abs());
        let scale = objective_scale(objective, terms, change, self.tol);
        // A quadratic that is 0 at zero has fallen by what a sum of squares would have started from.
        let null_loss = if at.loss < 0.0 { self.null_loss.max(-at.loss) } else { self.null_loss };
        let magnitude = self
            .normalised_length(at.working_set, at.beta.iter().copied())
            .hypot((2.0 * self.null_loss.abs()).sqrt().max(at.rounding_scale.unwrap_or(0.0)));
        let entries = at.working_set.columns().iter().zip(at.beta).skip(at.working_set.n_free());
        let penalised = norm_of(entries.map(|(&j, b)| self.norms[j] * b));
        let sizes = Sizes { objective: objective.abs(), scale, null_loss, magnitude, penalised };
        let Verdict { error, relative_error, certificate, is_at_floor } = match self.test {
            Test::Gap => self.by_gap(penalty, at, sizes),
            Test::Kkt { null_gradient, passed } => {
                self.by_kkt(penalty, at, sizes, null_gradient, passed)
            }
        };
        let is_finite = objective.is_finite() && error.is_finite();
        Assessment {
            objective,
            is_gap: self.test == Test::Gap,
            error: if is_finite { error } else { f64::INFINITY },
            relative_error: if is_finite { relative_error } else { f64::INFINITY },
            certificate: certificate.filter(|_| is_finite),
            is_at_floor: is_at_floor && objective.is_finite() && self.summary_error == 0.0,
            magnitude,
        }
    }
}
