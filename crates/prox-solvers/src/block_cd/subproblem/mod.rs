//! Solves one strength on the working set, by the proximal Newton method of Lee, Sun and Saunders
//! (2014), *Proximal Newton-type methods for minimizing composite functions*. Here the Hessian may be
//! old or rounded. So least squares takes the same loop, which is then iterative refinement.

mod history;
mod line_search;
mod oracle;
mod state;
#[cfg(test)]
mod tests;

use prox_core::BlockPenalty;
use prox_core::vector::is_zero;

use super::sweep::{Before, Sweeps, newton};
use crate::driver::{Budget, Engine, Meter};
use crate::results::{Reason, Result};
use history::{Goal, History, Next};
pub use oracle::Oracle;
pub use state::Subproblem;

/// A null model this close to optimal is exact, as at `λ_max`. Sweeps could only add rounding errors to it.
const EXACT: f64 = 1e-12;
/// Iterative refinement gains several digits a step, or none.
const REFINEMENT_STEPS: usize = 4;

/// One attempt at one strength.
pub struct Task<'t> {
    pub penalty: &'t dyn BlockPenalty,
    pub lambda: Option<f64>,
    pub tol: f64,
    pub start: Start,
}

pub enum Start {
    /// From the last strength's solution: with the one before it, and how far to extend their secant.
    Fresh { secant: Option<(Before, f64)> },
    /// From a point that has failed the check of all groups, perhaps after the model had passed it.
    Retry { iterations: usize, must_confirm: bool },
}

impl Subproblem<'_> {
    /// Solves from the expansion point, and leaves that at the result. Returns the iterations so far
    /// at this strength, and the reason if the tolerance was not met.
    pub fn solve(
        &mut self,
        task: &Task<'_>,
        budget: &mut Budget<'_>,
    ) -> Result<(usize, Option<Reason>)> {
        let (penalty, (mut history, mut meter)) = (task.penalty, self.begin(task, budget));
        if self.is_null_and_exact(task, &history) {
            return Ok((0, None));
        }
        self.warm_start(task)?;
        let end = loop {
            let sweeps = self.minimise_model(penalty, &history, &mut meter);
            let iteration = self.line_search(penalty, sweeps, &history)?;
            self.strategy.count_sweeps(iteration.n_sweeps());
            if iteration.has_diverged() {
                self.shorten_block_steps(penalty);
            }
            if iteration.reached.is_none() {
                self.strategy.raise_precision();
            }
            match history.decide(&iteration) {
                Next::Stop(end) => break end,
                Next::Iterate { needs_hessian } => {
                    let n_smooth = newton::size(&self.model, penalty);
                    self.strategy.weigh_newton(iteration.n_sweeps(), n_smooth, history.is_stuck());
                    self.update_model(penalty, needs_hessian, iteration.reached.is_some())?;
                }
            }
        };
        self.error_per_length = history.error_per_length;
        Ok((meter.report.iterations, end))
    }

    /// Starts afresh, from an exact gradient and loss.
    pub fn restart_at(&mut self, beta: &[f64], gradient: &[f64], loss: f64) {
        self.model.secant = None;
        self.expand_at(beta, gradient, loss);
    }

    /// Iterative refinement: leaves the oracle at `beta` plus Newton steps too short for `beta`'s own digits.
    ///
    /// Where large coefficients cancel, the nearest floats to the minimiser have a poor gradient, and
    /// so a wide gap. A residual that is updated, not recomputed, gives a better dual point.
    pub fn refine(&mut self, penalty: &dyn BlockPenalty, beta: &mut [f64]) -> Result<()> {
        let Self { model, working_set, oracle, strategy, .. } = self;
        oracle.move_to(working_set, 1, beta)?;
        let mut gradient = Vec::new();
        for _ in 0..REFINEMENT_STEPS {
            oracle.gradients(working_set.columns(), &mut gradient)?;
            model.expand_at(beta, &gradient, oracle.value(0));
            let fits = strategy.has_room_for(newton::size(model, penalty));
            match fits.then(|| newton::full_step(model, working_set, penalty)).flatten() {
                Some(step) => oracle.advance(working_set, &step, beta)?,
                None => break,
            }
        }
        Ok(())
    }

    fn begin<'b, 's>(
        &self,
        task: &Task<'_>,
        budget: &'b mut Budget<'s>,
    ) -> (History, Meter<'b, 's>) {
        let (iterations, must_confirm) = match task.start {
            Start::Fresh { .. } => (0, false),
            Start::Retry { iterations, must_confirm } => (iterations, must_confirm),
        };
        let (null_loss, is_quadratic) =
            (self.oracle.certifier.null_loss, self.oracle.is_quadratic());
        let goal = Goal { tol: task.tol, null_loss, is_quadratic, must_confirm };
        let start = self.assess(task.penalty);
        let meter = Meter { budget, lambda: task.lambda, report: start.report(iterations) };
        (History::new(goal, start, self.error_per_length), meter)
    }

    fn is_null_and_exact(&self, task: &Task<'_>, history: &History) -> bool {
        matches!(task.start, Start::Fresh { .. })
            && history.is_met()
            && history.latest.relative_error <= EXACT
            && is_zero(&self.beta()[self.working_set.n_free()..])
    }

    /// Takes the Hessian at the start if that is cheap, and the secant predictor if that is better.
    fn warm_start(&mut self, task: &Task<'_>) -> Result<()> {
        let is_rounded = self.strategy.engine() == Engine::ResidualF32;
        if !self.oracle.is_quadratic() && !self.is_current && is_rounded {
            self.oracle.probe(&self.working_set, 1, self.model.current.beta())?;
            self.follow_hessian();
        }
        match &task.start {
            Start::Fresh { secant: Some((before, stride)) } => {
                let is_stale =
                    !self.oracle.is_quadratic() && self.strategy.engine() == Engine::Gram;
                self.model.predict(task.penalty, before, *stride, is_stale);
            }
            _ => self.model.start_secant(),
        }
        self.strategy.begin(matches!(task.start, Start::Retry { .. }));
        Ok(())
    }

    /// Newton steps on the active groups if they are due, and then sweeps.
    fn minimise_model(
        &mut self,
        penalty: &dyn BlockPenalty,
        history: &History,
        meter: &mut Meter<'_, '_>,
    ) -> Result<Sweeps, Reason> {
        let Self { model, working_set, strategy, sweeper, .. } = self;
        let (done, engine) = (meter.report.iterations, strategy.engine());
        meter.report = history.latest.report(done);
        let mut tolerance = history.inner_tolerance(strategy.precision(), strategy.max_sweeps());
        let mut may_go_on = || meter.iterate(Some(engine));
        if strategy.is_newton_due() {
            strategy.count_newton(newton::descend(
                model,
                working_set,
                penalty,
                done,
                &mut may_go_on,
            )?);
            // The model is no more accurate for the sweeps than for the way that these steps came.
            let accuracy = tolerance.share.powi(2) * model.squared_distance().sqrt();
            tolerance.length = tolerance.length.max(accuracy);
        }
        let sweeps = sweeper.run(model, penalty, tolerance, may_go_on)?;
        Ok(Sweeps { count: meter.report.iterations - done, ..sweeps })
    }
}
