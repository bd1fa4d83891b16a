use prox_core::vector::{add_scaled, difference, dot, is_zero, norm_linf, norm_of};
use prox_iterates::SparseVector;
use prox_losses::{Detail, LossError};

use super::active_set::minimise;
use super::iterate::Iterate;

use super::oracle::Oracle;
use super::penalty::GeneralizedLasso;
use super::system::{Model, System};
use crate::certificate::{Assessment, GeneralizedEvidence, GeneralizedTerm, ROUNDING, is_noise};
use crate::driver::{Budget, Check, Fit, Meter, Solver, Stage};
use crate::newton::iteration::{Newton, Trial, solve};
use crate::results::{Reason, Result};
use crate::unpenalised::DampedNewton;

/// A model is solved to this fraction of the tolerance.
const MODEL_TOL_FRACTION: f64 = 0.1;
/// Steps on an old factor go on while each leaves at most this fraction of the imbalance.
const CONTRACTION: f64 = 0.8;
/// A model whose step gains more than this fraction of the objective is not the last, so its result is not balanced.
const MAX_LAST_GAIN: f64 = 1e-3;

pub struct InteriorNewton<'a> {
    oracle: Box<dyn Oracle<'a> + 'a>,
    penalty: &'a GeneralizedLasso,
    /// The strength that is being solved.
    lambda: f64,
    tol: f64,
    system: System<'a>,
    point: Iterate,
    here: GeneralizedEvidence,
    /// Whether the loss can be negative. Its height is then measured from its least value, and otherwise from 0.
    is_signed: bool,
    /// The best point at this strength.
    best: Option<(Iterate, Assessment)>,
}

/// The step to a model's minimiser.
pub struct Step {
    end: Vec<f64>,
    change: Vec<f64>,
    /// The objective's height before it, and the change that is predicted.
    before: f64,
    predicted: f64,
}

impl<'a> InteriorNewton<'a> {
    /// At zero.
    pub fn new(
        mut oracle: Box<dyn Oracle<'a> + 'a>,
        penalty: &'a GeneralizedLasso,
        tol: f64,
    ) -> Result<Self> {
        let zero = vec![0.0; prox_core::LinearOperator::n_inputs(&penalty.matrix)];
        let mut here = GeneralizedEvidence { gradient: zero.clone(), ..Default::default() };
        let (value, _) = oracle.expand(&zero, Detail::Hessian, &mut here.gradient)?;
        if oracle.gap(1.0).is_none() {
            let rule = "the generalized lasso needs a loss that knows its conjugate";
            return Err(LossError::Invalid(rule.into()).into());
        }
        let height = oracle.gap(0.0).filter(|&height| value == 0.0 && height > 0.0);
        (here.null_height, here.summary_error) = (height.unwrap_or(value), oracle.summary_error());
        let mut solver = Self {
            system: System::new(&penalty.matrix, oracle.hessian())?,
            oracle,
            penalty,
            lambda: penalty.lambda,
            tol,
            point: Iterate::at(&penalty.matrix, zero),
            here,

            is_signed: height.is_some(),
            best: None,
        };
        solver.evaluate(Detail::Gradient)?;
        Ok(solver)
    }

    /// Fails unless the fit with `Dβ = 0` exists. Then so does that at any positive strength.
    pub fn bounded(mut self) -> Result<Self> {
        if !self.oracle.is_quadratic() {
            self.minimise_smooth()?;
        }
        Ok(self)
    }

    pub fn starting_at(mut self, start: &[f64]) -> Result<Self> {
        if !is_zero(start) {
            let null =
                std::mem::replace(&mut self.point, Iterate::at(self.system.matrix, start.to_vec()));
            self.evaluate(Detail::Hessian)?;
            // No minimiser has a larger loss than zero has.
            if !(self.here.height <= self.here.null_height) {
                self.point = null;
                self.evaluate(Detail::Hessian)?;
            }
        }
        Ok(self)
    }

    /// From the fit with `Dβ = 0`. It is 0 if that leaves only rounding errors to explain.
    pub fn lambda_max(mut self) -> Result<f64> {
        self.minimise_smooth()?;
        let mut slopes = self.here.gradient.iter().zip(&self.system.hessian.norms);
        let is_flat = slopes.all(|(&slope, &norm)| is_noise(slope, norm, self.here.magnitude));
        Ok(if is_flat { 0.0 } else { norm_linf(&self.point.dual) })
    }

