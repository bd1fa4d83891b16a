//! The tests that end a run. `docs/certificates.md` derives them.

mod gap;
mod kkt;

use prox_core::BlockPenalty;
use prox_core::vector::norm_of;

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

/// What a point's errors are measured against.
#[derive(Clone, Copy)]
struct Sizes {
    objective: f64,
    /// As in [`Assessment`].
    magnitude: f64,
    /// The norm of the penalised coefficients, for normalised columns.
    penalised: f64,
}

impl Sizes {
    /// The loss of a residual that is only the rounding of its own terms.
    fn perfect(self) -> f64 {
        (EPSILON * self.magnitude / 4.0).powi(2)
    }
}

/// What a test says. The fields are those of [`Assessment`].
struct Verdict {
    error: f64,
    relative_error: f64,
    certificate: Option<Certificate>,
    is_at_floor: bool,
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
        let entries = at.layout.columns().iter().zip(at.beta).skip(at.layout.n_free());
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
            error: if is_finite { error } else { f64::INFINITY },
            relative_error: if is_finite { relative_error } else { f64::INFINITY },
            certificate: certificate.filter(|_| is_finite),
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

    /// An error that is negligible however small the objective. It is measured against what the
    /// penalised columns explain, since a large mean of `y` makes the loss at zero any size.
    fn floor(&self, sizes: Sizes) -> f64 {
        self.tol.min(1e-12) * sizes.penalised.powi(2).min(self.null_loss.abs())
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
