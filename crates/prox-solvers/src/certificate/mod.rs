//! The tests that end a run. `docs/certificates.md` derives them.

mod kkt;

use prox_core::BlockPenalty;
use prox_core::vector::{dot, is_zero, norm_of};

use crate::layout::Layout;
use crate::{Certificate, Report};

const EPSILON: f64 = f64::EPSILON;
/// A generous bound on the relative rounding error of a gradient or a step.
pub const ROUNDING: f64 = 256.0 * EPSILON;
/// Stands in for the curvature of a block of zero columns, whose step is then all prox.
pub const MIN_CURVATURE: f64 = 1e-200;

/// A point and what the loss says of it, as compact vectors.
///
/// Groups outside the layout must be zero, and optimal there.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub layout: &'a Layout,
    pub beta: &'a [f64],
    pub gradient: &'a [f64],
    pub loss: f64,
    /// The loss's share of the gap at a dual scale.
    pub loss_gap: &'a dyn Fn(f64) -> Option<f64>,
    /// The size of the terms in a normalised column's gradient, where the last small steps updated
    /// the residual. Otherwise its rounding error follows the terms that the residual is a sum of.
    pub rounding_scale: Option<f64>,
    /// A bound on what the unpenalised columns could still gain.
    pub free_excess: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Assessment {
    pub objective: f64,
    /// The gap, or the relative KKT residual.
    pub error: f64,
    /// What is compared with `tol`. Never NaN.
    pub relative_error: f64,
    pub certificate: Option<Certificate>,
    /// Whether the point may be accepted if no more progress can be made.
    pub is_at_floor: bool,
    /// The size of the terms that the residual is a sum of.
    pub magnitude: f64,
}

impl Assessment {
    /// By the certificate, then by the objective, and within its rounding by the error.
    pub fn is_better_than(&self, other: &Self) -> bool {
        let is_tied = (self.objective - other.objective).abs() <= self.rounding();
        let is_lower = self.objective < other.objective || other.objective.is_nan();
        self.certificate.is_some() || if is_tied { self.error < other.error } else { is_lower }
    }

    /// `gradient` without the entries that are rounding error, if even its largest is. That happens
    /// where the unpenalised columns leave the others nothing to explain.
    pub fn denoised(
        &self,
        mut gradient: Vec<f64>,
        norms: impl Fn(&[usize]) -> Vec<f64>,
    ) -> Vec<f64> {
        let is_noise = |g: f64, norm: f64| g.abs() <= ROUNDING * norm * self.magnitude;
        let largest =
            (0..gradient.len()).max_by(|&a, &b| gradient[a].abs().total_cmp(&gradient[b].abs()));
        if largest.is_some_and(|j| is_noise(gradient[j], norms(&[j])[0])) {
            let all = norms(&Vec::from_iter(0..gradient.len()));
            gradient
                .iter_mut()
                .zip(all)
                .filter(|(g, norm)| is_noise(**g, *norm))
                .for_each(|(g, _)| *g = 0.0);
        }
        gradient
    }

    /// The rounding error of the objective.
    pub fn rounding(&self) -> f64 {
        ROUNDING * self.magnitude * (self.objective.abs().sqrt() + ROUNDING * self.magnitude)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Gap,
    /// With the largest normalised block of the null model's gradient.
    Kkt {
        null_gradient: f64,
        passed: Certificate,
    },
}

pub struct Certifier {
    pub tol: f64,
    pub test: Test,
    /// The loss at zero.
    pub null_loss: f64,
    /// One per column. The gap needs only those in the layout; a zero makes it stricter.
    pub norms: Vec<f64>,
    /// The step of a prox-gradient residual, for normalised columns.
    pub step: f64,
    /// See `BlockLoss::summary_error`. If it is not zero, evidence must cover every group.
    pub summary_error: f64,
}

/// Whether every penalised group knows its conjugate.
pub fn has_dual(penalty: &dyn BlockPenalty) -> bool {
    let mut zeros = Vec::new();
    penalty.groups().iter().enumerate().all(|(k, columns)| {
        zeros.resize(columns.len(), 0.0);
        let dual = penalty.block_conjugate(k, &zeros).and(penalty.block_dual_scale(k, &zeros));
        dual.is_some() || penalty.is_unpenalised(k)
    })
}

/// The loss at zero, unless zero fits to rounding already: then that is no scale to measure against.
pub fn null_scale(loss: f64, rounding_scale: f64) -> f64 {
    let terms = rounding_scale.powi(2);
    if loss <= ROUNDING.powi(2) * terms { terms } else { loss }
}

/// The larger, or NaN if either is.
fn worst(a: f64, b: f64) -> f64 {
    if a >= b || a.is_nan() { a } else { b }
}

fn ratio(error: f64, scale: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / scale }
}

