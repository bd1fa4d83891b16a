//! How far a point is from the KKT conditions.

use prox_core::BlockPenalty;
use prox_core::vector::{add_scaled, is_zero, norm, norm_of};

use super::assessment::{Assessment, Evidence, Sizes};
use super::certifier::{Certifier, ratio, worst};
use super::rounding::{
    EPSILON, FLOOR_LOSS_FRACTION, KKT_NOISE_FACTOR, PERFECT_FIT_FACTOR, floor_tol,
};
use crate::batch::Batch;
use crate::results::Certificate;

impl Certifier {
    pub(super) fn by_kkt(
        &self,
        penalty: &dyn BlockPenalty,
        at: Evidence<'_>,
        sizes: Sizes,
        null_gradient: f64,
        is_convex: bool,
    ) -> Assessment {
        let (objective, [of_free, of_groups]) = (sizes.scale, self.violations(penalty, at));
        let violation = worst(of_free, of_groups) + self.summary_bounds(at).0;
        // The gradient is rounded too, unless the point is the null model and optimal.
        let is_exact = violation == 0.0 && is_zero(at.beta);
        // A long step means that the norms overstate the curvature.
        let noise = if is_exact { 0.0 } else { EPSILON * sizes.magnitude / self.step.max(1.0) };
        // A penalty may push away from a zero at which the loss is flat.
        let columns = at.working_set.columns().iter().zip(at.gradient);
        let normalised = columns.map(|(&j, g)| g / self.block_norm(&[j]));
        let scale = if null_gradient > 0.0 { null_gradient } else { norm_of(normalised) };
        let error = ratio(violation + noise, scale);

        // At a small strength, a gradient that is small beside the null model's can still gain much.
        // By convexity that is at most the violation times the distance left, for which `β`'s length stands.

        let gain = (violation - KKT_NOISE_FACTOR * noise).max(0.0) * (sizes.penalised + violation);
        // An objective of 0 proves nothing by itself, since a loss may be negative elsewhere.
        let is_near = !is_convex || gain <= self.floor(sizes) || objective < self.floor(sizes);
        let relative_error = error.max(if is_near { 0.0 } else { ratio(gain, objective) });

        let null_size = (2.0 * self.null_loss.abs()).sqrt();
        let terms = null_size.max(at.rounding_scale.unwrap_or(0.0));
        // A loss with a rounding scale knows its least value, so a perfect fit is a minimiser.
        let is_perfect = at.rounding_scale.is_some()
            && objective
                <= (PERFECT_FIT_FACTOR * noise).powi(2).min(floor_tol(self.tol) * self.null_loss);
        // Large terms excuse the unpenalised columns, which are minimised apart, but not the groups.
        let negligible = (self.tol * objective).max(sizes.perfect()).max(self.floor(sizes));
        let is_at_floor = (is_perfect || violation + noise <= floor_tol(self.tol) * terms)
            && of_groups.powi(2) <= negligible
            && null_gradient <= FLOOR_LOSS_FRACTION * null_size;
        // Where rounding alone rules the tolerance out, further steps could only wander.
        let is_done = is_at_floor
            && (is_perfect || violation <= noise)
            && noise > self.tol * null_gradient
            && self.summary_error == 0.0;
        let passed = if is_convex { Certificate::KktResidual } else { Certificate::Stationary };
        let certificate = (relative_error <= self.tol).then_some(passed);
        let certificate = certificate.or(is_done.then_some(Certificate::RoundingFloor));
        Assessment { error, relative_error, certificate, is_at_floor, ..Assessment::unknown() }
    }