    /// The best point at the strength `lambda`, which may be `∞`, or else at the penalty's own. With the reason if it
    /// has no certificate.
    pub fn solve(
        &mut self,
        lambda: Option<f64>,
        meter: &mut Meter<'_, '_>,
    ) -> Result<(Iterate, Assessment, Option<Reason>)> {
        self.lambda = lambda.unwrap_or(self.penalty.lambda);
        // At the two ends every row is free, or every row is held.
        let is_smooth = self.lambda == 0.0 || self.lambda == f64::INFINITY;
        if is_smooth {
            self.point.dual.fill(0.0);
            self.point.signs.fill(if self.lambda == 0.0 { 1.0 } else { 0.0 });
            self.minimise_smooth()?;
        }
        self.best = None;
        let mut start = self.check(is_smooth.then_some(Reason::Stalled));
        // The last strength's point may pass too, but without this one's pattern.
        start.is_done &= norm_linf(&self.point.dual) <= self.lambda;
        let ended = solve(self, start, meter)?;
        let (point, assessment) = self.best.take().expect("the start has been checked");
        Ok((point, assessment, ended))
    }

    /// Moves the oracle to the point.
    fn evaluate(&mut self, detail: Detail) -> Result<()> {
        let Self { oracle, point, here, system, .. } = self;
        let (value, rounding_scale) = oracle.expand(&point.beta, detail, &mut here.gradient)?;
        here.loss = value;
        here.height = if self.is_signed { oracle.gap(0.0).unwrap_or(f64::NAN) } else { value };
        let terms =
            norm_of(point.beta.iter().zip(&system.hessian.norms).map(|(beta, norm)| beta * norm));
        here.magnitude = terms.hypot((2.0 * here.null_height).sqrt().max(rounding_scale));
        Ok(())
    }

    /// Takes the Hessian at the point, if it depends on that.
    fn follow(&mut self) {
        if !self.oracle.is_quadratic() {
            self.system.hessian = self.oracle.hessian();
        }
    }

    /// Minimises the loss alone, with the rows held that have the sign 0.
    fn minimise_smooth(&mut self) -> Result<()> {
        let columns = Vec::from_iter(0..self.point.beta.len());
        let (mut newton, mut step) =
            (DampedNewton::new(self.here.null_height), vec![0.0; columns.len()]);
        let mut is_factorised = false;
        loop {
            self.evaluate(Detail::Hessian)?;
            let goes_on = newton.next(self.here.height, &mut step, |step| {
                self.follow();
                if !(is_factorised && self.oracle.is_quadratic()) {
                    is_factorised = self.point.hold(&mut self.system).is_ok();
                }
                let (of_beta, _) =
                    self.point.step(&mut self.system, &self.here.gradient, self.here.magnitude);
                step.copy_from_slice(&of_beta);
                (dot(step, &self.system.hessian.product(step)), is_factorised)
            });
            let recedes = |step: &[f64]| self.oracle.recedes(step);
            newton.check_bounded(&columns, &self.system.hessian.norms, recedes)?;
            if !goes_on {
                return self.balance();
            }
            add_scaled(&mut self.point.beta, 1.0, &step);
        }
    }

    /// Steps on the old factor until `∇f + Dᵀu` is rounding error, so that there is a dual point. If that fails, it
    /// keeps the last point that is not uphill of the start.
    fn balance(&mut self) -> Result<()> {
        let (mut last, mut kept, mut start) = (f64::INFINITY, self.point.clone(), None);
        for round in 0.. {
            self.point = self.point.clone().snapped(self.system.matrix);
            self.evaluate(Detail::Gradient)?;
            let (norms, here) = (&self.system.hessian.norms, &self.here);
            let left = self.term().imbalance(&here.gradient, |j| norms[j] * here.magnitude);
            if round > 0 && left <= ROUNDING {
                break;
            } else if !(left <= CONTRACTION * last) {
                self.point = kept;
                return self.evaluate(Detail::Gradient);
            }
            let height = self.objective_height();
            if height <= *start.get_or_insert(height) * (1.0 + ROUNDING) {
                kept = self.point.clone();
            }
            last = left;
            let (step, _) = self.point.step(&mut self.system, &here.gradient, here.magnitude);
            add_scaled(&mut self.point.beta, 1.0, &step);
        }
        Ok(())
    }

