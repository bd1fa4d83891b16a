//! A point with a dual point, and the true duality gap between them.
//!
//! A loss with kinks is `F(η) = max ⟨θ, η − y⟩` over a convex set that holds 0, and every gradient of a smoothed
//! form is in that set. So at `s·θ` the loss's share of the gap is `F(η) − s⟨θ, η − y⟩`.

use prox_core::vector::{dot, sum};
use prox_core::{BlockPenalty, Family};
use prox_iterates::WorkingSet;

use super::loss::NonSmoothLoss;
use crate::certificate::{Assessment, Evidence, ROUNDING, gap_at};
use crate::results::Certificate;

/// The relative error of a residual's terms, and of the gap's.
const TERM_ERROR: f64 = 4.0 * f64::EPSILON;
/// At the rounding floor no looser tolerance counts.
const FLOOR_TOL: f64 = 1e-12;

#[derive(Clone)]
pub struct Point {
    pub beta: Vec<f64>,
    /// `θ`, with an entry per row, and `Xᵀθ`.
    pub dual: Vec<f64>,
    pub gradient: Vec<f64>,
    pub loss: f64,
    /// `⟨θ, η − y⟩`.
    pub tangent: f64,
    /// The weighted root mean square of `η`.
    size: f64,
    /// How much the smoothing magnifies the rounding errors of `η` in `θ`.
    bend: f64,
}

impl Point {
    /// Its dual point is the gradient of `family` for the response `y`, at a curvature of at most `bend`.
    pub fn new(
        loss: &NonSmoothLoss<'_>,
        beta: Vec<f64>,
        family: &dyn Family,
        y: &[f64],
        bend: f64,
    ) -> Self {
        let (rows, all) = (loss.rows(), Vec::from_iter(0..beta.len()));
        let (columns, values): (Vec<usize>, Vec<f64>) =
            beta.iter().copied().enumerate().filter(|entry| entry.1 != 0.0).unzip();
        let (mut eta, mut gradient) = (vec![0.0; y.len()], vec![0.0; beta.len()]);
        loss.design().add_product(&columns, &values, &mut eta);
        let (value, dual) =
            (loss.evaluate(loss.family, rows.y, &eta).0, loss.evaluate(family, y, &eta).1);
        loss.design().transpose_product(&all, &dual, &mut gradient);
        let squares: f64 = eta.iter().zip(rows.weights).map(|(eta, w)| w * eta * eta).sum();
        eta.iter_mut().zip(rows.y).for_each(|(eta, y)| *eta -= y);
        let (tangent, size) = (dot(&dual, &eta), (squares / sum(rows.weights)).sqrt());
        Self { beta, dual, gradient, loss: value, tangent, size, bend }
    }

    /// The `other` point, with this dual point.
    pub fn moved_to(&self, other: Self) -> Self {
        let tangent =
            self.tangent + (dot(&self.gradient, &other.beta) - dot(&self.gradient, &self.beta));
        Self {
            beta: other.beta,
            loss: other.loss,
            tangent,
            size: self.size.max(other.size),
            ..self.clone()
        }
    }

    /// Summaries move the loss's square by at most `ηM²`, where `M` sums the norms of the residual's
    /// terms. As for least squares, three times the effect of that is allowed for.
    fn summary_gap(&self, loss: &NonSmoothLoss<'_>, total: f64) -> f64 {
        if loss.summary_error() == 0.0 {
            return 0.0;
        }
        let squares = loss.squared_norms(&Vec::from_iter(0..self.beta.len()));
        let terms =
            squares.iter().zip(&self.beta).map(|(square, b)| (total * square).sqrt() * b.abs());
        let size = loss.at_zero() + terms.sum::<f64>();
        3.0 * loss.summary_error() * size * size / self.loss.max(f64::MIN_POSITIVE)
    }

    /// `set` has every column.
    pub fn assess(
        &self,
        loss: &NonSmoothLoss<'_>,
        penalty: &dyn BlockPenalty,
        set: &WorkingSet,
        tol: f64,
    ) -> Assessment {
        let (beta, gradient) = (&set.gather(&self.beta), &set.gather(&self.gradient));
        let (objective, total) =
            (self.loss + set.penalty_at(penalty, beta), sum(loss.rows().weights));
        // The dual point must be orthogonal to the unpenalised columns, but for its rounding.
        let squares = loss.squared_norms(set.free());
        let tilts = gradient.iter().zip(squares).filter(|it| it.1 > 0.0);
        let tilt = tilts.map(|(g, square)| g.abs() / (square * total).sqrt()).fold(0.0, f64::max);
        let is_flat = tilt <= ROUNDING * (1.0 + self.bend * self.size);
        let loss_gap = &|scale: f64| Some(self.loss - scale * self.tangent);
        let at = Evidence {
            working_set: set,
            beta,
            gradient,
            loss: self.loss,
            loss_gap,
            rounding_scale: None,
            free_excess: 0.0,
        };
        let plain =
            gap_at(penalty, at, &Vec::from_iter(gradient.iter().map(|g| -g)), is_flat.into());
        let unflat = f64::from(is_flat) * tilt * set.n_free() as f64;
        let gap = plain + (TERM_ERROR + unflat) * objective + TERM_ERROR * total * self.size;
        let gap = gap + self.summary_gap(loss, total);
        let gap = if gap.is_finite() { gap } else { f64::INFINITY };
        let certificate = if gap <= tol * objective && objective.is_finite() {
            Some(Certificate::DualityGap)
        } else {
            (gap <= tol.min(FLOOR_TOL) * total * self.size).then_some(Certificate::RoundingFloor)
        };
        let (relative_error, magnitude) = (gap / objective.max(f64::MIN_POSITIVE), self.size);
        Assessment {
            objective,
            error: gap,
            is_gap: true,
            relative_error,
            certificate,
            is_at_floor: false,
            magnitude,
        }
    }
}
