mod step;

use prox_core::BlockPenalty;
use prox_core::vector::is_zero;

use self::step::Step;
use super::history::{Goal, History, Iteration};
use super::state::Subproblem;
use crate::driver::{Check, Engine, Meter};
use crate::newton::iteration::{Newton, Trial, solve};
use crate::newton::working_set::sweep::{Before, NewtonTask, Sweeps};
use crate::results::{Reason, Result};

pub const PATIENCE: usize = 5;
/// A null model this close to optimal is exact, as at `λ_max`. Sweeps could only add rounding errors to it.
const EXACT_NULL_ERROR: f64 = 1e-12;
/// Iterative refinement gains several digits a step, or none.
const REFINEMENT_STEPS: usize = 4;

/// One attempt at one strength.
pub struct Task<'t> {
    pub penalty: &'t dyn BlockPenalty,
    pub tol: f64,
    pub start: Start,
}

pub enum Start {
    /// From the last strength's solution, with the one before it.
    Fresh { before: Option<Before> },
    /// From a point that has failed the check of all groups, perhaps after the model had passed it.
    Retry { must_confirm: bool },
}

struct Attempt<'s, 'a> {
    subproblem: &'s mut Subproblem<'a>,
    penalty: &'s dyn BlockPenalty,
    history: History,
    start: Start,
    last: Option<Iteration>,
}

impl Newton for Attempt<'_, '_> {
    type Step = Step;
    const PATIENCE: usize = PATIENCE;

    /// Sweeps that a limit cuts short still give a step.
    fn minimise_model(
        &mut self,
        meter: &mut Meter<'_, '_>,
        is_stuck: bool,
    ) -> Result<Result<Step, Reason>> {
        let Self { subproblem, penalty, history, start, last } = self;
        if let Some(last) = last {
            let needs_hessian = history.go_on(last, is_stuck);
            let size = subproblem.sweeper.inner.newton_size(&subproblem.model, *penalty);
            subproblem.strategy.weigh_newton(last.n_sweeps(), size, is_stuck);
            subproblem.update_model(*penalty, needs_hessian, last.reached.is_some())?;
        } else {
            subproblem.warm_start(*penalty, start)?;
        }
        let sweeps = self.descend(meter);
        Ok(Ok(self.begin_step(sweeps)))
    }

    fn try_step(&mut self, step: &mut Step, length: f64) -> Result<Trial> {
        self.evaluate(step, length)
    }

    fn expand(&mut self, step: Step, length: Option<f64>) -> Result<Check> {
        let iteration = self.end_step(step, length)?;
        self.subproblem.strategy.count_sweeps(iteration.n_sweeps());
        if iteration.has_diverged() {
            self.subproblem.model.steps.shorten_steps();
            self.subproblem.prepare_blocks(self.penalty);
        }
        if iteration.reached.is_none() {
            self.subproblem.strategy.raise_precision();
        }
        Ok(self.history.check(self.last.insert(iteration)))
    }
}

impl Attempt<'_, '_> {
    /// Newton steps on the active groups if they are due, and then sweeps.
    fn descend(&mut self, meter: &mut Meter<'_, '_>) -> Result<Sweeps, Reason> {
        let Subproblem { model, strategy, sweeper, .. } = self.subproblem;
        let (done, engine) = (meter.report.iterations, strategy.engine());
        let mut tolerance =
            self.history.inner_tolerance(strategy.precision(), strategy.max_sweeps());
        let may_go_on = &mut || meter.iterate(Some(engine));
        if strategy.is_newton_due() {
            let task = NewtonTask { penalty: self.penalty, sweeps: done, may_go_on };
            strategy.count_newton(sweeper.inner.descend(model, task)?);
            // The model is no more accurate for the sweeps than for the length of these steps.
            let accuracy = tolerance.reduction.powi(2) * model.squared_distance().sqrt();
            tolerance.length = tolerance.length.max(accuracy);
        }
        let sweeps = sweeper.run(model, self.penalty, tolerance, may_go_on)?;
        Ok(Sweeps { count: meter.report.iterations - done, ..sweeps })
    }
}

impl Subproblem<'_> {
    /// Solves from the expansion point, and leaves that at the result. Returns the reason if the tolerance was not met.
    pub fn solve(&mut self, task: Task<'_>, meter: &mut Meter<'_, '_>) -> Result<Option<Reason>> {
        let Task { penalty, tol, start } = task;
        let goal = Goal {
            tol,
            null_loss: self.oracle.certifier.null_loss,
            last_gain: self.strategy.tuning.last_gain,
            is_quadratic: self.oracle.is_quadratic(),
            must_confirm: matches!(start, Start::Retry { must_confirm: true }),
        };
        let history = History::new(goal, self.assess(penalty), self.error_per_length);
        let is_done = matches!(start, Start::Fresh { .. })
            && history.is_met()
            && history.latest.relative_error <= EXACT_NULL_ERROR
            && is_zero(&self.model.current.beta()[self.model.set.n_free()..]);
        let check =
            Check { report: history.latest.report(0), is_done, is_idle: false, ended: None };
        let mut attempt = Attempt { subproblem: self, penalty, history, start, last: None };
        let ended = solve(&mut attempt, check, meter)?;
        self.error_per_length = attempt.history.error_per_length;
        Ok(ended)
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
        let Self { model, oracle, strategy, sweeper, .. } = self;
        oracle.move_to(&model.set, 1, beta)?;
        let mut gradient = Vec::new();
        for _ in 0..REFINEMENT_STEPS {
            oracle.gradients(model.set.columns(), &mut gradient)?;
            model.expand_at(beta, &gradient, oracle.value(0));
            let fits = strategy.has_room_for(sweeper.inner.newton_size(model, penalty));
            match fits.then(|| sweeper.inner.refinement(model, penalty)).flatten() {
                Some(step) => oracle.advance(&model.set, &step, beta)?,
                None => break,
            }
        }
        Ok(())
    }

    /// Takes the Hessian at the start if that is cheap, and the secant predictor if that is better.
    fn warm_start(&mut self, penalty: &dyn BlockPenalty, start: &Start) -> Result<()> {
        let (is_quadratic, engine) = (self.oracle.is_quadratic(), self.strategy.engine());
        if !is_quadratic && !self.is_current && engine == Engine::ResidualF32 {
            self.oracle.probe(&self.model.set, 1, self.model.current.beta())?;
            self.follow_hessian();
        }
        if let Start::Fresh { before: Some(before) } = start {
            let is_stale = !is_quadratic && engine == Engine::Gram;
            self.model.predict(self.sweeper.inner.as_mut(), penalty, before, is_stale);
        } else {
            self.model.start_secant();
        }
        self.strategy.begin(matches!(start, Start::Retry { .. }));
        Ok(())
    }
}
