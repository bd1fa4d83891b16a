use prox_iterates::WorkingSet;

use super::rounding::{ROUNDING, TYPICAL_ROUNDING, is_noise};
use crate::results::{Certificate, Report};

/// Stands in for the curvature of a block of zero columns, whose step is then all prox.
pub const MIN_CURVATURE: f64 = 1e-200;

/// A point and what the loss says of it, as compact vectors.
///
/// Groups outside the working set must be zero, and optimal there.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub working_set: &'a WorkingSet,
    pub beta: &'a [f64],
    pub gradient: &'a [f64],
    pub loss: f64,
    /// The loss's part of the gap at a dual scale.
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
    pub is_gap: bool,
    /// What is compared with `tol`. Never NaN.
    pub relative_error: f64,
    pub certificate: Option<Certificate>,
    /// Whether the point may be accepted if no more progress can be made.
    pub is_at_floor: bool,
    /// The size of the terms that the residual is a sum of.
    pub magnitude: f64,
}

impl Assessment {
    /// Of a point that has yet to be measured.
    pub fn unknown() -> Self {
        let [objective, error, relative_error, magnitude] = [f64::INFINITY; 4];
        let (is_gap, certificate, is_at_floor) = (true, None, false);
        Self { objective, error, is_gap, relative_error, certificate, is_at_floor, magnitude }
    }

    /// Of a point that passes if its `gap` is at most `tol` times `scale`.
    pub(super) fn by_gap(objective: f64, gap: f64, scale: f64, tol: f64, magnitude: f64) -> Self {
        let error = if gap.is_finite() { gap } else { f64::INFINITY };
        let is_passed = error <= tol * scale && error.is_finite() && objective.is_finite();
        let certificate = is_passed.then_some(Certificate::DualityGap);
        let relative_error = error / scale.max(f64::MIN_POSITIVE);
        Self { objective, error, relative_error, certificate, magnitude, ..Self::unknown() }
    }

    pub fn report(&self, iterations: usize) -> Report {
        let Self { objective, error, is_gap, certificate, .. } = *self;
        let (gap, kkt_residual) = (is_gap.then_some(error), (!is_gap).then_some(error));
        Report { certificate, objective, gap, kkt_residual, residuals: None, iterations }
    }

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
        let largest =
            (0..gradient.len()).max_by(|&a, &b| gradient[a].abs().total_cmp(&gradient[b].abs()));
        if largest.is_some_and(|j| is_noise(gradient[j], norms(&[j])[0], self.magnitude)) {
            let all = norms(&Vec::from_iter(0..gradient.len()));
            for (g, norm) in gradient.iter_mut().zip(all) {
                *g = if is_noise(*g, norm, self.magnitude) { 0.0 } else { *g };
            }
        }
        gradient
    }

    /// The rounding error of the objective.
    pub fn rounding(&self) -> f64 {
        let root = self.objective.abs().sqrt();
        ROUNDING * self.magnitude.max(root) * (root + ROUNDING * self.magnitude)
    }
}

/// What a point's errors are measured against.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// Without its sign.
    pub objective: f64,
    /// What `tol` is relative to: the same, unless most of that is a constant.
    pub scale: f64,
    pub null_loss: f64,
    /// As in [`Assessment`].
    pub magnitude: f64,
    /// The norm of the penalised coefficients, for normalised columns.
    pub penalised: f64,
}

impl Sizes {
    /// The loss of a residual that is only the rounding of its own terms.
    pub fn perfect(self) -> f64 {
        (TYPICAL_ROUNDING * self.magnitude).powi(2)
    }
}
