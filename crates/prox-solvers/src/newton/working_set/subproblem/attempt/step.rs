//! Moves the expansion point towards the model's minimiser, with as few passes over `X` as its errors allow.

use super::Attempt;
use crate::certificate::Assessment;
use crate::newton::iteration::Trial;
use crate::newton::working_set::subproblem::history::Iteration;
use crate::newton::working_set::subproblem::state::Subproblem;
use crate::newton::working_set::sweep::{QuadraticModel, Sweeps};
use crate::results::{Reason, Result};

/// A model is at most a billion times too steep, and a longer step must gain more than rounding.
const MAX_DOUBLINGS: i32 = 30;
const MIN_GAIN: f64 = 8.0 * f64::EPSILON;

/// The step from the expansion point to the model's current point.
pub struct Step {
    sweeps: Result<Sweeps, Reason>,
    /// Its length in the Hessian's norm.
    distance: f64,
    /// The model's loss at its end, and the error of an objective that rests on the model's gradient there.
    model_loss: f64,
    error_bound: f64,
    /// As in a [`Trial`] of the full step.
    ceiling: f64,
    predicted: f64,
    evaluation: Evaluation,
    /// The point that was tried last.
    beta: Vec<f64>,
}

/// How the loss is evaluated along a step.
enum Evaluation {
    /// A quadratic loss is its own model.
    ByModel,
    /// The oracle's rows are moved by the model's `Xδ`. They had these `derivatives`, and have come this `length`.
    ByRows { derivatives: Vec<f64>, length: f64 },
    /// By a pass over the working set's columns.
    Exact,
}

impl Attempt<'_, '_> {
    pub(super) fn begin_step(&mut self, sweeps: Result<Sweeps, Reason>) -> Step {
        let Subproblem { model, oracle, strategy, error_bound, is_current, .. } = self.subproblem;
        let (distance, model_loss) = (model.squared_distance().sqrt(), model.loss());
        model.extend_secant();
        let before = &self.history.latest;
        let ceiling = before.objective + before.rounding() + *error_bound;
        let moved = oracle.certifier.normalised_length(&model.set, model.displacement());
        let error_bound = *error_bound + strategy.precision() * moved * (before.magnitude + moved);
        let penalty_at_end = model.set.penalty_at(self.penalty, model.current.beta());

        let is_trusted = self.history.trusts_model(error_bound, model_loss + penalty_at_end);
        let evaluation = if is_trusted && oracle.is_quadratic() {
            Evaluation::ByModel
        } else if is_trusted && *is_current && !self.history.is_crawling() {
            Evaluation::ByRows { derivatives: oracle.derivatives().to_vec(), length: 0.0 }
        } else {
            Evaluation::Exact
        };
        *is_current = false;
        let (beta, mut predicted) = (model.along_step(0.0), 0.0);
        if !oracle.is_quadratic() {
            let slope = model.along(&model.expansion.gradient);
            predicted = slope + penalty_at_end - model.set.penalty_at(self.penalty, &beta);
        }
        Step { sweeps, distance, model_loss, error_bound, ceiling, predicted, evaluation, beta }
    }

    pub(super) fn evaluate(&mut self, step: &mut Step, length: f64) -> Result<Trial> {
        let Subproblem { model, oracle, .. } = self.subproblem;
        step.beta = model.along_step(length);
        let is_evaluated = match &mut step.evaluation {
            Evaluation::ByModel => true,
            Evaluation::ByRows { length: reached, .. } => {
                let further = length - std::mem::replace(reached, length);
                oracle.displace(&Vec::from_iter(model.current.change().iter().map(|z| further * z)))
            }
            Evaluation::Exact => false,
        };
        if !is_evaluated {
            oracle.probe(&model.set, 1, &step.beta)?;
        }
        if oracle.is_quadratic() {
            return Ok(Trial::UNTESTED);
        }
        let objective = oracle.value(0) + model.set.penalty_at(self.penalty, &step.beta);
        Ok(Trial { objective, ceiling: step.ceiling, predicted: length * step.predicted })
    }

