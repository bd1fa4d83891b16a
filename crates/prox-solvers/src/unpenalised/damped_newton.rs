use prox_core::vector::norm_of;

use crate::certificate::ROUNDING;
use crate::results::{Result, SolveError};

/// Far out on an exponential loss, a step moves the predictor by only one.
const MAX_STEPS: usize = 500;
/// Steps beyond this many are watched for a direction of recession.
const ORDINARY_STEPS: usize = 8;
/// Steps that have left a seeming direction of recession for a minimiser take more than this many to converge.
const LAST_STEPS: usize = 2;
/// Armijo's constant: the fraction of its predicted decrease that a step must achieve.
pub const ARMIJO_FRACTION: f64 = 0.01;
/// A smaller ratio of the loss is hidden by the noise of ill-conditioned columns.
const MIN_VISIBLE_GAIN: f64 = 1e-9;
/// Where the curvature has vanished, a step that promises nothing can still do harm: this fraction of
/// the loss, or of `LEAST_LOSS` times the null loss. The margin is wide, for the same noise.
const MAX_HARMLESS_RISE: f64 = 1e-4;
const LEAST_LOSS: f64 = 1e-6;
/// Steps too small to see go on while each decrement is below this fraction of the last.
const CONTRACTION: f64 = 0.75;
/// Decrements, relative to the null loss, that gain nothing and yet are not rounding error.
const FLAT_DECREMENTS: std::ops::Range<f64> = 1e-16..1e-13;
/// A move below this fraction of a step's length counts as none.
const MIN_MOVE_FRACTION: f64 = 1e-3;

/// Damped Newton steps that minimise one point's unpenalised columns to rounding.
///
/// The caller owns the point, so that several can share each pass over the data.
#[derive(Default)]
pub struct DampedNewton {
    null_loss: f64,
    /// The loss before the latest Newton step, and as much of that step as still stands.
    loss: f64,
    taken: Vec<f64>,
    /// That step's squared Newton decrement: twice what it should gain.
    pub decrement: f64,
    /// Twice what the last Newton step, taken or not, would gain: a bound on what is left.
    pub excess: f64,
    steps_left: usize,
    /// The Newton steps so far, and the latest that was along a direction of recession.
    n_steps: usize,
    ray: Option<(usize, Vec<f64>)>,
}

impl DampedNewton {
    pub fn new(null_loss: f64) -> Self {
        let (loss, decrement) = (f64::INFINITY, f64::INFINITY);
        Self { null_loss, loss, decrement, steps_left: MAX_STEPS, ..Self::default() }
    }

    /// Writes the next step from a point with this `loss`, and returns whether there is one.
    /// `newton` writes a Newton step from there, and returns its squared decrement and whether it
    /// is worth taking.
    pub fn next(
        &mut self,
        loss: f64,
        step: &mut [f64],
        newton: impl FnOnce(&mut [f64]) -> (f64, bool),
    ) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        let is_visible = |decrement: f64| {
            decrement > MIN_VISIBLE_GAIN * self.loss.min(loss).abs().max(ROUNDING * self.null_loss)
        };
        let has_harmed = !(loss - self.loss
            <= MAX_HARMLESS_RISE * self.loss.abs().max(LEAST_LOSS * self.null_loss));
        let has_overshot = self.loss.is_finite()
            && (is_visible(self.decrement) || has_harmed)
            && !(loss <= self.loss - ARMIJO_FRACTION * self.decrement);
        if self.steps_left > 0 && has_overshot {
            self.decrement /= 2.0;
            self.taken.iter_mut().for_each(|taken| *taken /= 2.0);
            step.iter_mut().zip(&self.taken).for_each(|(step, taken)| *step = -taken);
            return true;
        } else if self.steps_left > 0 && loss.is_finite() {
            let (decrement, is_wanted) = newton(step);
            self.excess = decrement;
            let is_gaining = decrement < CONTRACTION * self.decrement || is_visible(decrement);
            if is_wanted && is_gaining && decrement > 2.0 * loss.abs() * f64::EPSILON.powi(2) {
                (self.loss, self.decrement, self.n_steps) = (loss, decrement, self.n_steps + 1);
                step.clone_into(&mut self.taken);
                return true;
            }
        }
        self.steps_left = 0;
        step.fill(0.0);
        false
    }

    /// Fails if `recedes` finds a step along a direction of recession, and then there is next to nothing to gain
    /// or the steps end. The curvature may be lost to rounding well before the slope.
    pub fn check_bounded(
        &mut self,
        columns: &[usize],
        norms: &[f64],
        recedes: impl FnOnce(&[f64]) -> Result<bool>,
    ) -> Result<()> {
        let is_flat = FLAT_DECREMENTS.contains(&(self.decrement / self.null_loss));
        let has_ended = self.steps_left == 0;
        let is_suspect = !has_ended && (is_flat || self.n_steps > ORDINARY_STEPS);
        let is_receding = is_suspect && recedes(&self.taken)?;
        let length = |step: &[f64]| norm_of(columns.iter().zip(step).map(|(&j, s)| norms[j] * s));
        if is_receding {
            self.ray = Some((self.n_steps, self.taken.clone()));
        } else if let Some((found, ray)) = &mut self.ray
            && *found + 1 == self.n_steps
            && length(&self.taken) < MIN_MOVE_FRACTION * length(ray)
            && ray.iter().zip(&self.taken).any(|(ray, taken)| *ray != 0.0 && *taken == 0.0)
        {
            // This halt is no convergence: a column of the ray has lost its curvature.
            *found = self.n_steps;
        }
        match self.ray.take_if(|_| has_ended || (is_flat && is_receding)) {
            Some((found, ray)) if self.n_steps - found <= LAST_STEPS => {
                let least = MIN_MOVE_FRACTION * length(&ray);
                let moving =
                    columns.iter().zip(ray).filter(|&(&j, step)| (norms[j] * step).abs() > least);
                Err(SolveError::NoMinimiser { columns: moving.map(|(&j, _)| j).collect() })
            }
            _ => Ok(()),
        }
    }
}
