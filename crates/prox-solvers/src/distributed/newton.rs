//! Damped Newton steps at one strength, each in a pass of its own.

use std::rc::Rc;

use prox_core::BlockPenalty;
use prox_core::vector::{dot, is_zero};
use prox_iterates::{SparseVector, WorkingSet};
use prox_losses::{Detail, SummedLoss};

use super::model;
use super::point::{Judge, Point};
use crate::certificate::{Assessment, Certifier, has_dual, null_scale};
use crate::driver::Stepper;
use crate::results::{Reason, Result};
use crate::unpenalised::{FreeLoss, PseudoInverse, minimise};

/// A step that fails is tried again with this many times the Hessian, at most so often.
const DAMPING: f64 = 4.0;
const MAX_TRIES: usize = 30;
/// A move whose square is below this share of the loss leaves the Hessian as it is.
const CLOSE: f64 = 1e-10;
/// Along an endless ray the curvature falls below this share of its typical size.
const COLLAPSED: f64 = 1e-4;

pub struct ProximalNewton<'a> {
    pub loss: &'a dyn SummedLoss,
    pub judge: Judge,
    pub point: Point,
    /// Whether the point's Hessian comes from further away than `CLOSE`.
    is_stale: bool,
    damping: f64,
    /// What the unpenalised columns could still gain, if they have been minimised since the last step.
    free_excess: Option<f64>,
    /// This stage's latest estimate, and whether the step before it was idle.
    estimate: Option<Assessment>,
    is_idle: bool,
    /// Of the last stage's result.
    last: Option<Assessment>,
}

impl Stepper for ProximalNewton<'_> {
    const STEPS_PER_CHECK: usize = 1;
    /// Newton's method converges fast or not at all.
    const PATIENCE: usize = 5;

    fn step(&mut self, penalty: &dyn BlockPenalty) -> Result<Option<Reason>> {
        self.is_idle = !self.descend(penalty, &self.estimate.expect("a check comes first"))?;
        Ok(None)
    }

    fn check(&mut self, penalty: &dyn BlockPenalty) -> Result<(Assessment, bool)> {
        let estimate = self.judge.assess(penalty, &self.point, None);
        let is_due = self.judge.is_due(&estimate, self.estimate.replace(estimate).as_ref());
        if is_due {
            self.minimise_free()?;
        }
        let certificate = is_due.then(|| self.certify(penalty).certificate).flatten();
        Ok((Assessment { certificate, ..estimate }, is_due || self.is_idle))
    }

    fn finish(
        &mut self,
        penalty: &dyn BlockPenalty,
        ended: Option<Reason>,
    ) -> Result<(SparseVector, Assessment)> {
        if ended == Some(Reason::Stalled) {
            self.minimise_free()?;
        }
        let assessment = self.certify(penalty);
        (self.estimate, self.last) = (None, Some(assessment));
        Ok((SparseVector::from_dense(&self.point.beta), assessment))
    }

    fn gradient(&mut self) -> Vec<f64> {
        let (last, certifier) = (self.last.expect("a stage has been solved"), self.certifier());
        last.denoised(self.point.at.gradient.clone(), |columns| certifier.norms_of(columns))
    }
}

impl<'a> ProximalNewton<'a> {
    pub fn new(
        loss: &'a dyn SummedLoss,
        penalty: &dyn BlockPenalty,
        start: Vec<f64>,
        tol: f64,
    ) -> Result<Self> {
        let zero = vec![0.0; loss.n_features()];
        let at = loss.expand(&zero, Detail::Norms)?;
        let norms = at.squared_norms.iter().map(|square| square.sqrt()).collect();
        let certifier = Certifier::new(tol, null_scale(at.value, at.rounding_scale), norms);
        let mut solver = Self {
            loss,
            judge: Judge { working_set: WorkingSet::all_columns(penalty), certifier },
            point: Point::new(zero, at, Detail::Norms, &Rc::default())?,
            is_stale: false,
            damping: 1.0,
            free_excess: None,
            estimate: None,
            is_idle: false,
            last: None,
        };
        // This also finds out whether the unpenalised columns have a minimiser at all.
        solver.minimise_free()?;
        if !has_dual(penalty) {
            solver.judge.certifier.use_kkt(penalty, &solver.point.at.gradient);
        }
        if !is_zero(&start) {
            let there = solver.probe(start)?;
            let price = solver.judge.penalty_at(penalty, &there.beta);
            if !solver.certifier().is_absurd(there.at.value, price) {
                solver.move_to(there);
            }
        }
        Ok(solver)
    }