    /// Expands at the `length` that the line search accepted, unless that is uphill after all.
    pub(super) fn end_step(&mut self, mut step: Step, length: Option<f64>) -> Result<Iteration> {
        let mut is_full_step = length == Some(1.0);
        if !self.subproblem.oracle.is_quadratic() {
            if self.penalty.concavity() > 0.0 {
                self.subproblem.oracle.adapt_damping(is_full_step);
            }
            if is_full_step && self.history.is_crawling() {
                is_full_step = !self.lengthen(&mut step.beta)?;
            }
        }
        let mut reached = if is_full_step { self.expand_by_model(&step) } else { None };
        if reached.is_none() && length.is_some() {
            reached = self.expand_exactly(&mut step)?;
        }
        let Subproblem { model, strategy, is_current, .. } = self.subproblem;
        if reached.is_none() {
            model.reset();
            is_full_step = false;
        }
        if !is_full_step {
            model.secant = None;
        }
        Ok(Iteration {
            sweeps: step.sweeps,
            engine: strategy.engine(),
            length: step.distance,
            reached,
            is_full_step,
            model_error: (model.expansion.loss - step.model_loss).abs(),
            is_hessian_current: *is_current,
            is_hessian_free: strategy.is_tiny(),
        })
    }

    /// Expands at the end of the full step, if the model can give the gradient there.
    fn expand_by_model(&mut self, step: &Step) -> Option<Assessment> {
        let subproblem = &mut *self.subproblem;
        let (gradient, loss) = match &step.evaluation {
            Evaluation::ByModel => (subproblem.model.gradient(), step.model_loss),
            Evaluation::ByRows { derivatives, .. } if subproblem.follow_hessian() => {
                let rows = subproblem.oracle.derivatives().iter().zip(derivatives);
                let gradient = subproblem.model.gradient_after(rows.map(|(now, old)| now - old));
                // A row whose curvature has all but vanished can make this overflow.
                let is_finite = gradient.iter().all(|g| g.is_finite());
                (is_finite.then_some(gradient)?, subproblem.oracle.value(0))
            }
            _ => return None,
        };
        subproblem.model.expand_at(&step.beta, &gradient, loss);
        subproblem.error_bound = step.error_bound;
        Some(subproblem.assess(self.penalty))
    }

    /// Doubles the full step while the objective falls, and returns whether `end` has moved. A loss such as Huber's
    /// can be far flatter than its model, whose steps then crawl.
    fn lengthen(&mut self, end: &mut Vec<f64>) -> Result<bool> {
        let Subproblem { model, oracle, .. } = self.subproblem;
        let (set, target) = (&model.set, model.current.beta());
        let mut least = oracle.value(0) + set.penalty_at(self.penalty, target);
        let mut has_moved = false;
        for further in (1..=MAX_DOUBLINGS).map(|doublings| 2f64.powi(doublings) - 1.0) {
            let extend =
                |(&end, moved): (&f64, f64)| if end == 0.0 { end } else { end + further * moved };
            let beta = Vec::from_iter(target.iter().zip(model.displacement()).map(extend));
            oracle.probe(set, 1, &beta)?;
            let objective = oracle.value(0) + set.penalty_at(self.penalty, &beta);
            if !(objective < least * (1.0 - MIN_GAIN)) {
                break;
            }
            (*end, has_moved, least) = (beta, true, objective);
        }
        oracle.probe(set, 1, end)?;
        Ok(has_moved)
    }

    /// Expands at the point that was tried last, unless its objective is above the ceiling.
    /// For a family, the true gap costs several evaluations, so it waits until the history asks for it.
    fn expand_exactly(&mut self, step: &mut Step) -> Result<Option<Assessment>> {
        let Subproblem { model: QuadraticModel { set, .. }, oracle, .. } = self.subproblem;
        if !matches!(step.evaluation, Evaluation::Exact) {
            oracle.probe(set, 1, &step.beta)?;
        }
        let (confirms, mut gradient) =
            (self.history.must_confirm() || oracle.is_quadratic(), Vec::new());
        if confirms {
            oracle.minimise_free(set, &mut step.beta)?;
        }
        oracle.gradients(set.columns(), &mut gradient)?;
        let exact = confirms.then(|| oracle.assess(self.penalty, 0, set, &step.beta, &gradient));
        // Otherwise the line search has already held the objective below the ceiling.
        if exact.is_some_and(|exact| !(exact.objective <= step.ceiling)) {
            return Ok(None);
        }
        self.subproblem.expand_at(&step.beta, &gradient, self.subproblem.oracle.value(0));
        self.subproblem.follow_hessian();
        Ok(exact.or_else(|| Some(self.subproblem.assess(self.penalty))))
    }
}
