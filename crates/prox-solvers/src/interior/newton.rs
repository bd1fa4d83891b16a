use prox_core::vector::{add_scaled, difference, dot, is_zero, norm_l1, norm_linf, norm_of};
use prox_iterates::SparseVector;
use prox_losses::{BlockLoss, Evaluation, LossError};

use super::active_set::{Iterate, minimise};
use super::certificate::{Expansion, assess, imbalance};
use super::hessian::Hessian;
use super::penalty::GeneralizedLasso;
use super::system::{Model, System, resolved};
use crate::certificate::{Assessment, ROUNDING};
use crate::driver::{Budget, Fit, Meter, Solver, Stage, Stall};
use crate::results::{Reason, Result};
use crate::unpenalised::{DampedNewton, SUFFICIENT};

/// A model is solved to this share of the tolerance.
const MODEL_SHARE: f64 = 0.1;
/// Models without progress before a tolerance counts as out of reach.
const PATIENCE: usize = 4;
/// A step is halved at most so often.
const MAX_CUTS: usize = 60;
/// Steps on an old factor go on while each leaves at most this share of the imbalance.
const CONTRACTION: f64 = 0.8;
/// A model whose step gains more than this share of the objective is not the last, so its result is not checked.
const FAR: f64 = 1e-3;

pub struct Newton<'a> {
    loss: &'a dyn BlockLoss,
    /// The strength of a stage that names none.
    lambda: f64,
    tol: f64,
    columns: Vec<usize>,
    system: System<'a>,
    point: Iterate,
    here: Expansion,
    /// The loss at zero.
    null_loss: f64,
    /// Whether the loss can be negative. It is then measured from its least value.
    is_signed: bool,
}

impl<'a> Newton<'a> {
    /// At zero.
    pub fn new(loss: &'a dyn BlockLoss, penalty: &'a GeneralizedLasso, tol: f64) -> Result<Self> {
        let columns = Vec::from_iter(0..loss.curvature().design.n_cols());
        let mut at = Evaluation::default();
        loss.evaluate(1, &[], &[], &mut at)?;
        if loss.gap_share(&at, 0, 1.0).is_none() {
            return Err(LossError::Invalid(
                "the generalized lasso needs a loss that knows its conjugate".into(),
            )
            .into());
        }
        let system = System::new(
            &penalty.matrix,
            Hessian::new(loss.curvature_at(&at, 0).unwrap_or(loss.curvature())),
        )?;
        let height = loss.gap_share(&at, 0, 0.0).filter(|&it| at.values[0] == 0.0 && it > 0.0);
        let (null_loss, is_signed) = (height.unwrap_or(at.values[0]), height.is_some());
        let point = Iterate::at(&penalty.matrix, vec![0.0; columns.len()]);
        let here = Expansion::default();
        let mut solver = Self {
            loss,
            lambda: penalty.lambda,
            tol,
            columns,
            system,
            point,
            here,
            null_loss,
            is_signed,
        };
        solver.expand()?;
        Ok(solver)
    }

    pub fn starting_at(mut self, start: Vec<f64>) -> Result<Self> {
        // If the fit with `Dβ = 0` exists, so does that at any positive strength. Least squares always has one.
        if !self.here.at.curvatures.is_empty() {
            self.minimise_smooth()?;
        }
        if !is_zero(&start) {
            let null = std::mem::replace(&mut self.point, Iterate::at(self.system.matrix, start));
            self.expand()?;
            // No minimiser has a larger loss than zero has.
            if !(self.here.at.values[0] <= self.null_loss) {
                self.point = null;
                self.expand()?;
            }
        }
        Ok(self)
    }

    /// From the fit with `Dβ = 0`. It is 0 if that leaves only rounding errors to explain.
    pub fn lambda_max(mut self) -> Result<f64> {
        self.minimise_smooth()?;
        let mut slopes = self.here.gradient.iter().zip(&self.system.hessian.norms);
        let is_flat =
            slopes.all(|(slope, norm)| slope.abs() <= ROUNDING * norm * self.here.magnitude);
        Ok(if is_flat { 0.0 } else { norm_linf(&self.point.dual) })
    }

    fn expand(&mut self) -> Result<()> {
        let Self { loss, columns, point, here, system, .. } = self;
        loss.evaluate(1, columns, &point.beta, &mut here.at)?;
        here.gradient.resize(columns.len(), 0.0);
        loss.gradients(&here.at, columns, &mut here.gradient)?;
        here.value = here.at.values[0];
        if self.is_signed {
            here.at.values[0] = loss.gap_share(&here.at, 0, 0.0).unwrap_or(f64::NAN);
        }
        let terms =
            norm_of(point.beta.iter().zip(&system.hessian.norms).map(|(beta, norm)| beta * norm));
        here.magnitude = terms.hypot((2.0 * self.null_loss).sqrt().max(here.at.rounding_scales[0]));
        Ok(())
    }

    /// Takes the Hessian at the point, if it depends on that.
    fn follow(&mut self) {
        if let Some(curvature) = self.loss.curvature_at(&self.here.at, 0) {
            self.system.hessian = Hessian::new(curvature);
        }
    }