impl Certifier {
    pub fn new(tol: f64, null_loss: f64, norms: Vec<f64>) -> Self {
        Self { tol, test: Test::Gap, null_loss, norms, step: 1.0, summary_error: 0.0 }
    }

    /// Switches to the KKT test, given the null model's gradient and the norms of all columns.
    pub fn use_kkt(&mut self, penalty: &dyn BlockPenalty, gradient: &[f64]) {
        let size = |columns: &[usize]| {
            norm_of(columns.iter().map(|&j| gradient[j] / self.block_norm(&[j])))
        };
        let blocks = penalty.groups().iter().chain(penalty.groups().ungrouped().chunks(1));
        let passed = if penalty.concavity() > 0.0 {
            Certificate::Stationary
        } else {
            Certificate::KktResidual
        };
        self.test = Test::Kkt { null_gradient: blocks.map(size).fold(0.0, worst), passed };
    }

    pub fn norms_of(&self, columns: &[usize]) -> Vec<f64> {
        columns.iter().map(|&j| self.norms[j]).collect()
    }

    /// Whether the `gradient` on `columns` is only the rounding error of terms of this `size`.
    pub fn is_flat(&self, columns: &[usize], gradient: &[f64], size: f64) -> bool {
        columns.iter().zip(gradient).all(|(&j, g)| g.abs() <= ROUNDING * self.norms[j] * size)
    }

    /// The largest norm among `columns`.
    pub fn block_norm(&self, columns: &[usize]) -> f64 {
        columns.iter().fold(MIN_CURVATURE.sqrt(), |largest, &j| largest.max(self.norms[j]))
    }

    /// The norm of a compact vector, for normalised columns.
    pub fn normalised_length(
        &self,
        layout: &Layout,
        entries: impl Iterator<Item = f64> + Clone,
    ) -> f64 {
        norm_of(layout.columns().iter().zip(entries).map(|(&j, x)| self.norms[j] * x))
    }

    pub fn assess(&self, penalty: &dyn BlockPenalty, at: Evidence<'_>) -> Assessment {
        let objective = at.loss + at.layout.penalty_at(penalty, at.beta);
        let magnitude = self
            .normalised_length(at.layout, at.beta.iter().copied())
            .hypot((2.0 * self.null_loss.abs()).sqrt().max(at.rounding_scale.unwrap_or(0.0)));
        let (error, relative_error, passed, is_at_floor) = match self.test {
            Test::Gap => {
                let gap = self.gap(penalty, at, objective, magnitude);
                let below = |share: f64| gap <= self.tol.min(share) * self.null_loss;
                // A gap this small is the square of a rounding error: there is nothing to gain.
                let passed = (gap <= self.tol * objective.abs()).then_some(Certificate::DualityGap);
                let passed =
                    passed.or(below(ROUNDING.powi(2)).then_some(Certificate::RoundingFloor));
                let is_at_floor = below(1e-12) && objective <= 1e-2 * self.null_loss;
                (gap, ratio(gap, objective.abs()), passed, is_at_floor)
            }
            Test::Kkt { null_gradient, passed } => {
                let violation = self.violation(penalty, at) + self.summary_blur(at).0;
                // The gradient is rounded too, unless the point is the null model and optimal.
                let is_exact = violation == 0.0 && is_zero(at.beta);
                // A long step means that the norms overstate the curvature.
                let noise = if is_exact { 0.0 } else { EPSILON * magnitude / self.step.max(1.0) };
                let residual = ratio(violation + noise, null_gradient);
                let passed = (residual <= self.tol).then_some(passed);
                let null_size = (2.0 * self.null_loss.abs()).sqrt();
                let terms = null_size.max(at.rounding_scale.unwrap_or(0.0));
                // A loss with a rounding scale is never negative, so a perfect fit is a minimiser.
                let is_perfect = at.rounding_scale.is_some()
                    && objective.abs()
                        <= (4.0 * noise).powi(2).min(self.tol.min(1e-12) * self.null_loss);
                let is_at_floor = (is_perfect || violation + noise <= self.tol.min(1e-12) * terms)
                    && null_gradient <= 1e-2 * null_size;
                // Where rounding alone rules the tolerance out, further steps could only wander.
                let is_done = is_at_floor
                    && (is_perfect || violation <= noise)
                    && noise > self.tol * null_gradient
                    && self.summary_error == 0.0;
                let passed = passed.or(is_done.then_some(Certificate::RoundingFloor));
                (residual, residual, passed, is_at_floor)
            }
        };
        let is_finite = objective.is_finite() && error.is_finite();
        Assessment {
            objective,
            error: if is_finite { error } else { f64::INFINITY },
            relative_error: if is_finite { relative_error } else { f64::INFINITY },
            certificate: passed.filter(|_| is_finite),
            is_at_floor: is_at_floor && objective.is_finite() && self.summary_error == 0.0,
            magnitude,
        }
    }

