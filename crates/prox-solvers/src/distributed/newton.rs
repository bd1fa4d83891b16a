use std::rc::Rc;

use prox_core::BlockPenalty;
use prox_core::vector::{dot, is_zero, scatter};
use prox_iterates::{SparseVector, WorkingSet};
use prox_losses::{Detail, Expansion, SummedLoss};

use super::model;
use crate::certificate::{Assessment, Certifier, Evidence, has_dual, null_scale};
use crate::driver::Stepper;
use crate::results::{Reason, Result, SolveError};
use crate::unpenalised::{FreeLoss, PseudoInverse, SUFFICIENT, minimise};

/// A step that fails is tried again with this many times the Hessian, at most so often.
const DAMPING: f64 = 4.0;
const MAX_TRIES: usize = 30;
/// One more step doubles the digits, so a point gets it unless its error is below this share of `tol`.
const WELL_WITHIN: f64 = 0.01;
/// A move whose square is below this share of the loss leaves the Hessian as it is.
const CLOSE: f64 = 1e-10;
/// Directions with less than this share of the largest curvature are lost in a summed Hessian.
const RESOLVED: f64 = 1e-13;
/// Along an endless ray the curvature falls below this share of its typical size.
const COLLAPSED: f64 = 1e-4;
/// A move whose square is below this share of the null loss could not show in an objective.
const INVISIBLE: f64 = 1e-16;

pub struct ProximalNewton<'a> {
    loss: &'a dyn SummedLoss,
    working_set: WorkingSet,
    certifier: Certifier,
    /// In column order.
    beta: Vec<f64>,
    /// At `beta`, except that its Hessian may be that of a point close by.
    at: Expansion,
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
        let estimate = self.assess(penalty, true);
        let was_met = self.estimate.replace(estimate).is_some_and(|at| at.certificate.is_some());
        let is_well_within = estimate.relative_error <= WELL_WITHIN * self.certifier.tol;
        let is_due = estimate.certificate.is_some() && (was_met || is_well_within);
        if is_due {
            self.minimise_free()?;
        }
        let certificate = is_due.then(|| self.assess(penalty, false).certificate).flatten();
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
        let assessment = self.assess(penalty, false);
        (self.estimate, self.last) = (None, Some(assessment));
        Ok((SparseVector::from_dense(&self.beta), assessment))
    }

    fn gradient(&mut self) -> Vec<f64> {
        let last = self.last.expect("a stage has been solved");
        last.denoised(self.at.gradient.clone(), |columns| self.certifier.norms_of(columns))
    }
}

impl<'a> ProximalNewton<'a> {
    pub fn new(
        loss: &'a dyn SummedLoss,
        penalty: &dyn BlockPenalty,
        start: Vec<f64>,
        tol: f64,
    ) -> Result<Self> {
        let beta = vec![0.0; loss.n_features()];
        let at = expand(loss, &beta, Detail::Norms)?;
        let norms = at.squared_norms.iter().map(|square| square.sqrt()).collect();
        let certifier = Certifier::new(tol, null_scale(at.value, at.rounding_scale), norms);
        let working_set = WorkingSet::all_columns(penalty);
        let mut solver = Self {
            loss,
            working_set,
            certifier,
            beta,
            at,
            damping: 1.0,
            free_excess: None,
            estimate: None,
            is_idle: false,
            last: None,
        };
        // This also finds out whether the unpenalised columns have a minimiser at all.
        solver.minimise_free()?;
        if !has_dual(penalty) {
            solver.certifier.use_kkt(penalty, &solver.at.gradient);
        }
        if !is_zero(&start) {
            let there = solver.probe(&start)?;
            if !solver.certifier.is_absurd(there.value, solver.penalty_at(penalty, &start)) {
                solver.move_to(start, there);
            }
        }
        Ok(solver)
    }

    fn minimise_free(&mut self) -> Result<()> {
        let free = self.working_set.free().to_vec();
        if self.free_excess.is_none() && !free.is_empty() {
            self.free_excess = Some(minimise(self, &free)?.0[0]);
        }
        Ok(())
    }

