//! Damped Newton steps at one strength, each in a pass of its own.

use std::rc::Rc;

use prox_core::BlockPenalty;
use prox_core::vector::{dot, is_zero};
use prox_iterates::WorkingSet;
use prox_losses::{Detail, SummedLoss};

use super::expanded::{Expanded, Termination};
use super::model;
use crate::certificate::{Assessment, Certifier, has_dual, null_scale};
use crate::driver::{Check, Meter};
use crate::newton::any_penalty::AnyPenalty;
use crate::newton::iteration::{Newton, Trial, solve};
use crate::results::{Reason, Report, Result};
use crate::unpenalised::{FreeLoss, PseudoInverse, minimise};

/// A move whose square is below this fraction of the loss leaves the Hessian as it is.
const MAX_NEGLIGIBLE_MOVE: f64 = 1e-10;
/// Along a direction of recession the curvature falls below this fraction of its typical size.
const MAX_RECEDING_CURVATURE: f64 = 1e-4;
/// After each step that is accepted, the damping falls by this factor.
const DAMPING_FALL: f64 = 4.0;

pub struct DistributedNewton<'a> {
    pub loss: &'a dyn SummedLoss,
    pub inner: AnyPenalty<'a>,
    pub termination: Termination,
    pub point: Expanded,
    /// Whether the point's Hessian comes from further away than a negligible move.
    is_stale: bool,
    /// The multiple of the Hessian that a model gets.
    damping: f64,
    /// What the unpenalised columns could still gain, if they have been minimised since the last step.
    free_excess: Option<f64>,
}

/// The work at one strength.
struct Attempt<'s, 'a> {
    newton: &'s mut DistributedNewton<'a>,
    penalty: &'s dyn BlockPenalty,
    /// Of the latest point, as if its unpenalised columns were minimised.
    estimate: Assessment,
}

impl Newton for Attempt<'_, '_> {
    /// The point that was tried last, and its objective.
    type Step = Option<(Expanded, f64)>;
    /// Newton's method converges fast or not at all.
    const PATIENCE: usize = 5;

    fn minimise_model(
        &mut self,
        meter: &mut Meter<'_, '_>,
        _: bool,
    ) -> Result<Result<Self::Step, Reason>> {
        Ok(meter.iterate(None).map(|()| None))
    }

    /// A step is shortened by damping its model and not along a line, which suits concave penalties too.
    fn try_step(&mut self, step: &mut Self::Step, length: f64) -> Result<Trial> {
        let DistributedNewton { inner, termination, point, damping, .. } = &*self.newton;
        let beta =
            model::minimise(*inner, point, &point.hessian, damping / length.powi(2), self.penalty)?;
        let there = self.newton.probe(beta)?;
        let trial = termination.trial(self.penalty, (point, &self.estimate), &there);
        *step = Some((there, trial.objective));
        Ok(trial)
    }

    fn expand(&mut self, step: Self::Step, length: Option<f64>) -> Result<Check> {
        let (before, mut is_idle) = (self.estimate, true);
        if let Some(((there, objective), length)) = step.zip(length) {
            self.newton.move_to(there);
            self.newton.damping = (self.newton.damping / length.powi(2) / DAMPING_FALL).max(1.0);
            is_idle = objective >= before.objective - before.rounding();
        } else {
            self.newton.damping = 1.0;
        }
        self.check(Some(before), is_idle)
    }
}

impl Attempt<'_, '_> {
    /// Certifies the point once its estimate, and the one `before`, say that it may pass.
    fn check(&mut self, before: Option<Assessment>, is_idle: bool) -> Result<Check> {
        self.estimate = self.newton.termination.assess(self.penalty, &self.newton.point, None);
        let mut report = Report { certificate: None, ..self.estimate.report(0) };
        let is_due = self.newton.termination.is_due(&self.estimate, before.as_ref());
        if is_due {
            self.newton.minimise_free()?;
            report.certificate = self.newton.certify(self.penalty).certificate;
        }
        Ok(Check::new(report, is_due || is_idle, None))
    }
}