    fn term(&self) -> GeneralizedTerm<'_> {
        let Iterate { beta, dual, .. } = &self.point;
        GeneralizedTerm { matrix: self.system.matrix, lambda: self.lambda, beta, dual }
    }

    fn objective_height(&self) -> f64 {
        self.here.height + self.term().value()
    }

    /// Assesses the point, and keeps it if it is the best.
    fn check(&mut self, ended: Option<Reason>) -> Check {
        let (norms, loss_gap) = (&self.system.hessian.norms, |scale| self.oracle.gap(scale));
        let latest = self.term().assess(&self.here, norms, &loss_gap, self.tol);
        let best = self.best.as_ref().map(|best| best.1);
        // A loss such as Huber's gains far less than the tolerance for many steps before it has a dual point.
        let is_idle =
            best.is_some_and(|best| !(latest.objective < best.objective - best.rounding()));
        if best.is_none_or(|best| latest.is_better_than(&best)) {
            self.best = Some((self.point.clone(), latest));
        }
        Check::new(latest.report(0), is_idle, ended)
    }
}

impl Newton for InteriorNewton<'_> {
    type Step = Step;
    const PATIENCE: usize = 4;

    fn minimise_model(
        &mut self,
        meter: &mut Meter<'_, '_>,
        _: bool,
    ) -> Result<Result<Step, Reason>> {
        self.follow();
        let (before, start) = (self.objective_height(), self.point.clone());
        let Self { system, point, here, lambda, .. } = self;
        let may_step = &mut || meter.iterate(None);
        let model = &mut Model { system, origin: &point.beta, at: here, lambda: *lambda, may_step };
        let found = minimise(model, start, MODEL_TOL_FRACTION * self.tol);
        Ok(found.map(|found| {
            let (change, end) = (difference(&found.beta, &self.point.beta), found.beta.clone());
            self.point = found;
            let predicted = self.objective_height() - before + dot(&self.here.gradient, &change);
            Step { end, change, before, predicted }
        }))
    }

    fn try_step(&mut self, step: &mut Step, length: f64) -> Result<Trial> {
        self.point.beta.clone_from(&step.end);
        add_scaled(&mut self.point.beta, length - 1.0, &step.change);
        self.evaluate(Detail::Hessian)?;
        if self.oracle.is_quadratic() {
            return Ok(Trial::UNTESTED);
        }
        // A descent direction must lead downhill, or the steps could cycle within the tolerance. Any other direction
        // comes from a model that was solved only to the tolerance.
        let best = self.best.as_ref().expect("the start has been checked").1;
        let error = if step.predicted < 0.0 { best.rounding() } else { self.tol * step.before };
        let ceiling = step.before + error;
        let predicted = length * step.predicted;
        Ok(Trial { objective: self.objective_height(), ceiling, predicted })
    }

    fn expand(&mut self, step: Step, length: Option<f64>) -> Result<Check> {
        let gain = (step.before - self.objective_height()) / step.before;
        if self.oracle.is_quadratic() || (length == Some(1.0) && !(gain > MAX_LAST_GAIN)) {
            self.balance()?;
        }

        Ok(self.check(length.is_none().then_some(Reason::Stalled)))
    }
}

impl Solver for InteriorNewton<'_> {
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>> {
        let Some(mut meter) = budget.begin(stages[i].lambda()) else { return Ok(None) };
        if i == 0 && stages.len() > 1 && is_zero(&self.point.beta) {
            // At `λ_max` one row is about to leave zero, and only this keeps it there.
            self.minimise_smooth()?;
        }
        let (point, assessment, ended) = self.solve(stages[i].lambda(), &mut meter)?;
        let point = SparseVector::from_dense(&point.beta);
        Ok(Some(Fit::new(point, &assessment, meter.report.iterations, ended)))
    }

    fn gradient(&mut self) -> Vec<f64> {
        self.here.gradient.clone()
    }
}
