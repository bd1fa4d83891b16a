use prox_core::vector::{gather, scatter};
use prox_core::{BlockPenalty, SmoothLoss};

use crate::results::Reason;

/// The step grows once the curvature met is this many times less than it assumes.
const MAX_CURVATURE_EXCESS: f64 = 8.0;
/// A change below this fraction of the loss has too few digits to measure curvature by.
const MIN_RELATIVE_CHANGE: f64 = 1e-10;

/// FISTA's state. Column `j` moves with the step `1 / (lipschitz · metric[j])`.
pub struct Iteration<'a> {
    pub loss: &'a dyn SmoothLoss,
    /// Constant within each group.
    metric: Vec<f64>,
    pub lipschitz: f64,
    pub beta: Vec<f64>,
    /// The length of the latest step, in the metric.
    pub step_length: f64,
    momentum: f64,
    /// The extrapolated point, and the gradient there.
    ahead: Vec<f64>,
    gradient: Vec<f64>,
    next: Vec<f64>,
    scratch: Vec<f64>,
    /// The most curvature met since [`Self::relax`], or `∞` if rounding has hidden some.
    seen_curvature: f64,
}

impl<'a> Iteration<'a> {
    pub fn new(loss: &'a dyn SmoothLoss, metric: Vec<f64>, beta: Vec<f64>) -> Self {
        let zeros = vec![0.0; beta.len()];
        Self {
            loss,
            metric,
            lipschitz: 1.0,
            ahead: beta.clone(),
            beta,
            step_length: f64::INFINITY,
            momentum: 1.0,
            gradient: zeros.clone(),
            next: zeros.clone(),
            scratch: zeros,
            seen_curvature: 0.0,
        }
    }

    pub fn restart(&mut self) {
        self.momentum = 1.0;
        self.ahead.copy_from_slice(&self.beta);
    }

    /// Moves to `beta`, and keeps the momentum.
    pub fn move_to(&mut self, beta: &[f64]) {
        for ((ahead, old), &new) in self.ahead.iter_mut().zip(&mut self.beta).zip(beta) {
            *ahead += new - std::mem::replace(old, new);
        }
    }

    /// Lengthens the step if it has lately been far shorter than the loss allows.
    pub fn relax(&mut self) {
        if self.seen_curvature > 0.0 && self.seen_curvature < self.lipschitz / MAX_CURVATURE_EXCESS
        {
            self.lipschitz /= 2.0;
        }
        self.seen_curvature = 0.0;
    }

    pub fn advance(&mut self, penalty: &dyn BlockPenalty) -> Result<(), Reason> {
        let mut value = self.loss.value_and_gradient(&self.ahead, &mut self.gradient);
        if !value.is_finite() {
            // The momentum may have left the loss's domain.
            self.restart();
            value = self.loss.value_and_gradient(&self.ahead, &mut self.gradient);
        }
        loop {
            if !(value.is_finite() && self.lipschitz.is_finite()) {
                return Err(Reason::NotFinite);
            }
            self.prox_step(penalty);
            if self.step_is_short_enough(value) {
                break;
            }
            self.lipschitz *= 2.0;
        }

        let uphill = self.sum(|j| {
            self.metric[j] * (self.ahead[j] - self.next[j]) * (self.next[j] - self.beta[j])
        });
        let before = if uphill > 0.0 { 1.0 } else { self.momentum };
        self.momentum = (1.0 + (1.0 + 4.0 * before * before).sqrt()) / 2.0;
        let extrapolation = (before - 1.0) / self.momentum;
        for ((ahead, next), beta) in self.ahead.iter_mut().zip(&self.next).zip(&self.beta) {
            *ahead = next + extrapolation * (next - beta);
        }
        std::mem::swap(&mut self.beta, &mut self.next);
        Ok(())
    }

    fn sum(&self, term: impl Fn(usize) -> f64) -> f64 {
        (0..self.beta.len()).map(term).sum()
    }

    fn prox_step(&mut self, penalty: &dyn BlockPenalty) {
        let step = |j: usize| 1.0 / (self.lipschitz * self.metric[j]);
        for (j, next) in self.next.iter_mut().enumerate() {
            *next = self.ahead[j] - step(j) * self.gradient[j];
        }
        for (k, columns) in penalty.groups().iter().enumerate() {
            if !penalty.is_unpenalised(k) {
                let block = gather(&self.next, columns, &mut self.scratch);
                penalty.block_prox(k, block, step(columns[0]));
                scatter(block, columns, &mut self.next);
            }
        }
    }

    /// Whether the loss at `next` lies below its quadratic bound from `ahead`.
    fn step_is_short_enough(&mut self, value: f64) -> bool {
        let moved = |j: usize| self.next[j] - self.ahead[j];
        let squared_length = self.sum(|j| self.metric[j] * moved(j) * moved(j));
        let bound = self.lipschitz * squared_length / 2.0;
        let excess =
            self.loss.value(&self.next) - value - self.sum(|j| self.gradient[j] * moved(j));
        self.step_length = (2.0 * bound).sqrt();
        let is_resolved = bound > MIN_RELATIVE_CHANGE * value.abs();
        let curvature = if is_resolved { 2.0 * excess / squared_length } else { f64::INFINITY };
        self.seen_curvature = self.seen_curvature.max(curvature);
        if !(excess.is_finite() && bound.is_finite()) {
            return false;
        } else if excess <= bound {
            return true;
        }
        // Near the minimum, values differ only by rounding. By convexity, the change in the
        // gradient bounds the same excess, and it keeps its digits.
        self.scratch.resize(self.beta.len(), 0.0);
        self.loss.gradient(&self.next, &mut self.scratch);
        self.sum(|j| (self.scratch[j] - self.gradient[j]) * moved(j)) <= bound
    }
}
