//! The secant predictor of Allgower and Georg (1990), *Numerical continuation methods*: each strength
//! starts by repeating the last one's move.

use prox_core::BlockPenalty;
use prox_core::vector::{add_scaled, difference, is_zero};

use super::inner_solver::InnerSolver;
use super::model::{QuadraticModel, Secant};

/// The solution before the last one.
pub struct Before {
    pub beta: Vec<f64>,
    pub gradient: Option<Vec<f64>>,
    /// How many times to repeat the move from there to the last.
    pub stride: f64,
}

impl QuadraticModel<'_> {
    /// Starts a secant at the expansion point. First moves along the last one, which began `before`, if that is better.
    ///
    /// An old Hessian `is_stale`, and its change must be `Hδ`. The gradient is then corrected by the
    /// error that this Hessian made along the last secant, since it will make that error again.
    pub fn predict(
        &mut self,
        inner: &mut dyn InnerSolver,
        penalty: &dyn BlockPenalty,
        before: &Before,
        is_stale: bool,
    ) {
        let Secant { step, change, gradient } =
            self.secant.take().unwrap_or_else(|| self.secant_from(before));
        let stride = before.stride;
        self.start_secant();
        self.trial.copy_from(&self.current);
        let trial = self.trial.parts_mut();
        add_scaled(trial.beta, stride, &step);
        add_scaled(trial.change, stride, &change);
        if inner.try_trial(self, penalty)
            && let Some(then) = gradient.filter(|_| is_stale)
        {
            let ends = self.expansion.gradient.iter().zip(then).zip(change);
            let errors = ends.map(|((now, then), seen)| stride * (now - then - seen));
            self.tilt(&Vec::from_iter(errors));
        }
    }

    pub fn start_secant(&mut self) {
        let gradient = self.expansion.gradient.clone();
        let (step, change) = (vec![0.0; gradient.len()], vec![0.0; self.updates.change_len()]);
        self.secant = Some(Secant { step, change, gradient: Some(gradient) });
    }

    /// Adds the move `δ`.
    pub fn extend_secant(&mut self) {
        let Some(mut secant) = self.secant.take() else { return };
        secant.step.iter_mut().zip(self.displacement()).for_each(|(step, moved)| *step += moved);
        add_scaled(&mut secant.change, 1.0, self.current.change());
        self.secant = Some(secant);
    }

    fn secant_from(&mut self, Before { beta, gradient, .. }: &Before) -> Secant {
        let step = difference(self.current.beta(), beta);
        let mut change = vec![0.0; self.updates.change_len()];
        self.updates.hold(&change);
        for place in 0..self.slots.len() {
            self.expect(place + 1);
            let slot = &self.slots[place];
            if !is_zero(&step[slot.span.clone()]) {
                self.updates.add(slot, &step[slot.span.clone()], &mut change);
            }
        }
        self.updates.release(&mut change);
        Secant { step, change, gradient: gradient.clone() }
    }
}