    fn free_hessian(&self) -> Vec<f64> {
        let (free, len) = (self.working_set.free(), self.beta.len());
        free.iter().flat_map(|j| free.iter().map(move |i| self.at.hessian[i + j * len])).collect()
    }

    /// The squared norm of a step on the unpenalised columns, for normalised columns.
    fn free_square(&self, step: &[f64]) -> f64 {
        self.certifier.normalised_length(&self.working_set, step.iter().copied()).powi(2)
    }

    /// Takes a proximal Newton step, and returns whether it gained more than rounding.
    ///
    /// A step is shortened through its model and not along a line, which suits concave penalties too.
    fn descend(&mut self, penalty: &dyn BlockPenalty, before: &Assessment) -> Result<bool> {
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
        let entries = self.working_set.columns().iter().map(|&j| entry(j));
        self.certifier.normalised_length(&self.working_set, entries)
    }

    /// One pass, which spares the Hessian where that cannot have changed.
    fn probe(&self, beta: &[f64]) -> Result<Expansion> {
        let is_close = self.length(|j| beta[j] - self.beta[j]).powi(2) <= CLOSE * self.at.value;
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
        self.working_set.penalty_at(penalty, &self.working_set.gather(beta))
    }

    /// Predictors are computed afresh in each pass, so the terms that they sum count too.
    fn rounding_scale(&self) -> f64 {
        self.at.rounding_scale.hypot(self.length(|j| self.beta[j]))
    }

    /// The certificate, or an estimate of it once the unpenalised columns are minimised.
    fn assess(&self, penalty: &dyn BlockPenalty, is_estimate: bool) -> Assessment {
        let mut gradient = self.working_set.gather(&self.at.gradient);
        if is_estimate {
            gradient[..self.working_set.n_free()].fill(0.0);
        }
        let evidence = Evidence {
            working_set: &self.working_set,
            beta: &self.working_set.gather(&self.beta),
            gradient: &gradient,
            loss: self.at.value,
            loss_gap: &|scale| Some(self.at.gap_share(scale)),
            rounding_scale: Some(self.rounding_scale()),
            free_excess: self.free_excess.filter(|_| !is_estimate).unwrap_or(0.0),
        };
        self.certifier.assess(penalty, evidence)
    }
}

impl FreeLoss for ProximalNewton<'_> {
    fn certifier(&self) -> &Certifier {
        &self.certifier
    }

    fn values(&self) -> &[f64] {
        std::slice::from_ref(&self.at.value)
    }

    fn gradients(&self, out: &mut [f64]) -> Result<()> {
        out.iter_mut()
            .zip(self.working_set.free())
            .for_each(|(out, &j)| *out = self.at.gradient[j]);
        Ok(())
    }

    fn factorise(&self, _: usize, _: bool) -> Rc<PseudoInverse> {
        Rc::new(PseudoInverse::above(RESOLVED, &self.free_hessian(), self.working_set.n_free()))
    }

    fn shift(&mut self, step: &[f64]) -> Result<()> {
        let mut beta = self.beta.clone();
        self.working_set.free().iter().zip(step).for_each(|(&j, step)| beta[j] += step);
        let there = self.probe(&beta)?;
        self.move_to(beta, there);
        Ok(())
    }

    fn recedes(&self, step: &[f64]) -> Result<bool> {
        let (hessian, mut whole) = (self.free_hessian(), vec![0.0; self.beta.len()]);
        let curvature: f64 =
            hessian.chunks(step.len()).zip(step).map(|(h, s)| s * dot(h, step)).sum();
        scatter(step, self.working_set.free(), &mut whole);
        Ok(curvature < COLLAPSED * self.free_square(step) && self.loss.recedes(&whole)?)
    }

    fn has_hessian_at_hand(&self) -> bool {
        true
    }

    fn is_worth_a_move(&self, gradient: &[f64], step: &[f64]) -> bool {
        let (free, size) = (self.working_set.free(), self.rounding_scale());
        let is_flat = size.is_finite() && self.certifier.is_flat(free, gradient, size);
        !(is_flat && self.free_square(step) <= INVISIBLE * self.certifier.null_loss)
    }
}

/// An expansion that has the sizes which were asked for.
fn expand(loss: &dyn SummedLoss, beta: &[f64], detail: Detail) -> Result<Expansion> {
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