impl<'a> DistributedNewton<'a> {
    pub fn new(
        loss: &'a dyn SummedLoss,
        inner: AnyPenalty<'a>,
        penalty: &dyn BlockPenalty,
        start: &[f64],
        tol: f64,
    ) -> Result<Self> {
        let zero = vec![0.0; loss.n_features()];
        let at = loss.expand(&zero, Detail::Norms)?;
        let norms = at.squared_norms.iter().map(|square| square.sqrt()).collect();
        let certifier = Certifier::new(tol, null_scale(at.value, at.rounding_scale), norms);
        let mut solver = Self {
            loss,
            inner,
            termination: Termination { working_set: WorkingSet::all_columns(penalty), certifier },
            point: Expanded::new(zero, at, Detail::Norms, &Rc::default())?,
            is_stale: false,
            damping: 1.0,
            free_excess: None,
        };
        // This also finds out whether the unpenalised columns have a minimiser at all.
        solver.minimise_free()?;
        if !has_dual(penalty) {
            solver.termination.certifier.use_kkt(penalty, &solver.point.at.gradient);
        }
        if !is_zero(start) {
            let there = solver.probe(start.to_vec())?;
            let of_penalty = solver.termination.penalty_at(penalty, &there.beta);
            if !solver.certifier().is_absurd(there.at.value, of_penalty) {
                solver.move_to(there);
            }
        }
        Ok(solver)
    }

    /// Solves one strength from the point, whose estimate `before` its latest step may be known.
    pub fn solve(
        &mut self,
        penalty: &dyn BlockPenalty,
        before: Option<Assessment>,
        meter: &mut Meter<'_, '_>,
    ) -> Result<(Assessment, Option<Reason>)> {
        let mut attempt = Attempt { newton: self, penalty, estimate: Assessment::unknown() };
        let start = attempt.check(before, false)?;
        let ended = solve(&mut attempt, start, meter)?;
        if ended == Some(Reason::Stalled) {
            self.minimise_free()?;
        }
        Ok((self.certify(penalty), ended))
    }

    /// Moves to a `point` that speculative steps have reached.
    pub fn take_over(&mut self, point: Expanded) {
        self.move_to(point);
        self.is_stale = true;
    }

    fn minimise_free(&mut self) -> Result<()> {
        let free = self.termination.working_set.free().to_vec();
        if self.free_excess.is_none() && !free.is_empty() {
            self.free_excess = Some(minimise(self, &free)?.0[0]);
        }
        Ok(())
    }

    /// One pass, which spares the Hessian where that cannot have changed.
    fn probe(&self, beta: Vec<f64>) -> Result<Expanded> {
        let Expanded { beta: here, at, hessian } = &self.point;
        let is_close = self.termination.length(|j| beta[j] - here[j]).powi(2)
            <= MAX_NEGLIGIBLE_MOVE * at.value;
        let is_close = is_close && at.value <= self.certifier().null_loss && !self.is_stale;
        let detail = if is_close { Detail::Gradient } else { Detail::Hessian };
        let there = self.loss.expand(&beta, detail)?;
        Expanded::new(beta, there, detail, hessian)
    }

    fn move_to(&mut self, point: Expanded) {
        (self.point, self.free_excess, self.is_stale) = (point, None, false);
    }

    fn certify(&self, penalty: &dyn BlockPenalty) -> Assessment {
        self.termination.assess(penalty, &self.point, self.free_excess.or(Some(0.0)))
    }
}

impl FreeLoss for DistributedNewton<'_> {
    fn certifier(&self) -> &Certifier {
        &self.termination.certifier
    }

    fn values(&self) -> &[f64] {
        std::slice::from_ref(&self.point.at.value)
    }

    fn gradients(&self, out: &mut [f64]) -> Result<()> {
        out.copy_from_slice(&self.termination.free_gradient(&self.point));
        Ok(())
    }

    fn factorise(&mut self, _: usize, _: bool) -> Rc<PseudoInverse> {
        Rc::new(self.termination.free_inverse(&self.point.hessian))
    }

    fn shift(&mut self, step: &[f64]) -> Result<()> {
        let there = self.probe(self.termination.shifted(&self.point.beta, step))?;
        self.move_to(there);
        Ok(())
    }

    fn recedes(&self, _: usize, step: &[f64]) -> Result<bool> {
        let block = self.termination.free_block(&self.point.hessian);
        let curvature: f64 =
            block.chunks(step.len()).zip(step).map(|(h, s)| s * dot(h, step)).sum();
        let whole = self.termination.shifted(&vec![0.0; self.point.beta.len()], step);
        Ok(curvature < MAX_RECEDING_CURVATURE * self.termination.free_square(step)
            && self.loss.recedes(&whole)?)
    }

    fn has_hessian_at_hand(&self) -> bool {
        true
    }

    fn is_worth_a_move(&self, _: usize, gradient: &[f64], step: &[f64]) -> bool {
        self.termination.is_worth_a_move(&self.point, gradient, step)
    }
}
