//! The tests that end a run. `docs/certificates.md` derives them.

mod assessment;
mod certifier;
mod gap;
mod kkt;

use prox_core::BlockPenalty;
use prox_core::vector::norm_of;

pub use assessment::{Assessment, Evidence, MIN_CURVATURE, ROUNDING};
use assessment::{Sizes, Verdict};
use certifier::Test;
pub use certifier::{Certifier, has_dual, null_scale};
pub use gap::{MARGINS, gap_at};

impl Certifier {
    pub fn assess(&self, penalty: &dyn BlockPenalty, at: Evidence<'_>) -> Assessment {
        let objective = at.loss + at.working_set.penalty_at(penalty, at.beta);
        let magnitude = self
            .normalised_length(at.working_set, at.beta.iter().copied())
            .hypot((2.0 * self.null_loss.abs()).sqrt().max(at.rounding_scale.unwrap_or(0.0)));
        let entries = at.working_set.columns().iter().zip(at.beta).skip(at.working_set.n_free());
        let penalised = norm_of(entries.map(|(&j, b)| self.norms[j] * b));
        let sizes = Sizes { objective, magnitude, penalised };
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
