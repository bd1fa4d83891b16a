//! The duality gap of the generalised lasso. A dual point needs `∇f(β) + Dᵀu = 0`, which counts as met at rounding,
//! as it does for unpenalised columns. It is then scaled to `|u| ≤ λ`.

use prox_core::vector::{dot, norm_l1, norm_linf, norm_of};
use prox_losses::{BlockLoss, Evaluation};

use super::active_set::Iterate;
use super::system::{System, resolved};
use crate::certificate::{Assessment, ROUNDING};
use crate::results::Certificate;

/// At the rounding floor no looser tolerance counts.
const FLOOR_TOL: f64 = 1e-12;

/// The loss at a point.
#[derive(Default)]
pub struct Expansion {
    /// With a value that is never negative.
    pub at: Evaluation,
    /// The loss's own value, which may be a constant below that.
    pub value: f64,
    pub gradient: Vec<f64>,
    /// The size of the terms in a normalised column's gradient.
    pub magnitude: f64,
}

/// The largest entry of `∇f + Dᵀu`, in units of its rounding error.
pub fn imbalance(system: &System<'_>, point: &Iterate, loss: &Expansion) -> f64 {
    let mut sums = Vec::from_iter(
        loss.gradient
            .iter()
            .zip(&system.hessian.norms)
            .map(|(&g, norm)| (g, norm * loss.magnitude)),
    );
    for (i, j, entry) in system.matrix.triplets() {
        sums[j] = (sums[j].0 + entry * point.dual[i], sums[j].1 + (entry * point.dual[i]).abs());
    }
    norm_linf(&Vec::from_iter(
        sums.iter().map(|&(sum, size)| if sum == 0.0 { 0.0 } else { sum / size }),
    )) / ROUNDING
}

pub fn assess(
    loss: &dyn BlockLoss,
    system: &System<'_>,
    point: &Iterate,
    here: &Expansion,
    [lambda, tol, null_loss]: [f64; 3],
) -> Assessment {
    let (image, largest) = (resolved(system.matrix, &point.beta), norm_linf(&point.dual));
    let (price, scale) =
        (lambda * norm_l1(&image), if largest > lambda { lambda / largest } else { 1.0 });
    let (objective, height) = (here.value + price, here.at.values[0] + price);
    let size = objective.abs().min(height);
    let of_loss =
        loss.gap_share(&here.at, 0, scale).filter(|_| imbalance(system, point, here) <= 1.0);
    let terms =
        point.beta.iter().zip(&system.hessian.norms).map(|(beta, norm)| (beta * norm).abs());
    let of_summary = 3.0
        * loss.summary_error()
        * ((2.0 * null_loss).sqrt() + terms.clone().sum::<f64>()).powi(2);
    let allowance =
        4.0 * f64::EPSILON * size + (4.0 * f64::EPSILON * here.magnitude).powi(2) + of_summary;
    // No height is negative, so it is a gap itself.
    let gap = of_loss
        .map_or(height, |it| it.abs() + (price - scale * dot(&point.dual, &image)).abs())
        + allowance;
    let gap = if gap.is_nan() { f64::INFINITY } else { gap };
    let is_at_floor =
        gap <= tol.min(FLOOR_TOL) * null_loss.min(norm_of(terms).powi(2)) || height == 0.0;
    Assessment {
        objective,
        error: gap,
        is_gap: true,
        relative_error: gap / size.max(f64::MIN_POSITIVE),
        certificate: (gap <= tol * size && gap.is_finite()).then_some(Certificate::DualityGap),
        is_at_floor: is_at_floor && loss.summary_error() == 0.0,
        magnitude: here.magnitude,
    }
}
