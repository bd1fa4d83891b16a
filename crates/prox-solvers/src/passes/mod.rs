//! Proximal Newton for a loss whose every evaluation is a pass over rows that are kept elsewhere.
//!
//! A pass gives the exact value, gradient and Hessian. `model` minimises that expansion with the block
//! solver, which needs no rows. Two such steps and one by `free` usually prove a strength.

mod free;
mod model;

use prox_core::BlockPenalty;
use prox_losses::{Detail, Expansion, SummedLoss};

use crate::certificate::{Assessment, Certifier, Evidence, has_dual, null_scale};
use crate::layout::Layout;
use crate::method::{Fit, Method, Run, Stage};
use crate::monitor::Monitor;
use crate::stall::Stall;
use crate::{Reason, SolveError, SparseVector};

/// Steps without progress before a tolerance counts as out of reach.
const PATIENCE: usize = 5;
/// The most Newton steps at one strength.
const MAX_STEPS: usize = 1000;
/// The share of the predicted decrease that a step must achieve.
const SUFFICIENT: f64 = 0.01;
/// A step that fails is tried again with this many times the Hessian, at most so often.
const DAMPING: f64 = 4.0;
const MAX_TRIES: usize = 30;

pub struct InPasses<'a>(pub &'a dyn SummedLoss);

struct Walk<'a> {
    loss: &'a dyn SummedLoss,
    layout: Layout,
    certifier: Certifier,
    /// In column order.
    beta: Vec<f64>,
    /// At `beta`, except that its Hessian may be that of a point close by.
    at: Expansion,
    damping: f64,
    /// What the unpenalised columns could still gain, if they have been minimised since the last step.
    free_excess: Option<f64>,
}

impl Method for InPasses<'_> {
    fn n_features(&self) -> usize {
        self.0.n_features()
    }

    fn run(
        &self,
        stages: &[Stage<'_>],
        start: SparseVector,
        monitor: &mut Monitor<'_, '_>,
    ) -> Result<Run, SolveError> {
        let mut walk = Walk::new(self.0, stages[0].penalty, &start, monitor.settings.tol)?;
        let (mut fits, mut interruption) = (Vec::new(), None);
        for &stage in stages {
            let fit = walk.solve(stage, monitor)?;
            monitor.finished += 1;
            interruption = fit.failure.filter(|reason| reason.ends_the_run());
            let is_last = interruption.is_some() || stage.is_last(monitor.settings, &fit.point);
            fits.push(fit);
            if is_last {
                break;
            }
        }
        let last = walk.assess(stages[fits.len() - 1].penalty, false);
        let gradient = last.denoised(walk.at.gradient, |columns| walk.certifier.norms_of(columns));
        Ok(Run { fits, gradient, interruption })
    }
}

impl<'a> Walk<'a> {
    fn new(
        loss: &'a dyn SummedLoss,
        penalty: &dyn BlockPenalty,
        start: &SparseVector,
        tol: f64,
    ) -> Result<Self, SolveError> {
        let beta = vec![0.0; loss.n_features()];
        let at = expand(loss, &beta, Detail::Norms)?;
        let norms = at.squared_norms.iter().map(|square| square.sqrt()).collect();
        let certifier = Certifier::new(tol, null_scale(at.value, at.rounding_scale), norms);
        let layout = Layout::all_columns(penalty);
        let mut walk = Self { loss, layout, certifier, beta, at, damping: 1.0, free_excess: None };
        // This also finds out whether the unpenalised columns have a minimiser at all.
        walk.minimise_free()?;
        if !has_dual(penalty) {
            walk.certifier.use_kkt(penalty, &walk.at.gradient);
        }
        if !start.indices().is_empty() {
            let beta = start.to_vec();
            let there = walk.probe(&beta)?;
            if !walk.certifier.is_absurd(there.value, walk.penalty_at(penalty, &beta)) {
                walk.move_to(beta, there);
            }
        }
        Ok(walk)
    }

    fn solve(&mut self, stage: Stage<'_>, monitor: &Monitor<'_, '_>) -> Result<Fit, SolveError> {
        let (penalty, mut stall) = (stage.penalty, Stall::new(PATIENCE));
        let (mut iterations, mut was_met, mut is_idle) = (0, false, false);
        let ended = loop {
            let estimate = self.assess(penalty, true);
            // One more step doubles the digits, so a point that only just passes gets it.
            let is_met = estimate.certificate.is_some();
            if is_met && (was_met || estimate.relative_error <= 0.01 * self.certifier.tol) {
                self.minimise_free()?;
                if self.assess(penalty, false).certificate.is_some() {
                    break None;
                }
                is_idle = true;
            }
            was_met = is_met;
            let mut report = self.certifier.report(&estimate, iterations);
            if stall.record(estimate.error, is_idle) {
                self.minimise_free()?;
                break Some(Reason::Stalled);
            } else if iterations == MAX_STEPS {
                break Some(Reason::IterationLimit);
            } else if let Err(reason) = monitor.iterate(stage.lambda, &mut report) {
                break Some(reason);
            }
            iterations = report.iterations;
            is_idle = !self.descend(penalty, &estimate)?;
        };
        let assessment = self.assess(penalty, false);
        let report = self.certifier.report(&assessment, iterations);
        Ok(Fit::new(SparseVector::from_dense(&self.beta), report, &assessment, ended))
    }