    /// The largest violation of a free column, and of a group, for normalised columns.
    fn violations(&self, penalty: &dyn BlockPenalty, at: Evidence<'_>) -> [f64; 2] {
        let free = at.working_set.free().iter().zip(at.gradient);
        let of_free = free.map(|(&j, g)| g.abs() / self.block_norm(&[j])).fold(0.0, worst);
        if let Some(penalty) = penalty.batches() {
            return [of_free, self.largest_residual(penalty, at)];
        }
        let (mut gradient, mut scratch) = (Vec::new(), Vec::new());
        let members = at.working_set.blocks().map(|(k, span)| {
            at.gradient[span.clone()].clone_into(&mut gradient);
            let (beta, columns) = (&at.beta[span.clone()], &at.working_set.columns()[span]);
            scratch.resize(beta.len(), 0.0);
            let mut smooth = 0f64;
            // The entries in which the penalty is smooth count each by its own column's norm. The rest then
            // sees a gradient that is stationary in them.
            if let Some(slope) = slope_per_norm(penalty, k, beta, &mut scratch) {
                for i in (0..beta.len()).filter(|&i| beta[i] != 0.0 && self.norms[columns[i]] > 0.0)
                {
                    let stationary = -(slope * beta[i] + scratch[i]);
                    smooth = smooth.hypot((gradient[i] - stationary) / self.norms[columns[i]]);
                    gradient[i] = stationary;
                }
            }
            // The distance to the subdifferential is one number, so it is put down to the shortest column.
            let (shortest, step) = self.shortest_and_step(penalty, columns);
            let distance = penalty.block_subdifferential_distance(k, &gradient, beta);
            let distance = distance.unwrap_or_else(|| {
                scratch.copy_from_slice(beta);
                add_scaled(&mut scratch, -step, &gradient);
                penalty.block_prox(k, &mut scratch, step);
                residual(beta, &scratch, step)
            });
            smooth.hypot(distance / shortest)
        });
        [of_free, members.fold(0.0, worst)]
    }

    /// The largest prox-gradient residual of a group, from one batch.
    fn largest_residual(&self, penalty: &dyn prox_core::BatchPenalty, at: Evidence<'_>) -> f64 {
        let (members, columns) = (at.working_set.blocks(), at.working_set.columns());
        let scales =
            members.clone().map(|(_, span)| self.shortest_and_step(penalty, &columns[span]));
        let (shortest, steps): (Vec<f64>, Vec<f64>) = scales.unzip();
        let ahead = members
            .clone()
            .zip(&steps)
            .map(|((k, span), step)| (k, span.map(move |i| at.beta[i] - step * at.gradient[i])));
        let moved = Batch::from_iter(ahead).prox(penalty, |position| steps[position]);
        let each = members.zip(moved.blocks()).enumerate();
        each.map(|(i, ((_, span), moved))| residual(&at.beta[span], moved, steps[i]) / shortest[i])
            .fold(0.0, worst)
    }

    /// The least norm among `columns`, and the step of their prox-gradient residual.
    fn shortest_and_step(&self, penalty: &dyn BlockPenalty, columns: &[usize]) -> (f64, f64) {
        let longest = self.block_norm(columns);
        let norms = columns.iter().map(|&j| self.norms[j]);
        let shortest = norms.filter(|&norm| norm > 0.0).fold(longest, f64::min);
        // Without convexity, a fixed point of one step need not be that of a longer one.
        let other = if penalty.concavity() > 0.0 { longest } else { shortest };
        (shortest, self.step / (longest * other))
    }
}

/// A move below an entry's last digit would not show.
fn residual(beta: &[f64], moved: &[f64], step: f64) -> f64 {
    norm_of(beta.iter().zip(moved).map(|(b, z)| (b - z).abs() + EPSILON * b.abs())) / step
}

/// `s`, if the penalty's gradient on the support of `beta` is `s · beta + linear`. Writes `linear`.
fn slope_per_norm(
    penalty: &dyn BlockPenalty,
    k: usize,
    beta: &[f64],
    linear: &mut [f64],
) -> Option<f64> {
    let length = Some(norm(beta)).filter(|&length| length > 0.0)?;
    linear.fill(0.0);
    let slope = penalty.radial_slope(k, length).or_else(|| penalty.support_slope(k, beta, linear));
    Some(slope?.first / length).filter(|slope| slope.is_finite())
}
