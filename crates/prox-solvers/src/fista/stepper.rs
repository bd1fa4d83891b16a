use std::rc::Rc;

use prox_core::vector::{is_zero, norm};
use prox_core::{BlockPenalty, Penalty, Separable, SmoothLoss};
use prox_iterates::{SparseVector, WorkingSet};

use super::iteration::Iteration;
use crate::certificate::{Assessment, Certifier, Evidence, has_dual, is_lost_at_barrier};
use crate::driver::{Budget, Check, Fit, Solver, Stage, iterate};
use crate::evaluated::Evaluated;
use crate::results::{Certificate, Reason, Result};
use crate::unpenalised::{FreeLoss, MAX_FREE, PseudoInverse, minimise};

/// A step this short, beside the terms of the residual, may be all rounding error.
const IDLE_STEP: f64 = 16.0 * f64::EPSILON;
/// A check costs about two steps.
const STEPS_PER_CHECK: usize = 10;
/// Idle checks before a tolerance counts as out of reach. The error of an accelerated method does not fall steadily.
const PATIENCE: usize = 100;

pub struct FistaStepper<'a> {
    iteration: Iteration<'a>,
    columns: WorkingSet,
    certifier: Certifier,
    /// The point that is being checked.
    at: Evaluated,
    /// The latest Hessian of the unpenalised columns, if they can be minimised.
    inverse: Option<Rc<PseudoInverse>>,
    /// The best point of this stage so far. The next stage starts from it.
    best: Option<(Evaluated, Assessment)>,
}

impl<'a> FistaStepper<'a> {
    pub fn new(
        loss: &'a dyn SmoothLoss,
        penalty: &dyn BlockPenalty,
        mut start: Vec<f64>,
        tol: f64,
    ) -> Result<Self> {
        let mut null = Evaluated::new(loss, vec![0.0; start.len()]);
        if !(null.loss.is_finite() && null.gradient.iter().all(|g| g.is_finite())) {
            // Zero is outside the loss's domain, so the start gives the scale to measure against.
            null = Evaluated::new(loss, start.clone());
        }

        // For a loss that is not negative, this is a lower bound on the root of the curvature.
        let guess = norm(&null.gradient) / (2.0 * null.loss.abs()).sqrt();
        let guess = if guess.is_normal() { guess } else { 1.0 };
        let (columns, norms) = (WorkingSet::all_columns(penalty), loss.column_norms());
        let is_factorised = norms.is_some() && (1..=MAX_FREE).contains(&columns.n_free());
        let inverse = is_factorised.then(|| factorise(loss, &null.beta, columns.free())).flatten();
        let has_gap = has_dual(penalty)
            && (columns.n_free() == 0 || inverse.is_some())
            && loss.conjugate_gap(&null.beta, null.loss, 1.0).is_some();
        let certifier = Certifier::new(tol, null.loss, norms.unwrap_or(vec![guess; start.len()]));

        // No relative test is met by only approaching a minimiser of zero.
        let value = loss.value(&start);
        // A loss of 0 with a slope is no scale for a start.
        let has_scale = null.loss != 0.0 || !value.is_finite();
        if is_zero(&null.gradient)
            || (has_scale && certifier.is_absurd(value, Separable(penalty).value(&start)))
        {
            start.clone_from(&null.beta);
        }
        let mut metric: Vec<f64> =
            (0..start.len()).map(|j| certifier.block_norm(&[j]).powi(2)).collect();
        for group in columns.members().map(|(k, _)| penalty.groups().group(k)) {
            let shared = certifier.block_norm(group).powi(2);
            group.iter().for_each(|&j| metric[j] = shared);
        }
        let iteration = Iteration::new(loss, metric, start);
        let mut stepper = Self { iteration, columns, certifier, at: null, inverse, best: None };
        if !has_gap {
            stepper.minimise_free()?;
            stepper.certifier.use_kkt(penalty, &stepper.at.gradient);
        }
        Ok(stepper)
    }
}

impl Solver for FistaStepper<'_> {
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>> {
        let Some(mut meter) = budget.begin(stages[i].lambda()) else { return Ok(None) };
        let penalty = stages[i].penalty();
        self.certifier.origin = Some(at_origin(self.iteration.loss, penalty));
        self.best = None;
        let start = self.check(penalty, None)?;
        let ended = iterate(&mut meter, PATIENCE, start, |meter, _| {
            let stepped = (0..STEPS_PER_CHECK).try_for_each(|_| {
                meter.iterate(None)?;
                self.iteration.advance(penalty)
            });
            self.check(penalty, stepped.err())
        })?;
        let (point, assessment) = self.best.as_ref().expect("the start has been checked");
        self.iteration.beta.clone_from(&point.beta);
        self.iteration.restart();
        let point = SparseVector::from_dense(&point.beta);
        Ok(Some(Fit::new(point, assessment, meter.report.iterations, ended)))
    }

    fn gradient(&mut self) -> Vec<f64> {
        let (point, assessment) = self.best.take().expect("a stage has been solved");
        assessment.denoised(point.gradient, |columns| self.certifier.norms_of(columns))
    }
}