    pub fn report(&self, assessment: &Assessment, iterations: usize) -> Report {
        let Assessment { objective, error, certificate, .. } = *assessment;
        let (gap, kkt_residual) = match self.test {
            Test::Gap => (Some(error), None),
            Test::Kkt { .. } => (None, Some(error)),
        };
        Report { certificate, objective, gap, kkt_residual, iterations }
    }

    fn gap(
        &self,
        penalty: &dyn BlockPenalty,
        at: Evidence<'_>,
        objective: f64,
        magnitude: f64,
    ) -> f64 {
        let size = at.rounding_scale.unwrap_or(magnitude);
        let noise = |j: usize| self.norms[j] * size;
        let most = f64::from(self.is_flat(at.layout.free(), at.gradient, size));
        // The gap's own terms are rounded too, and so is the residual.
        let allowance =
            4.0 * EPSILON * objective.abs() + (4.0 * EPSILON * magnitude).powi(2) + at.free_excess;

        let mut dual: Vec<f64> = at.gradient.iter().map(|g| -g).collect();
        let (slack, blur) = self.summary_blur(at);
        for (v, &j) in dual.iter_mut().zip(at.layout.columns()).filter(|_| slack > 0.0) {
            *v += (slack * self.norms[j]).copysign(*v);
        }
        let plain = gap_at(penalty, at, &dual, most) + allowance + blur;
        if plain <= self.tol * objective || slack > 0.0 {
            return plain;
        }
        // Where a threshold is as small as its gradient's rounding error, that error alone would
        // shrink the whole dual point.
        for (v, &j) in dual.iter_mut().zip(at.layout.columns()) {
            let slack = 8.0 * EPSILON * noise(j);
            *v -= v.clamp(-slack.max(0.0), slack.max(0.0));
        }
        plain.min(gap_at(penalty, at, &dual, most) + allowance)
    }

    /// What errors in summaries can do to a normalised column's gradient, and directly to a gap.
    fn summary_blur(&self, at: Evidence<'_>) -> (f64, f64) {
        if self.summary_error == 0.0 {
            return (0.0, 0.0);
        }
        let terms = at.layout.columns().iter().zip(at.beta).map(|(&j, b)| self.norms[j] * b.abs());
        let size = (2.0 * self.null_loss).sqrt() + terms.sum::<f64>();
        (self.summary_error * size, 3.0 * self.summary_error * size * size)
    }

    /// Whether a start with this loss and penalty is so much worse than zero that its rounding errors
    /// would outlast the run.
    pub fn is_absurd(&self, loss: f64, penalty: f64) -> bool {
        let objective = loss + if penalty.is_finite() { penalty } else { 0.0 };
        !(objective <= 1e6 * self.null_loss.abs())
    }
}

/// The gap at the largest feasible multiple of `dual` up to `most`, as a sum of Fenchel–Young
/// gaps, so that no two objectives are subtracted.
fn gap_at(penalty: &dyn BlockPenalty, at: Evidence<'_>, dual: &[f64], most: f64) -> f64 {
    let scales = at.layout.members().map(|(k, span)| penalty.block_dual_scale(k, &dual[span]));
    let feasible = scales.fold(f64::INFINITY, |least, scale| least.min(scale.unwrap_or(0.0)));
    // On the boundary, rounding may put the scaled point just outside the conjugate's domain.
    let mut gaps = [4.0, 64.0, 4096.0].into_iter().map(|ulps| {
        let scale = most.min(feasible * (1.0 - ulps * EPSILON));
        let scaled: Vec<f64> = dual.iter().map(|v| scale * v).collect();
        let shares = at.layout.members().map(|(k, span)| {
            let (beta, v) = (&at.beta[span.clone()], &scaled[span]);
            let conjugate = penalty.block_conjugate(k, v).unwrap_or(f64::INFINITY);
            // Only rounding, or a wrong conjugate, can make a share negative.
            (penalty.block_value(k, beta) + conjugate - dot(v, beta)).abs()
        });
        shares.sum::<f64>() + (at.loss_gap)(scale).unwrap_or(f64::INFINITY).abs()
    });
    gaps.find(|gap| gap.is_finite()).unwrap_or(f64::INFINITY)
}