    /// Begins the next stage from a `point` that other steps have reached, after this `estimate`.
    pub fn take_over(&mut self, point: Point, estimate: Option<Assessment>) {
        self.move_to(point);
        (self.estimate, self.is_stale) = (estimate, true);
    }

    fn minimise_free(&mut self) -> Result<()> {
        let free = self.judge.working_set.free().to_vec();
        if self.free_excess.is_none() && !free.is_empty() {
            self.free_excess = Some(minimise(self, &free)?.0[0]);
        }
        Ok(())
    }

    /// Takes a proximal Newton step, and returns whether it gained more than rounding.
    ///
    /// A step is shortened through its model and not along a line, which suits concave penalties too.
    fn descend(&mut self, penalty: &dyn BlockPenalty, before: &Assessment) -> Result<bool> {
        for _ in 0..MAX_TRIES {
            let beta = model::minimise(&self.point, &self.point.hessian, self.damping, penalty)?;
            let there = self.probe(beta)?;
            if let Some(objective) = self.judge.accepted(penalty, (&self.point, before), &there) {
                self.move_to(there);
                self.damping = (self.damping / DAMPING).max(1.0);
                return Ok(!(objective >= before.objective - before.rounding()));
            }
            self.damping *= DAMPING;
        }
        self.damping = 1.0;
        Ok(false)
    }

    /// One pass, which spares the Hessian where that cannot have changed.
    fn probe(&self, beta: Vec<f64>) -> Result<Point> {
        let Point { beta: here, at, hessian } = &self.point;
        let is_close = self.judge.length(|j| beta[j] - here[j]).powi(2) <= CLOSE * at.value;
        let is_close = is_close && at.value <= self.certifier().null_loss && !self.is_stale;
        let detail = if is_close { Detail::Gradient } else { Detail::Hessian };
        let there = self.loss.expand(&beta, detail)?;
        Point::new(beta, there, detail, hessian)
    }

    fn move_to(&mut self, point: Point) {
        (self.point, self.free_excess, self.is_stale) = (point, None, false);
    }

    fn certify(&self, penalty: &dyn BlockPenalty) -> Assessment {
        self.judge.assess(penalty, &self.point, self.free_excess.or(Some(0.0)))
    }
}

impl FreeLoss for ProximalNewton<'_> {
    fn certifier(&self) -> &Certifier {
        &self.judge.certifier
    }

    fn values(&self) -> &[f64] {
        std::slice::from_ref(&self.point.at.value)
    }

    fn gradients(&self, out: &mut [f64]) -> Result<()> {
        out.copy_from_slice(&self.judge.free_gradient(&self.point));
        Ok(())
    }

    fn factorise(&self, _: usize, _: bool) -> Rc<PseudoInverse> {
        Rc::new(self.judge.free_inverse(&self.point.hessian))
    }

    fn shift(&mut self, step: &[f64]) -> Result<()> {
        let there = self.probe(self.judge.shifted(&self.point.beta, step))?;
        self.move_to(there);
        Ok(())
    }

    fn recedes(&self, _: usize, step: &[f64]) -> Result<bool> {
        let block = self.judge.free_block(&self.point.hessian);
        let curvature: f64 =
            block.chunks(step.len()).zip(step).map(|(h, s)| s * dot(h, step)).sum();
        let whole = self.judge.shifted(&vec![0.0; self.point.beta.len()], step);
        Ok(curvature < COLLAPSED * self.judge.free_square(step) && self.loss.recedes(&whole)?)
    }

    fn has_hessian_at_hand(&self) -> bool {
        true
    }

    fn is_worth_a_move(&self, _: usize, gradient: &[f64], step: &[f64]) -> bool {
        self.judge.is_worth_a_move(&self.point, gradient, step)
    }
}
