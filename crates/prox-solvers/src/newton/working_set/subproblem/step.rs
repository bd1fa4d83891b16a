//! Moves the expansion point towards the model's minimiser, with as few passes over `X` as its errors allow.

use prox_core::BlockPenalty;

use super::history::{History, Iteration};
use super::state::Subproblem;
use crate::certificate::Assessment;
use crate::newton::iteration::Trial;
use crate::newton::working_set::sweep::Sweeps;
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

impl Subproblem<'_> {
    pub(super) fn begin_step(
        &mut self,
        penalty: &dyn BlockPenalty,
        sweeps: Result<Sweeps, Reason>,
        history: &History,
    ) -> Step {
        let (distance, model_loss) = (self.model.squared_distance().sqrt(), self.model.loss());
        self.model.extend_secant();
        let (before, set, model) = (&history.latest, &self.working_set, &self.model);
        let ceiling = before.objective + before.rounding() + self.error_bound;
        let moved = self.oracle.certifier.normalised_length(set, model.displacement());
        let error_bound =
            self.error_bound + self.strategy.precision() * moved * (before.magnitude + moved);
        let penalty_at_end = set.penalty_at(penalty, self.beta());

        let is_trusted = history.trusts_model(error_bound, model_loss + penalty_at_end);
        let evaluation = if is_trusted && self.oracle.is_quadratic() {
            Evaluation::ByModel
        } else if is_trusted && self.is_current && !history.is_crawling() {
            Evaluation::ByRows { derivatives: self.oracle.derivatives().to_vec(), length: 0.0 }
        } else {
            Evaluation::Exact
        };
        self.is_current = false;
        let mut predicted = 0.0;
        if !self.oracle.is_quadratic() {
            let slope: f64 =
                model.displacement().zip(model.expansion().0).map(|(moved, g)| moved * g).sum();
            predicted = slope + penalty_at_end - set.penalty_at(penalty, &self.along_step(0.0));
        }
        Step {
            sweeps,
            distance,
            model_loss,
            error_bound,
            ceiling,
            predicted,
            evaluation,
            beta: Vec::new(),
        }
    }

    fn along_step(&self, length: f64) -> Vec<f64> {
        let moves = self.beta().iter().zip(self.model.displacement());
        moves.map(|(end, moved)| end - (1.0 - length) * moved).collect()
    }

    pub(super) fn try_step(
        &mut self,
        penalty: &dyn BlockPenalty,
        step: &mut Step,
        length: f64,
    ) -> Result<Trial> {
        step.beta = self.along_step(length);
        let is_evaluated = match &mut step.evaluation {
            Evaluation::ByModel => true,
            Evaluation::ByRows { length: reached, .. } => {
                let further = length - std::mem::replace(reached, length);
                let change = self.model.current.change().iter().map(|z| further * z);
                self.oracle.displace(&Vec::from_iter(change))
            }
            Evaluation::Exact => false,
        };
        if !is_evaluated {
            self.oracle.probe(&self.working_set, 1, &step.beta)?;
        }
        if self.oracle.is_quadratic() {
            return Ok(Trial::UNTESTED);
        }
        let objective = self.oracle.value(0) + self.working_set.penalty_at(penalty, &step.beta);
        Ok(Trial { objective, ceiling: step.ceiling, predicted: length * step.predicted })
    }

    /// Expands at the `length` that the line search accepted, unless that is uphill after all.
    pub(super) fn end_step(
        &mut self,
        penalty: &dyn BlockPenalty,
        mut step: Step,
        length: Option<f64>,
        history: &History,
    ) -> Result<Iteration> {
        let mut is_full_step = length == Some(1.0);
        if !self.oracle.is_quadratic() {
            if penalty.concavity() > 0.0 {
                self.oracle.adapt_damping(is_full_step);
            }
            if is_full_step && history.is_crawling() {
                is_full_step = !self.lengthen(penalty, &mut step.beta)?;
            }
        }
        let estimate = if is_full_step { self.estimate(&step) } else { None };
        let reached = if let Some((gradient, loss)) = estimate {
            self.model.expand_at(&step.beta, &gradient, loss);
            self.error_bound = step.error_bound;
            Some(self.assess(penalty))
        } else if length.is_some() {
            if !matches!(step.evaluation, Evaluation::Exact) {
                self.oracle.probe(&self.working_set, 1, &step.beta)?;
            }
            self.expand_exactly(penalty, step.beta, step.ceiling, history.must_confirm())?
        } else {
            None
        };
        if reached.is_none() {
            self.model.reset();
            is_full_step = false;
        }
        if !is_full_step {
            self.model.secant = None;
        }
        Ok(Iteration {
            sweeps: step.sweeps,
            engine: self.strategy.engine(),
            length: step.distance,
            reached,
            is_full_step,
            model_error: (self.model.expansion().1 - step.model_loss).abs(),
            is_hessian_current: self.is_current,
            is_hessian_free: self.strategy.is_tiny(),
        })
    }

    /// The gradient and the loss at the end of the full step, if the model can give them.
    fn estimate(&mut self, step: &Step) -> Option<(Vec<f64>, f64)> {
        match &step.evaluation {
            Evaluation::ByModel => Some((self.model.gradient(), step.model_loss)),
            Evaluation::ByRows { derivatives, .. } if self.follow_hessian() => {
                let weights = self.curvature.weights.as_deref().unwrap_or_default();
                let slopes =
                    self.oracle.derivatives().iter().zip(derivatives).map(|(now, old)| now - old);
                let gradient = self.model.gradient_after(slopes, weights);
                // A row whose curvature has all but vanished can make this overflow.
                gradient.iter().all(|g| g.is_finite()).then(|| (gradient, self.oracle.value(0)))
            }
            _ => None,
        }
    }

    /// Doubles the full step while the objective falls, and returns whether `end` has moved. A loss such as Huber's
    /// can be far flatter than its model, whose steps then crawl.
    fn lengthen(&mut self, penalty: &dyn BlockPenalty, end: &mut Vec<f64>) -> Result<bool> {
        let Self { model, working_set: set, oracle, .. } = self;
        let target = model.current.beta();
        let (mut least, mut has_moved) = (oracle.value(0) + set.penalty_at(penalty, target), false);
        for further in (1..=MAX_DOUBLINGS).map(|doublings| 2f64.powi(doublings) - 1.0) {
            let moves = target.iter().zip(model.displacement());
            let beta: Vec<f64> = moves
                .map(|(&end, moved)| if end == 0.0 { end } else { end + further * moved })
                .collect();
            oracle.probe(set, 1, &beta)?;
            let objective = oracle.value(0) + set.penalty_at(penalty, &beta);
            if !(objective < least * (1.0 - MIN_GAIN)) {
                break;
            }
            (*end, has_moved, least) = (beta, true, objective);
        }
        oracle.probe(set, 1, end)?;
        Ok(has_moved)
    }

    /// Expands at `beta`, where the oracle stands, unless its objective is above `ceiling`.
    /// For a family, the true gap costs several evaluations, so it waits until it `must_confirm`.
    fn expand_exactly(
        &mut self,
        penalty: &dyn BlockPenalty,
        mut beta: Vec<f64>,
        ceiling: f64,
        must_confirm: bool,
    ) -> Result<Option<Assessment>> {
        let mut gradient = Vec::new();
        if !(must_confirm || self.oracle.is_quadratic()) {
            // The line search has already held the objective below the ceiling.
            self.oracle.gradients(self.working_set.columns(), &mut gradient)?;
            self.expand_at(&beta, &gradient, self.oracle.value(0));
            self.follow_hessian();
            return Ok(Some(self.assess(penalty)));
        }
        self.oracle.minimise_free(&self.working_set, &mut beta)?;
        self.oracle.gradients(self.working_set.columns(), &mut gradient)?;
        let assessment = self.oracle.assess(penalty, 0, &self.working_set, &beta, &gradient);
        if !(assessment.objective <= ceiling) {
            return Ok(None);
        }
        self.expand_at(&beta, &gradient, self.oracle.value(0));
        self.follow_hessian();
        Ok(Some(assessment))
    }
}
