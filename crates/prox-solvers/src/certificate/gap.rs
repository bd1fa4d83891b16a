//! The duality gap, at the rescaled residual of Fercoq, Gramfort and Salmon (2015), *Mind the duality
//! gap: safer rules for the lasso*. Here it also allows for rounding and for unpenalised columns.

use std::cell::Cell;

use prox_core::BlockPenalty;
use prox_core::vector::dot;
use prox_iterates::WorkingSet;

use super::assessment::{Assessment, Evidence, Sizes};
use super::certifier::{Certifier, ratio};
use super::rounding::{
    DUAL_MARGINS, FLOOR_LOSS_FRACTION, PRODUCT_ERROR, ROUNDING, TERM_ERROR, floor_tol,
};
use crate::results::Certificate;

/// Dual scales that differ by this fraction of their distance from 1 have about the same gap.
const SCALE_RESOLUTION: f64 = 1e-3;

impl Certifier {
    pub(super) fn by_gap(
        &self,
        penalty: &dyn BlockPenalty,
        at: Evidence<'_>,
        sizes: Sizes,
    ) -> Assessment {
        let (objective, size) = (sizes.scale, at.rounding_scale.unwrap_or(sizes.magnitude));
        let most = if self.is_flat(at.working_set.free(), at.gradient, size) { 1.0 } else { 0.0 };
        let residual_error = (TERM_ERROR * sizes.magnitude).powi(2);
        let allowance = TERM_ERROR * objective + residual_error + at.free_excess;

        // The loss's part of the gap falls as the scale rises, so one at a slightly lower scale is a bound.
        let known = Cell::new((f64::INFINITY, None));
        let loss_gap = |scale: f64| {
            let (earlier, _) = known.get();
            if !(0.0..=SCALE_RESOLUTION * (1.0 - scale)).contains(&(scale - earlier)) {
                known.set((scale, (at.loss_gap)(scale)));
            }
            known.get().1
        };

        let mut dual: Vec<f64> = at.gradient.iter().map(|g| -g).collect();
        let (slack, summary_gap) = self.summary_bounds(at);
        for (v, &j) in dual.iter_mut().zip(at.working_set.columns()).filter(|_| slack > 0.0) {
            *v += (slack * self.norms[j]).copysign(*v);
        }
        let plain = gap_at(penalty, at.working_set, at.beta, &dual, most, &loss_gap) + summary_gap;
        let mut gap = plain + allowance;
        if !(gap <= self.tol * objective || slack > 0.0) {
            // Where a threshold is as small as its gradient's rounding error, that error alone would
            // shrink the whole dual point.
            for (v, &j) in dual.iter_mut().zip(at.working_set.columns()) {
                let slack = (PRODUCT_ERROR * self.norms[j] * size).max(0.0);
                *v -= v.clamp(-slack, slack);
            }
            let denoised = gap_at(penalty, at.working_set, at.beta, &dual, most, &loss_gap);
            gap = gap.min(denoised + allowance);
        }

        let is_tiny = gap <= floor_tol(self.tol) * sizes.null_loss
            && objective <= FLOOR_LOSS_FRACTION * sizes.null_loss;
        // The point passes for the residual as it was rounded, or that residual is all rounding.
        let is_rounded = (plain <= self.tol * objective || objective <= sizes.perfect())
            && at.free_excess <= residual_error
            && self.summary_error == 0.0;
        let is_negligible = gap <= ROUNDING.powi(2) * sizes.penalised.powi(2).min(sizes.null_loss);
        let certificate = if gap <= self.tol * objective {
            Some(Certificate::DualityGap)
        } else {
            // A gap this small is the square of a rounding error: there is nothing to gain.
            let is_done = (is_rounded || is_negligible)
                && gap <= self.tol.min(ROUNDING.powi(2)) * sizes.null_loss;
            is_done.then_some(Certificate::RoundingFloor)
        };
        let is_at_floor = (is_tiny && (is_rounded || gap <= self.floor(sizes)))
            || gap <= self.tol * sizes.objective;
        let relative_error = ratio(gap, objective);
        Assessment { error: gap, relative_error, certificate, is_at_floor, ..Assessment::unknown() }
    }
}

/// The gap at the largest feasible multiple of `dual` up to `most`, as a sum of Fenchel–Young
/// gaps, so that no two objectives are subtracted.
pub fn gap_at(
    penalty: &dyn BlockPenalty,
    set: &WorkingSet,
    beta: &[f64],
    dual: &[f64],
    most: f64,
    loss_gap: &dyn Fn(f64) -> Option<f64>,
) -> f64 {
    let scales = set.blocks().map(|(k, span)| penalty.block_dual_scale(k, &dual[span]));
    let feasible = scales.fold(f64::INFINITY, |least, scale| least.min(scale.unwrap_or(0.0)));
    let mut gaps = DUAL_MARGINS.into_iter().map(|margin| {
        let scale = most.min(feasible * (1.0 - margin));
        let scaled: Vec<f64> = dual.iter().map(|v| scale * v).collect();
        let terms = set.blocks().map(|(k, span)| {
            let (beta, v) = (&beta[span.clone()], &scaled[span]);
            let conjugate = penalty.block_conjugate(k, v).unwrap_or(f64::INFINITY);
            // Only rounding, or a wrong conjugate, can make a term negative.
            (penalty.block_value(k, beta) + conjugate - dot(v, beta)).abs()
        });
        terms.sum::<f64>() + loss_gap(scale).unwrap_or(f64::INFINITY).abs()
    });
    gaps.find(|gap| gap.is_finite()).unwrap_or(f64::INFINITY)
}
