use prox_core::vector::norm_of;

use crate::SolveError;
use crate::certificate::ROUNDING;

const MAX_STEPS: usize = 500;
/// Steps beyond this many are watched for an endless ray.
const ORDINARY_STEPS: usize = 8;
/// Steps that have left a seeming ray for a minimiser take more than this many to converge.
const LAST_STEPS: usize = 2;

/// Damped Newton steps that minimise one point's unpenalised columns to rounding.
///
/// The caller owns the point, so that several can share each pass over the data.
pub struct Refinement {
    null_loss: f64,
    /// The loss before the latest Newton step, and as much of that step as still stands.
    loss: f64,
    taken: Vec<f64>,
    /// The squared length of that step in the Hessian's norm: twice what it should gain.
    pub energy: f64,
    /// Twice what the last Newton step, taken or not, would gain: a bound on what is left.
    pub excess: f64,
    steps_left: usize,
    /// The Newton steps so far, and the latest that was on an endless ray.
    n_steps: usize,
    ray: Option<(usize, Vec<f64>)>,
}

impl Refinement {
    pub fn new(null_loss: f64) -> Self {
        Self {
            null_loss,
            loss: f64::INFINITY,
            taken: Vec::new(),
            energy: f64::INFINITY,
            excess: 0.0,
            steps_left: MAX_STEPS,
            n_steps: 0,
            ray: None,
        }
    }

    /// Writes the next step from a point with this `loss`, and returns whether there is one.
    /// `newton` writes a Newton step from there, and returns its energy.
    pub fn next(
        &mut self,
        loss: f64,
        step: &mut [f64],
        newton: impl FnOnce(&mut [f64]) -> f64,
    ) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        let is_visible =
            |energy: f64| energy > 1e-9 * self.loss.min(loss).abs().max(ROUNDING * self.null_loss);
        // Where the curvature has vanished, a step that promises nothing can still do harm. The margin
        // is wide, since the loss of ill-conditioned columns is noisy.
        let has_harmed = !(loss - self.loss <= 1e-4 * self.loss.abs().max(1e-6 * self.null_loss));
        let has_overshot = self.loss.is_finite()
            && (is_visible(self.energy) || has_harmed)
            && !(loss <= self.loss - 0.01 * self.energy);
        if self.steps_left > 0 && has_overshot {
            self.energy /= 2.0;
            self.taken.iter_mut().for_each(|taken| *taken /= 2.0);
            step.iter_mut().zip(&self.taken).for_each(|(step, taken)| *step = -taken);
            return true;
        } else if self.steps_left > 0 && loss.is_finite() {
            let energy = newton(step);
            self.excess = energy;
            let is_gaining = energy < 0.75 * self.energy || is_visible(energy);
            if is_gaining && energy > 2.0 * loss.abs() * f64::EPSILON.powi(2) {
                (self.loss, self.energy, self.n_steps) = (loss, energy, self.n_steps + 1);
                step.clone_into(&mut self.taken);
                return true;
            }
        }
        self.steps_left = 0;
        step.fill(0.0);
        false
    }

    /// Fails if `recedes` finds a step on an endless ray, and then there is next to nothing to gain
    /// or the steps end. The curvature may be lost to rounding well before the slope.
    pub fn check_bounded(
        &mut self,
        columns: &[usize],
        norms: &[f64],
        recedes: impl FnOnce(&[f64]) -> bool,
    ) -> Result<(), SolveError> {
        let is_flat = (1e-16..1e-13).contains(&(self.energy / self.null_loss));
        let has_ended = self.steps_left == 0;
        let is_suspect = !has_ended && (is_flat || self.n_steps > ORDINARY_STEPS);
        let is_endless = is_suspect && recedes(&self.taken);
        let length = |step: &[f64]| norm_of(columns.iter().zip(step).map(|(&j, s)| norms[j] * s));
        if is_endless {
            self.ray = Some((self.n_steps, self.taken.clone()));
        } else if let Some((found, ray)) = &mut self.ray
            && *found + 1 == self.n_steps
            && length(&self.taken) < 1e-3 * length(ray)
            && ray.iter().zip(&self.taken).any(|(ray, taken)| *ray != 0.0 && *taken == 0.0)
        {
            // This halt is no convergence: a column of the ray has lost its curvature.
            *found = self.n_steps;
        }
        match self.ray.take_if(|_| has_ended || (is_flat && is_endless)) {
            Some((found, ray)) if self.n_steps - found <= LAST_STEPS => {
                self.taken = ray;
                Err(self.no_minimiser(columns, norms))
            }
            _ => Ok(()),
        }
    }

    /// Names the `columns` that the latest step moves.
    pub fn no_minimiser(&self, columns: &[usize], norms: &[f64]) -> SolveError {
        let moves = columns.iter().zip(&self.taken).map(|(&j, step)| (j, (norms[j] * step).abs()));
        let length = norm_of(moves.clone().map(|moved| moved.1));
        let columns = moves.filter(|moved| moved.1 > 1e-3 * length).map(|moved| moved.0).collect();
        SolveError::NoMinimiser { columns }
    }
}
