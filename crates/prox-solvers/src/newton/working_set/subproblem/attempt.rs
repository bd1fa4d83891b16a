use prox_core::BlockPenalty;
use prox_core::vector::is_zero;

use super::history::{Goal, History, Iteration};
use super::state::Subproblem;
use super::step::Step;
use crate::driver::{Budget, Check, Engine, Meter};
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

struct Attempt<'s, 'a> {
    subproblem: &'s mut Subproblem<'a>,
    task: &'s Task<'s>,
    history: History,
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
        let Self { subproblem, task, history, last } = self;
        if let Some(last) = last {
            let needs_hessian = history.go_on(last, is_stuck);
            let size = subproblem.sweeper.inner.newton_size(&subproblem.model, task.penalty);
            subproblem.strategy.weigh_newton(last.n_sweeps(), size, is_stuck);
            subproblem.update_model(task.penalty, needs_hessian, last.reached.is_some())?;
        } else {
            subproblem.warm_start(task)?;
        }
        let sweeps = subproblem.minimise_model(task.penalty, history, meter);
        Ok(Ok(subproblem.begin_step(task.penalty, sweeps, history)))
    }

    fn try_step(&mut self, step: &mut Step, length: f64) -> Result<Trial> {
        self.subproblem.try_step(self.task.penalty, step, length)
    }

    fn expand(&mut self, step: Step, length: Option<f64>) -> Result<Check> {
        let Self { subproblem, task, history, last } = self;
        let iteration = last.insert(subproblem.end_step(task.penalty, step, length, history)?);
        subproblem.strategy.count_sweeps(iteration.n_sweeps());
        if iteration.has_diverged() {
            subproblem.shorten_block_steps(task.penalty);
        }
        if iteration.reached.is_none() {
            subproblem.strategy.raise_precision();
        }
        Ok(history.check(iteration))
    }
}

impl Subproblem<'_> {
    /// Solves from the expansion point, and leaves that at the result. Returns the iterations so far
    /// at this strength, and the reason if the tolerance was not met.
    pub fn solve(
        &mut self,
        task: &Task<'_>,
        budget: &mut Budget<'_>,
    ) -> Result<(usize, Option<Reason>)> {
        let (iterations, must_confirm) = match task.start {
            Start::Fresh { .. } => (0, false),
            Start::Retry { iterations, must_confirm } => (iterations, must_confirm),
        };
        let (null_loss, is_quadratic) =
            (self.oracle.certifier.null_loss, self.oracle.is_quadratic());
        let last_gain = self.strategy.tuning.last_gain;
        let goal = Goal { tol: task.tol, null_loss, last_gain, is_quadratic, must_confirm };
        let history = History::new(goal, self.assess(task.penalty), self.error_per_length);
        let (report, is_done) = (history.latest.report(0), self.is_null_and_exact(task, &history));
        let mut meter = budget.meter(task.lambda);
        meter.report.iterations = iterations;
        let mut attempt = Attempt { subproblem: self, task, history, last: None };
        let ended = solve(
            &mut attempt,
            Check { report, is_done, is_idle: false, ended: None },
            &mut meter,
        )?;
        self.error_per_length = attempt.history.error_per_length;
        Ok((meter.report.iterations, ended))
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
        let Self { model, working_set, oracle, strategy, sweeper, .. } = self;
        oracle.move_to(working_set, 1, beta)?;
        let mut gradient = Vec::new();
        for _ in 0..REFINEMENT_STEPS {
            oracle.gradients(working_set.columns(), &mut gradient)?;
            model.expand_at(beta, &gradient, oracle.value(0));
            let fits = strategy.has_room_for(sweeper.inner.newton_size(model, penalty));
            match fits.then(|| sweeper.inner.refinement(model, working_set, penalty)).flatten() {
                Some(step) => oracle.advance(working_set, &step, beta)?,
                None => break,
            }
        }
        Ok(())
    }

    fn is_null_and_exact(&self, task: &Task<'_>, history: &History) -> bool {
        matches!(task.start, Start::Fresh { .. })
            && history.is_met()
            && history.latest.relative_error <= EXACT_NULL_ERROR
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
                self.model.predict(
                    self.sweeper.inner.as_mut(),
                    task.penalty,
                    before,
                    *stride,
                    is_stale,
                );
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
        let Self { model, working_set, strategy, sweeper, curvature, .. } = self;
        let (done, engine) = (meter.report.iterations, strategy.engine());
        let mut tolerance = history.inner_tolerance(strategy.precision(), strategy.max_sweeps());
        let mut may_go_on = || meter.iterate(Some(engine));
        if strategy.is_newton_due() {
            let curvature = (engine != Engine::Gram).then_some(&*curvature);
            let task = NewtonTask {
                penalty,
                set: working_set,
                curvature,
                sweeps: done,
                may_go_on: &mut may_go_on,
            };
            strategy.count_newton(sweeper.inner.descend(model, task)?);
            // The model is no more accurate for the sweeps than for the length of these steps.
            let accuracy = tolerance.reduction.powi(2) * model.squared_distance().sqrt();
            tolerance.length = tolerance.length.max(accuracy);
        }
        let sweeps = sweeper.run(model, penalty, tolerance, may_go_on)?;
        Ok(Sweeps { count: meter.report.iterations - done, ..sweeps })
    }
}
