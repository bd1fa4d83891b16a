use prox_core::BlockPenalty;
use prox_core::vector::norm_of;
use prox_iterates::WorkingSet;

use super::assessment::{Evidence, MIN_CURVATURE, Sizes};
use super::rounding::{ROUNDING, floor_tol, is_noise, summary_gap};

/// A start this many times worse than zero has rounding errors that would outlast the run.
const MAX_START_RATIO: f64 = 1e6;

#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Gap,
    /// With the largest normalised block of the null model's gradient.
    Kkt {
        null_gradient: f64,
        is_convex: bool,
    },
}

pub struct Certifier {
    pub tol: f64,
    pub test: Test,
    /// The loss at zero.
    pub null_loss: f64,
    /// One per column. The gap needs only those in the working set; a zero makes it stricter.
    pub norms: Vec<f64>,
    /// The step of a prox-gradient residual, for normalised columns.
    pub step: f64,
    /// See `BlockLoss::summary_error`. If it is not zero, evidence must cover every group.
    pub summary_error: f64,
    /// The loss and the penalty at the feasible point nearest to zero, if their constants are to be left out.
    pub origin: Option<[f64; 2]>,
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
pub fn worst(a: f64, b: f64) -> f64 {
    if a >= b || a.is_nan() { a } else { b }
}

pub fn ratio(error: f64, scale: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / scale }
}

impl Certifier {
    pub fn new(tol: f64, null_loss: f64, norms: Vec<f64>) -> Self {
        Self { tol, test: Test::Gap, null_loss, norms, step: 1.0, summary_error: 0.0, origin: None }
    }

    /// Switches to the KKT test, given the null model's gradient and the norms of all columns.
    pub fn use_kkt(&mut self, penalty: &dyn BlockPenalty, gradient: &[f64]) {
        let size = |columns: &[usize]| {
            norm_of(columns.iter().map(|&j| gradient[j] / self.block_norm(&[j])))
        };
        let is_convex = !(penalty.concavity() > 0.0);
        let blocks = penalty.groups().iter().chain(penalty.groups().ungrouped().chunks(1));
        self.test = Test::Kkt { null_gradient: blocks.map(size).fold(0.0, worst), is_convex };
    }

    pub fn norms_of(&self, columns: &[usize]) -> Vec<f64> {
        columns.iter().map(|&j| self.norms[j]).collect()
    }

    /// Whether the `gradient` on `columns` is only the rounding error of terms of this `size`.
    pub fn is_flat(&self, columns: &[usize], gradient: &[f64], size: f64) -> bool {
        columns.iter().zip(gradient).all(|(&j, &g)| is_noise(g, self.norms[j], size))
    }

    /// The largest norm among `columns`.
    pub fn block_norm(&self, columns: &[usize]) -> f64 {
        columns.iter().fold(MIN_CURVATURE.sqrt(), |largest, &j| largest.max(self.norms[j]))
    }

    /// The norm of a compact vector, for normalised columns.
    pub fn normalised_length(
        &self,
        working_set: &WorkingSet,
        entries: impl Iterator<Item = f64> + Clone,
    ) -> f64 {
        norm_of(working_set.columns().iter().zip(entries).map(|(&j, x)| self.norms[j] * x))
    }

    /// An error that is negligible however small the objective. It is measured against what the
    /// penalised columns explain, since a large mean of `y` makes the loss at zero any size.
    pub fn floor(&self, sizes: Sizes) -> f64 {
        floor_tol(self.tol) * sizes.penalised.powi(2).min(sizes.null_loss.abs())
    }

    /// What errors in summaries can do to a normalised column's gradient, and directly to a gap.
    pub fn summary_bounds(&self, at: Evidence<'_>) -> (f64, f64) {
        if self.summary_error == 0.0 {
            return (0.0, 0.0);
        }
        let terms =
            at.working_set.columns().iter().zip(at.beta).map(|(&j, b)| self.norms[j] * b.abs());
        let size = (2.0 * self.null_loss).sqrt() + terms.sum::<f64>();
        (self.summary_error * size, summary_gap(self.summary_error, size))
    }

    /// Whether a start with this loss and penalty is to be ignored.
    pub fn is_absurd(&self, loss: f64, penalty: f64) -> bool {
        let objective = loss + if penalty.is_finite() { penalty } else { 0.0 };
        !(objective <= MAX_START_RATIO * self.null_loss.abs())
    }
}
