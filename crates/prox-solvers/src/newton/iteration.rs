//! The proximal Newton iteration of Lee, Sun and Saunders (2014), *Proximal Newton-type methods for minimizing
//! composite functions*, and its line search.

use crate::driver::{Check, Meter, iterate};
use crate::results::{Reason, Result};
use crate::unpenalised::ARMIJO_FRACTION;

/// Past this many halvings a step is below the last digit.
const MAX_HALVINGS: i32 = 60;

/// One strength's problem: an oracle that expands the loss, and an inner solver that minimises the expansion plus
/// the penalty.
pub trait Newton {
    /// A step that is under way.
    type Step;
    /// Idle iterations without progress before a tolerance counts as out of reach.
    const PATIENCE: usize;

    /// Has the inner solver find the step to the minimiser of the model, or says what has kept it from that.
    fn minimise_model(
        &mut self,
        meter: &mut Meter<'_, '_>,
        is_stuck: bool,
    ) -> Result<Result<Self::Step, Reason>>;

    /// Has the oracle evaluate the step, shortened to `length ≤ 1`.
    fn try_step(&mut self, step: &mut Self::Step, length: f64) -> Result<Trial>;

    /// Expands the loss at the `length` that was tried last, or stays if none was accepted. Checks that point.
    fn expand(&mut self, step: Self::Step, length: Option<f64>) -> Result<Check>;
}

/// The end of a trial step.
#[derive(Clone, Copy)]
pub struct Trial {
    pub objective: f64,
    /// The objective before the step, plus its error.
    pub ceiling: f64,
    /// The change that the loss's tangent and the penalty predict.
    pub predicted: f64,
}

impl Trial {
    /// For a quadratic loss. That is its own model, so the full step needs no test.
    pub const UNTESTED: Self = Self { objective: 0.0, ceiling: 0.0, predicted: 0.0 };

    /// Armijo's test.
    pub fn is_accepted(self) -> bool {
        // From outside the penalty's domain the bound is NaN, and any step into the domain is a gain.
        let bound = self.ceiling + ARMIJO_FRACTION * self.predicted.min(0.0);
        self.objective.is_finite() && !(self.objective > bound)
    }
}

/// Iterates from a `start` that has been checked. Returns the reason if the goal was not reached.
pub fn solve<N: Newton>(
    newton: &mut N,
    start: Check,
    meter: &mut Meter<'_, '_>,
) -> Result<Option<Reason>> {
    iterate(meter, N::PATIENCE, start, |meter, is_stuck| {
        let mut step = match newton.minimise_model(meter, is_stuck)? {
            Ok(step) => step,
            Err(reason) => return Ok(Check::new(meter.report, false, Some(reason))),
        };
        let length = line_search(newton, &mut step)?;
        newton.expand(step, length)
    })
}

/// Halves the step until it is accepted.
fn line_search<N: Newton>(newton: &mut N, step: &mut N::Step) -> Result<Option<f64>> {
    for halvings in 0..MAX_HALVINGS {
        let length = 0.5f64.powi(halvings);
        if newton.try_step(step, length)?.is_accepted() {
            return Ok(Some(length));
        }
    }
    Ok(None)
}
