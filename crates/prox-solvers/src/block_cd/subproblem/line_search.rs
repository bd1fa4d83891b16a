//! Moves the expansion point towards the model's minimiser.

use prox_core::BlockPenalty;

use super::history::{History, Iteration};
use super::state::Subproblem;
use crate::block_cd::sweep::Sweeps;
use crate::certificate::Assessment;
use crate::results::{Reason, Result};
use crate::unpenalised::SUFFICIENT;

/// Past this many halvings a step is below the last digit.
const MAX_CUTS: usize = 60;
/// A model is at most a billion times too steep, and a longer step must gain more than rounding.
const MAX_DOUBLINGS: i32 = 30;
const GAIN: f64 = 8.0 * f64::EPSILON;

/// Where a step ends. The oracle stands there, unless the model has estimated the gradient and the loss.
struct Candidate {
    beta: Vec<f64>,
    is_full_step: bool,
    estimate: Option<(Vec<f64>, f64)>,
}

impl Subproblem<'_> {
    /// Steps to where the `sweeps` have led, or towards it, unless that is uphill.
    pub(super) fn line_search(
        &mut self,
        penalty: &dyn BlockPenalty,
        sweeps: Result<Sweeps, Reason>,
        history: &History,
    ) -> Result<Iteration> {
        let (length, predicted) = (self.model.squared_distance().sqrt(), self.model.loss());
        self.model.extend_secant();
        let (before, set) = (&history.latest, &self.working_set);
        let ceiling = before.objective + before.rounding() + self.error_bound;
        let distance = self.oracle.certifier.normalised_length(set, self.model.displacement());
        let error_bound =
            self.error_bound + self.strategy.precision() * distance * (before.magnitude + distance);
        let is_trusted =
            history.trusts_model(error_bound, predicted + set.penalty_at(penalty, self.beta()));

        let candidate = if self.oracle.is_quadratic() {
            Some(self.full_step(is_trusted, predicted)?)
        } else {
            self.search(penalty, ceiling, is_trusted, history.is_crawling())?
        };
        let is_full_step = candidate.as_ref().is_some_and(|at| at.is_full_step);
        let reached = match candidate {
            Some(Candidate { beta, estimate: Some((gradient, loss)), .. }) => {
                self.model.expand_at(&beta, &gradient, loss);
                self.error_bound = error_bound;
                Some(self.assess(penalty))
            }
            Some(Candidate { beta, .. }) => {
                self.expand_exactly(penalty, beta, ceiling, history.must_confirm())?
            }
            None => None,
        };
        if reached.is_none() {
            self.is_current = false;
            self.model.reset();
        }
        let is_full_step = is_full_step && reached.is_some();
        if !is_full_step {
            self.model.secant = None;
        }
        Ok(Iteration {
            sweeps,
            engine: self.strategy.engine(),
            length,
            reached,
            is_full_step,
            model_error: (self.model.expansion().1 - predicted).abs(),
            is_hessian_current: self.is_current,
            is_hessian_free: self.strategy.is_tiny(),
        })
    }

    /// A quadratic loss is its own model, at which the step has this `loss`.
    fn full_step(&mut self, is_trusted: bool, loss: f64) -> Result<Candidate> {
        let beta = self.beta().to_vec();
        if !is_trusted {
            self.oracle.probe(&self.working_set, 1, &beta)?;
        }
        let estimate = is_trusted.then(|| (self.model.gradient(), loss));
        Ok(Candidate { beta, is_full_step: true, estimate })
    }

    fn search(
        &mut self,
        penalty: &dyn BlockPenalty,
        ceiling: f64,
        is_trusted: bool,
        is_crawling: bool,
    ) -> Result<Option<Candidate>> {
        let is_trusted = is_trusted && !is_crawling && std::mem::take(&mut self.is_current);
        let earlier = if is_trusted { self.oracle.derivatives().to_vec() } else { Vec::new() };
        let found = self.backtrack(penalty, ceiling, is_trusted)?;
        if penalty.concavity() > 0.0 {
            self.oracle.adapt_damping(found.as_ref().is_some_and(|at| at.is_full_step));
        }
        let Some(mut at) = found else { return Ok(None) };
        if is_crawling && at.is_full_step {
            self.lengthen(penalty, &mut at)?;
        }
        if is_trusted && at.is_full_step && self.follow_hessian() {
            let weights = self.curvature.weights.as_deref().unwrap_or_default();
            let slopes = self.oracle.derivatives().iter().zip(earlier).map(|(now, old)| now - old);
            // A row whose curvature has all but vanished can make this overflow.
            let gradient = self.model.gradient_after(slopes, weights);
            let is_finite = gradient.iter().all(|g| g.is_finite());
            at.estimate = is_finite.then(|| (gradient, self.oracle.value(0)));
        }
        if is_trusted && at.estimate.is_none() {
            self.oracle.probe(&self.working_set, 1, &at.beta)?;
        }
        Ok(Some(at))
    }

    /// Halves the step until it passes Armijo's test against `ceiling`, the objective plus its rounding
    /// error. If the model `is_trusted`, the oracle moves by its `Xδ`, without a pass over `X`.
    fn backtrack(
        &mut self,
        penalty: &dyn BlockPenalty,
        ceiling: f64,
        is_trusted: bool,
    ) -> Result<Option<Candidate>> {
        let Self { model, working_set: set, oracle, .. } = self;
        let target = model.current.beta();
        let at = |length: f64| -> Vec<f64> {
            let moves = target.iter().zip(model.displacement());
            moves.map(|(end, moved)| end - (1.0 - length) * moved).collect()
        };
        let slope: f64 =
            model.displacement().zip(model.expansion().0).map(|(moved, g)| moved * g).sum();
        let predicted = slope + set.penalty_at(penalty, target) - set.penalty_at(penalty, &at(0.0));
        // From outside the penalty's domain, any step into it is a gain.
        let predicted = if predicted.is_finite() { predicted.min(0.0) } else { 0.0 };
        let (mut length, mut reached) = (1.0, 0.0);
        for _ in 0..MAX_CUTS {
            let beta = at(length);
            let change = model.current.change().iter().map(|z| (length - reached) * z);
            if !(is_trusted && oracle.displace(&change.collect::<Vec<_>>())) {
                oracle.probe(set, 1, &beta)?;
            }
            let objective = oracle.value(0) + set.penalty_at(penalty, &beta);
            if objective.is_finite() && !(objective > ceiling + SUFFICIENT * length * predicted) {
                return Ok(Some(Candidate { beta, is_full_step: length == 1.0, estimate: None }));
            }
            (reached, length) = (length, length / 2.0);
        }
        Ok(None)
    }

    /// Doubles the full step while the objective falls. A loss such as Huber's can be far flatter than its
    /// model, whose steps then crawl.
    fn lengthen(&mut self, penalty: &dyn BlockPenalty, at: &mut Candidate) -> Result<()> {
        let Self { model, working_set: set, oracle, .. } = self;
        let target = model.current.beta();
        let mut least = oracle.value(0) + set.penalty_at(penalty, target);
        for further in (1..=MAX_DOUBLINGS).map(|doublings| 2f64.powi(doublings) - 1.0) {
            let moves = target.iter().zip(model.displacement());
            let beta: Vec<f64> = moves
                .map(|(&end, moved)| if end == 0.0 { end } else { end + further * moved })
                .collect();
            oracle.probe(set, 1, &beta)?;
            let objective = oracle.value(0) + set.penalty_at(penalty, &beta);
            if !(objective < least * (1.0 - GAIN)) {
                break;
            }
            (at.beta, at.is_full_step, least) = (beta, false, objective);
        }
        oracle.probe(set, 1, &at.beta)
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
