use prox_core::BlockPenalty;
use prox_core::vector::{dot, sum};
use prox_iterates::WorkingSet;

use super::loss::NonSmoothLoss;
use crate::certificate::{Assessment, GeneralizedTerm, NonSmoothEvidence, gap_at};

/// A point with a dual point.
#[derive(Clone)]
pub struct PrimalDual {
    pub beta: Vec<f64>,
    /// `θ`, with an entry per row, and `Xᵀθ`.
    pub dual: Vec<f64>,
    pub gradient: Vec<f64>,
    /// Those of a generalized lasso.
    pub multipliers: Vec<f64>,
    pub evidence: NonSmoothEvidence,
}

impl PrimalDual {
    /// Its dual point is a function of `η`, whose slope is at most `curvature`.
    pub fn new(
        loss: &NonSmoothLoss<'_>,
        (beta, multipliers): (Vec<f64>, Vec<f64>),
        dual_at: impl FnOnce(&[f64]) -> Vec<f64>,
        curvature: f64,
    ) -> Self {
        let (rows, all) = (loss.rows(), Vec::from_iter(0..beta.len()));
        let (columns, values): (Vec<usize>, Vec<f64>) =
            beta.iter().copied().enumerate().filter(|entry| entry.1 != 0.0).unzip();
        let (mut eta, mut gradient) = (vec![0.0; rows.y.len()], vec![0.0; beta.len()]);
        loss.design().add_product(&columns, &values, &mut eta);
        let (value, dual) = (loss.evaluate(loss.family, rows.y, &eta).0, dual_at(&eta));
        loss.design().transpose_product(&all, &dual, &mut gradient);
        let squares: f64 = eta.iter().zip(rows.weights).map(|(eta, w)| w * eta * eta).sum();
        eta.iter_mut().zip(rows.y).for_each(|(eta, y)| *eta -= y);
        let (tangent, total_weight) = (dot(&dual, &eta), sum(rows.weights));
        let mut summary_gap = 0.0;
        if loss.summary_error() > 0.0 {
            let terms = loss.squared_norms(&all).into_iter().zip(&beta);
            let terms: f64 =
                terms.map(|(square, b)| (total_weight * square).sqrt() * b.abs()).sum();
            let (error, size) = (loss.summary_error(), loss.at_zero() + terms);
            summary_gap = NonSmoothEvidence::of_summaries(error, size, value);
        }
        let size = (squares / total_weight).sqrt();
        let evidence =
            NonSmoothEvidence { loss: value, tangent, total_weight, size, curvature, summary_gap };
        Self { beta, dual, gradient, multipliers, evidence }
    }

    /// The `other` point, with this dual point.
    pub fn moved_to(&self, other: Self) -> Self {
        let change = dot(&self.gradient, &other.beta) - dot(&self.gradient, &self.beta);
        let evidence = NonSmoothEvidence {
            tangent: self.evidence.tangent + change,
            size: self.evidence.size.max(other.evidence.size),
            curvature: self.evidence.curvature,
            ..other.evidence
        };
        Self { beta: other.beta, evidence, ..self.clone() }
    }

    /// Under a sum over groups. The dual point must be orthogonal to the unpenalised columns.
    pub fn assess(
        &self,
        loss: &NonSmoothLoss<'_>,
        penalty: &dyn BlockPenalty,
        tol: f64,
    ) -> Assessment {
        let set = WorkingSet::all_columns(penalty);
        let beta = set.gather(&self.beta);
        let descent = Vec::from_iter(set.columns().iter().map(|&j| -self.gradient[j]));
        let slopes = descent.iter().zip(self.gradient_sizes(loss, set.free()));
        let imbalances =
            slopes.filter(|slope| slope.1 > 0.0).map(|(slope, size)| slope.abs() / size);
        let equations = (imbalances.fold(0.0, f64::max), set.n_free());
        self.evidence.assess(set.penalty_at(penalty, &beta), equations, tol, |most, loss_gap| {
            gap_at(penalty, &set, &beta, &descent, most, loss_gap)
        })
    }

    /// Under `λ‖Dβ‖₁`. The dual point needs `Xᵀθ + Dᵀu = 0`.
    pub fn assess_generalized(
        &self,
        loss: &NonSmoothLoss<'_>,
        term: GeneralizedTerm<'_>,
        tol: f64,
    ) -> Assessment {
        let sizes = self.gradient_sizes(loss, &Vec::from_iter(0..self.beta.len()));
        let equations = (term.imbalance(&self.gradient, |j| sizes[j]), sizes.len());
        self.evidence.assess(term.value(), equations, tol, |most, loss_gap| {
            term.gap(most, loss_gap).unwrap_or(f64::INFINITY)
        })
    }

    /// The size of the terms in `Xᵀθ`, on some `columns`.
    fn gradient_sizes(&self, loss: &NonSmoothLoss<'_>, columns: &[usize]) -> Vec<f64> {
        let squares = loss.squared_norms(columns);
        squares.iter().map(|square| (square * self.evidence.total_weight).sqrt()).collect()
    }
}