    /// Takes a proximal Newton step, and returns whether it gained more than rounding.
    ///
    /// A step is shortened through its model and not along a line, which suits concave penalties too.
    fn descend(
        &mut self,
        penalty: &dyn BlockPenalty,
        before: &Assessment,
    ) -> Result<bool, SolveError> {
        for _ in 0..MAX_TRIES {
            let beta = model::minimise(&self.at, &self.beta, self.damping, penalty)?;
            let moves = beta.iter().zip(&self.beta).map(|(new, old)| new - old);
            let slope: f64 = moves.zip(&self.at.gradient).map(|(moved, g)| moved * g).sum();
            let (there, price) = (self.probe(&beta)?, self.penalty_at(penalty, &beta));
            let promised = (self.at.value + slope + price - before.objective).min(0.0);
            let objective = there.value + price;
            // From outside the penalty's domain this is NaN, and any step into it is a gain.
            let ceiling = before.objective + before.rounding() + SUFFICIENT * promised;
            if objective.is_finite() && !(objective > ceiling) {
                self.move_to(beta, there);
                self.damping = (self.damping / DAMPING).max(1.0);
                return Ok(!(objective >= before.objective - before.rounding()));
            }
            self.damping *= DAMPING;
        }
        self.damping = 1.0;
        Ok(false)
    }

    /// The norm of a vector in column order, for normalised columns.
    fn length(&self, entry: impl Fn(usize) -> f64) -> f64 {
        let entries = self.layout.columns().iter().map(|&j| entry(j));
        self.certifier.normalised_length(&self.layout, entries)
    }

    /// One pass, which spares the Hessian where that cannot have changed.
    fn probe(&self, beta: &[f64]) -> Result<Expansion, SolveError> {
        let is_close = self.length(|j| beta[j] - self.beta[j]).powi(2) <= 1e-10 * self.at.value;
        let is_close = is_close && self.at.value <= self.certifier.null_loss;
        expand(self.loss, beta, if is_close { Detail::Gradient } else { Detail::Hessian })
    }

    fn move_to(&mut self, beta: Vec<f64>, mut there: Expansion) {
        if there.hessian.is_empty() {
            there.hessian = std::mem::take(&mut self.at.hessian);
        }
        (self.beta, self.at, self.free_excess) = (beta, there, None);
    }

    fn penalty_at(&self, penalty: &dyn BlockPenalty, beta: &[f64]) -> f64 {
        self.layout.penalty_at(penalty, &self.layout.gather(beta))
    }

    /// Predictors are computed afresh in each pass, so the terms that they sum count too.
    fn rounding_scale(&self) -> f64 {
        self.at.rounding_scale.hypot(self.length(|j| self.beta[j]))
    }

    /// The certificate, or an estimate of it once the unpenalised columns are minimised.
    fn assess(&self, penalty: &dyn BlockPenalty, is_estimate: bool) -> Assessment {
        let mut gradient = self.layout.gather(&self.at.gradient);
        if is_estimate {
            gradient[..self.layout.n_free()].fill(0.0);
        }
        let evidence = Evidence {
            layout: &self.layout,
            beta: &self.layout.gather(&self.beta),
            gradient: &gradient,
            loss: self.at.value,
            loss_gap: &|scale| Some(self.at.gap_share(scale)),
            rounding_scale: Some(self.rounding_scale()),
            free_excess: self.free_excess.filter(|_| !is_estimate).unwrap_or(0.0),
        };
        self.certifier.assess(penalty, evidence)
    }
}

/// An expansion that has the sizes which were asked for.
fn expand(loss: &dyn SummedLoss, beta: &[f64], detail: Detail) -> Result<Expansion, SolveError> {
    let (at, len) = (loss.expand(beta, detail)?, beta.len());
    let size = |level: Detail, size: usize| if detail >= level { size } else { 0 };
    let sizes = [
        ("the gradient", at.gradient.len(), len),
        ("the Hessian", at.hessian.len(), size(Detail::Hessian, len * len)),
        ("the list of norms", at.squared_norms.len(), size(Detail::Norms, len)),
    ];
    match sizes.into_iter().find(|(_, found, expected)| found != expected) {
        Some((argument, found, expected)) => Err(SolveError::Length { argument, expected, found }),
        None => Ok(at),
    }
}
