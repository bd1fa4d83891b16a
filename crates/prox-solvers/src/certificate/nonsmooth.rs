//! The duality gap of a non-smooth loss.
//!
//! Such a loss is `F(η) = max ⟨θ, η − y⟩` over a convex set that holds 0, and every gradient of a smoothed
//! form is in that set. So at `s·θ` the loss's part of the gap is `F(η) − s⟨θ, η − y⟩`.

use super::assessment::Assessment;
use super::rounding::{ROUNDING, TERM_ERROR, floor_tol, summary_gap};
use crate::results::Certificate;

/// What the loss says of a point `η = Xβ` and a dual point `θ`.
#[derive(Clone, Copy)]
pub struct NonSmoothEvidence {
    pub loss: f64,
    /// `⟨θ, η − y⟩`.
    pub tangent: f64,
    pub total_weight: f64,
    /// The weighted root mean square of `η`.
    pub size: f64,
    /// How much the smoothing magnifies the rounding errors of `η` in `θ`.
    pub curvature: f64,
    /// What errors in summaries can do to the gap.
    pub summary_gap: f64,
}

impl NonSmoothEvidence {
    /// Summaries with the relative `error` move the square of a square-root `loss` as they move least squares. `size`
    /// sums the norms of the residual's terms.
    pub fn of_summaries(error: f64, size: f64, loss: f64) -> f64 {
        summary_gap(error, size) / loss.max(f64::MIN_POSITIVE)
    }

    /// The dual point must meet `n_equations`, such as one for each unpenalised column. `imbalance` is the largest
    /// relative error among them.
    ///
    /// `gap` is given the largest multiple of the dual point that counts, and the loss's part of the gap.
    pub fn assess(
        self,
        penalty: f64,
        (imbalance, n_equations): (f64, usize),
        tol: f64,
        gap: impl FnOnce(f64, &dyn Fn(f64) -> Option<f64>) -> f64,
    ) -> Assessment {
        let (objective, terms) = (self.loss + penalty, self.total_weight * self.size);
        let is_balanced = imbalance <= ROUNDING * (1.0 + self.curvature * self.size);
        let (most, unbalanced) =
            if is_balanced { (1.0, imbalance * n_equations as f64) } else { (0.0, 0.0) };
        let gap = gap(most, &|scale| Some(self.loss - scale * self.tangent))
            + (TERM_ERROR + unbalanced) * objective
            + TERM_ERROR * terms
            + self.summary_gap;
        let mut assessment = Assessment::by_gap(objective, gap, objective, tol, self.size);
        if gap <= floor_tol(tol) * terms {
            assessment.certificate.get_or_insert(Certificate::RoundingFloor);
        }
        assessment
    }
}
