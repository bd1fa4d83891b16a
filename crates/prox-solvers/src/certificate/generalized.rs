//! The duality gap of the generalized lasso. A dual point needs `∇f(β) + Dᵀu = 0`, which counts as met at rounding,
//! as it does for unpenalised columns. It is then scaled to `|u| ≤ λ`.

use prox_core::SparseOperator;
use prox_core::vector::{dot, norm_l1, norm_linf, norm_of};

use super::assessment::Assessment;
use super::certifier::ratio;
use super::rounding::{PRODUCT_ERROR, ROUNDING, TERM_ERROR, floor_tol, summary_gap};

/// `Dβ`, without the entries that are only the rounding error of their terms.
pub fn resolved(matrix: &SparseOperator, beta: &[f64]) -> Vec<f64> {
    let entry = |row: &[(usize, f64)]| {
        let terms = row.iter().map(|&(j, entry)| entry * beta[j]);
        let (sum, size) =
            terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        if f64::abs(sum) <= PRODUCT_ERROR * size { 0.0 } else { sum }
    };
    matrix.rows().map(entry).collect()
}

/// The penalty `λ‖Dβ‖₁` at a point, with multipliers `u`. At `λ = ∞` it is the constraint `Dβ = 0`.
#[derive(Clone, Copy)]
pub struct GeneralizedTerm<'a> {
    pub matrix: &'a SparseOperator,
    pub lambda: f64,
    pub beta: &'a [f64],
    pub dual: &'a [f64],
}

/// What a smooth loss says of that point.
#[derive(Default)]
pub struct GeneralizedEvidence {
    pub loss: f64,
    /// The loss above a bound on its least value, here and at zero.
    pub height: f64,
    pub null_height: f64,
    pub gradient: Vec<f64>,
    /// The size of the terms in a normalised column's gradient.
    pub magnitude: f64,
    pub summary_error: f64,
}

impl GeneralizedTerm<'_> {
    /// Only a point that is held to `Dβ = 0` is measured at `λ = ∞`.
    pub fn value(self) -> f64 {
        let lambda = if self.lambda == f64::INFINITY { 0.0 } else { self.lambda };
        lambda * norm_l1(&resolved(self.matrix, self.beta))
    }

    /// The largest entry of `∇f + Dᵀu`, relative to its terms. `size` gives that of the terms in an entry of `∇f`.
    pub fn imbalance(self, gradient: &[f64], size: impl Fn(usize) -> f64) -> f64 {
        let mut sums =
            Vec::from_iter(gradient.iter().enumerate().map(|(j, &slope)| (slope, size(j))));
        for (i, j, entry) in self.matrix.triplets() {
            sums[j] = (sums[j].0 + entry * self.dual[i], sums[j].1 + (entry * self.dual[i]).abs());
        }
        let relative = |&(sum, size): &(f64, f64)| ratio(sum, size);
        norm_linf(&Vec::from_iter(sums.iter().map(relative)))
    }

    /// The gap at the largest feasible multiple of the dual point up to `most`, if the loss has its part.
    pub fn gap(self, most: f64, loss_gap: &dyn Fn(f64) -> Option<f64>) -> Option<f64> {
        let scale = most.min(self.lambda / norm_linf(self.dual));
        let product = dot(self.dual, &resolved(self.matrix, self.beta));
        Some(loss_gap(scale)?.abs() + (self.value() - scale * product).abs())
    }

    pub fn assess(
        self,
        at: &GeneralizedEvidence,
        norms: &[f64],
        loss_gap: &dyn Fn(f64) -> Option<f64>,
        tol: f64,
    ) -> Assessment {
        let value = self.value();
        let (objective, height) = (at.loss + value, at.height + value);
        let size = objective.abs().min(height);
        let is_balanced = self.imbalance(&at.gradient, |j| norms[j] * at.magnitude) <= ROUNDING;
        let terms = self.beta.iter().zip(norms).map(|(beta, norm)| (beta * norm).abs());
        let all_terms = (2.0 * at.null_height).sqrt() + terms.clone().sum::<f64>();
        let of_summary = summary_gap(at.summary_error, all_terms);
        let allowance = TERM_ERROR * size + (TERM_ERROR * at.magnitude).powi(2) + of_summary;
        // No height is negative, so it is a gap itself.
        let gap =
            is_balanced.then(|| self.gap(1.0, loss_gap)).flatten().unwrap_or(height) + allowance;
        let is_at_floor =
            gap <= floor_tol(tol) * at.null_height.min(norm_of(terms).powi(2)) || height == 0.0;
        let is_at_floor = is_at_floor && at.summary_error == 0.0;
        Assessment { is_at_floor, ..Assessment::by_gap(objective, gap, size, tol, at.magnitude) }
    }
}