impl FistaStepper<'_> {
    fn check(&mut self, penalty: &dyn BlockPenalty, ended: Option<Reason>) -> Result<Check> {
        self.at = Evaluated::new(self.iteration.loss, self.iteration.beta.clone());
        let free_excess = self.minimise_free()?;
        let Self { iteration, columns, certifier, at, best, .. } = self;
        iteration.move_to(&at.beta);
        certifier.step = 1.0 / iteration.lipschitz;
        let evidence = Evidence {
            working_set: columns,
            beta: &columns.gather(&at.beta),
            gradient: &columns.gather(&at.gradient),
            loss: at.loss,
            loss_gap: &|scale| iteration.loss.conjugate_gap(&at.beta, at.loss, scale),
            rounding_scale: None,
            free_excess,
        };
        let mut assessment = certifier.assess(penalty, evidence);
        let size = at.loss.abs() + (assessment.objective - at.loss).abs();
        if assessment.certificate == Some(Certificate::KktResidual)
            && is_lost_at_barrier(&Separable(penalty), &at.beta, size)
        {
            assessment.certificate = None;
        }
        if best.as_ref().is_none_or(|best| assessment.is_better_than(&best.1)) {
            *best = Some((std::mem::take(at), assessment));
        }
        iteration.relax();
        let is_idle = !(iteration.step_length > IDLE_STEP * assessment.magnitude);
        Ok(Check::new(assessment.report(0), is_idle, ended))
    }

    /// Returns what could still be gained.
    fn minimise_free(&mut self) -> Result<f64> {
        let free = self.columns.free().to_vec();
        Ok(if self.inverse.is_some() { minimise(self, &free)?.0[0] } else { 0.0 })
    }
}

impl Evaluated {
    fn new(loss: &dyn SmoothLoss, beta: Vec<f64>) -> Self {
        let mut gradient = vec![0.0; beta.len()];
        Self { loss: loss.value_and_gradient(&beta, &mut gradient), beta, gradient }
    }
}

impl FreeLoss for FistaStepper<'_> {
    fn certifier(&self) -> &Certifier {
        &self.certifier
    }

    fn values(&self) -> &[f64] {
        std::slice::from_ref(&self.at.loss)
    }

    fn gradients(&self, out: &mut [f64]) -> Result<()> {
        out.iter_mut().zip(self.columns.free()).for_each(|(out, &j)| *out = self.at.gradient[j]);
        Ok(())
    }

    fn factorise(&mut self, _: usize, is_first: bool) -> Rc<PseudoInverse> {
        // One step is enough for a quadratic, so the old Hessian gets the first.
        if !is_first {
            let new = factorise(self.iteration.loss, &self.at.beta, self.columns.free());
            self.inverse = new.or(self.inverse.take());
        }
        self.inverse.clone().expect("or they are not minimised")
    }

    fn shift(&mut self, step: &[f64]) -> Result<()> {
        self.columns.free().iter().zip(step).for_each(|(&j, step)| self.at.beta[j] += step);
        self.at.loss = self.iteration.loss.value_and_gradient(&self.at.beta, &mut self.at.gradient);
        Ok(())
    }

    fn recedes(&self, _: usize, step: &[f64]) -> Result<bool> {
        Ok(self.iteration.loss.recedes(self.columns.free(), step))
    }
}

/// The loss and the penalty at the feasible point nearest to zero.
fn at_origin(loss: &dyn SmoothLoss, penalty: &dyn BlockPenalty) -> [f64; 2] {
    let (penalty, mut origin) = (Separable(penalty), vec![0.0; loss.n_features()]);
    if penalty.value(&origin) == f64::INFINITY {
        penalty.prox(&mut origin, 0.0);
    }
    [loss.value(&origin), penalty.value(&origin)]
}

fn factorise(loss: &dyn SmoothLoss, beta: &[f64], columns: &[usize]) -> Option<Rc<PseudoInverse>> {
    let len = columns.len();
    let identity: Vec<f64> =
        (0..len * len).map(|t| if t % (len + 1) == 0 { 1.0 } else { 0.0 }).collect();
    let product = |vectors: &[f64]| loss.hessian_products(beta, columns, vectors);
    let each = |v: &[f64]| product(v).unwrap_or(vec![0.0; len]);
    Some(Rc::new(PseudoInverse::fine(&product(&identity)?, len, each)))
}