    /// Minimises the loss alone, with the rows held that have the sign 0.
    fn minimise_smooth(&mut self) -> Result<()> {
        let (mut newton, mut step) =
            (DampedNewton::new(self.null_loss), vec![0.0; self.columns.len()]);
        let mut is_factorised = false;
        loop {
            self.expand()?;
            let goes_on = newton.next(self.here.at.values[0], &mut step, |step| {
                self.follow();
                is_factorised &= self.here.at.curvatures.is_empty();
                is_factorised = is_factorised || self.point.hold(&mut self.system).is_ok();
                let (of_beta, of_dual, _) =
                    self.point.step(&mut self.system, &self.here.gradient, self.here.magnitude);
                add_scaled(&mut self.point.dual, 1.0, &of_dual);
                step.copy_from_slice(&of_beta);
                (dot(step, &self.system.hessian.product(step)), is_factorised)
            });
            let recedes =
                |step: &[f64]| Ok(self.loss.recedes(&self.here.at, 0, &self.columns, step));
            newton.check_bounded(&self.columns, &self.system.hessian.norms, recedes)?;
            if !goes_on {
                return self.settle();
            }
            add_scaled(&mut self.point.beta, 1.0, &step);
        }
    }

    /// Steps on the old factor until the imbalance is rounding error, so that there is a dual point.
    fn settle(&mut self) -> Result<()> {
        let mut last = (f64::INFINITY, self.point.clone());
        for round in 0.. {
            self.point = self.point.clone().snapped(self.system.matrix);
            self.expand()?;
            let left = imbalance(&self.system, &self.point, &self.here);
            if round > 0 && left <= 1.0 {
                break;
            } else if !(left <= CONTRACTION * last.0) {
                self.point = last.1;
                return self.expand();
            }
            last = (left, self.point.clone());
            self.point.advance(&mut self.system, &self.here.gradient, self.here.magnitude);
        }
        Ok(())
    }

    fn objective(&self, lambda: f64) -> f64 {
        self.here.at.values[0] + lambda * norm_l1(&resolved(self.system.matrix, &self.point.beta))
    }

    fn assess(&self, lambda: f64) -> Assessment {
        assess(self.loss, &self.system, &self.point, &self.here, [lambda, self.tol, self.null_loss])
    }

    /// Minimises the model at the point, and searches the line. Returns the share of the objective that it gained.
    fn step(&mut self, lambda: f64, meter: &mut Meter<'_, '_>) -> Result<Result<f64, Reason>> {
        self.follow();
        let (before, origin) = (self.objective(lambda), self.point.beta.clone());
        let Expansion { at, gradient, magnitude, .. } = &self.here;
        let model = Model { origin: &origin, gradient, value: at.values[0], magnitude: *magnitude };
        let may_step = &mut || meter.iterate(None);
        self.point = match minimise(
            &mut self.system,
            &model,
            self.point.clone(),
            lambda,
            MODEL_SHARE * self.tol,
            may_step,
        ) {
            Ok(found) => found,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut way = difference(&self.point.beta, &origin);
        let mut promised = before - self.objective(lambda) - dot(&self.here.gradient, &way);
        let is_quadratic = self.here.at.curvatures.is_empty();
        for cut in 0..MAX_CUTS {
            self.expand()?;
            let gained = before - self.objective(lambda);
            if is_quadratic || gained >= SUFFICIENT * promised - self.tol * before {
                if is_quadratic || (cut == 0 && gained <= FAR * before) {
                    self.settle()?;
                }
                return Ok(Ok(gained / before));
            }
            way.iter_mut().for_each(|way| *way /= 2.0);
            add_scaled(&mut self.point.beta, -1.0, &way);
            promised /= 2.0;
        }
        Ok(Err(Reason::Stalled))
    }
}

impl Solver for Newton<'_> {
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>> {
        if budget.interruption.is_some() {
            return Ok(None);
        }
        let lambda = stages[i].lambda().unwrap_or(self.lambda);
        if lambda == 0.0 {
            self.point.dual.fill(0.0);
            self.point.signs.fill(1.0);
            self.minimise_smooth()?;
        } else if i == 0 && stages.len() > 1 && is_zero(&self.point.beta) {
            // At `λ_max` one row is on the brink, and only this leaves it at zero.
            self.minimise_smooth()?;
        }
        // The last strength's point may pass too, but without this one's pattern.
        let is_same = lambda == 0.0 || norm_linf(&self.point.dual) <= lambda;
        let mut best = (self.assess(lambda), self.point.beta.clone());
        let mut meter = Meter { budget, lambda: stages[i].lambda(), report: best.0.report(0) };
        let (mut stall, mut ended) =
            (Stall::new(PATIENCE), (lambda == 0.0).then_some(Reason::Stalled));
        let mut is_done = is_same && best.0.certificate.is_some();
        while !is_done && ended.is_none() {
            let outcome = self.step(lambda, &mut meter)?;
            let latest = self.assess(lambda);
            if latest.is_better_than(&best.0) {
                best = (latest, self.point.beta.clone());
            }
            (meter.report, is_done) =
                (latest.report(meter.report.iterations), latest.certificate.is_some());
            let is_idle = outcome.is_ok_and(|gained| !(gained > MODEL_SHARE * self.tol));
            ended =
                outcome.err().or(stall.record(latest.error, is_idle).then_some(Reason::Stalled));
        }
        Ok(Some(Fit::new(
            SparseVector::from_dense(&best.1),
            &best.0,
            meter.report.iterations,
            ended,
        )))
    }

    fn gradient(&mut self) -> Vec<f64> {
        self.here.gradient.clone()
    }
}
