use std::ops::ControlFlow;

use prox_core::vector::{is_zero, norm_linf, sum};
use prox_core::{BlockPenalty, LinearOperator, Rows};
use prox_design::DesignRef;
use prox_iterates::SparseVector;
use prox_losses::{GlmLoss, LossError};

use super::loss::NonSmoothLoss;
use super::predictor_corrector;
use super::primal_dual::PrimalDual;
use super::restricted::Restricted;
use crate::certificate::{Assessment, GeneralizedTerm, has_dual};
use crate::driver::{Budget, Check, Fit, HeldAtZero, Meter, Settings, Solver, Stage, iterate};
use crate::newton::any_penalty::AnyPenalty;
use crate::results::{Reason, Result};

/// The null model's dual point decides `λ_max`. Every call finds the same one, so all groups are zero there.
const NULL_TOL: f64 = 1e-8;
/// Rounds without progress before a tolerance counts as out of reach.
const PATIENCE: usize = 30;
/// The first width, and the least, beside a typical `y`. Below that, a dual point is mostly rounding error.
const MAX_WIDTH: f64 = 0.3;
const MIN_WIDTH: f64 = 1e-9;
/// A narrow width needs fewer rounds, but more sweeps in each. So it is narrowed, by this factor, only
/// after a round that leaves more than that fraction of the slack.
const NARROWING: f64 = 0.3;
const MAX_SLACK_RATIO: f64 = 0.25;
/// It is widened by this factor for the next strength, and after a round that these sweeps do not finish.
const WIDENING: f64 = 1.5;
const MAX_SWEEPS: usize = 3000;
/// Little damping gives the fastest steps, unless they carry many rows across a residual of zero, as on nearly
/// dependent columns. So a round that does not finish brings on the second.
const DAMPINGS: [f64; 2] = [0.03, 0.3];
/// The next strength starts from the width that reached this gap. Narrower ones only suit a close start.
const RESTART_GAP: f64 = 1e-4;
/// A round is solved to this fraction of the goal, or of the slack while that is large.
const ROUND_FRACTION: f64 = 0.3;
/// Interior-point steps go on to this fraction of the goal, on at most this many working sets for each strength.
const INTERIOR_FRACTION: f64 = 0.9;
const MAX_WORKING_SETS: usize = 12;

pub struct Multipliers<'a> {
    loss: &'a NonSmoothLoss<'a>,
    inner: AnyPenalty<'a>,
    point: PrimalDual,
    tol: f64,
    /// The size of a typical `y`, whatever its outliers.
    typical: f64,
    /// Of the smoothing, in the units of `y`.
    width: f64,
    damping: f64,
    /// Whether the summaries that stand for the rows have proved too inexact for a certificate.
    lacks_digits: bool,
}

/// A penalty, with its strength if that is not its own.
type Target<'t> = (&'t dyn BlockPenalty, Option<f64>);

impl<'a> Multipliers<'a> {
    pub fn new(
        loss: &'a NonSmoothLoss<'a>,
        inner: AnyPenalty<'a>,
        first: &dyn BlockPenalty,
        start: &[f64],
        tol: f64,
    ) -> Result<Self> {
        let mut multipliers = Vec::new();
        if let AnyPenalty::Generalized(penalty) = inner {
            multipliers.resize(penalty.matrix().n_outputs(), 0.0);
        } else if first.concavity() > 0.0 || !has_dual(first) {
            let rule = "needs a convex penalty that knows its conjugate, and that is more than a constraint on any group";
            let message = format!("the family {} {rule}", loss.family.name());
            return Err(LossError::Invalid(message).into());
        }
        let typical = typical_size(loss);
        let subgradient = |eta: &[f64]| loss.evaluate(loss.family, loss.rows().y, eta).1;
        let point = PrimalDual::new(loss, (start.to_vec(), multipliers), subgradient, 0.0);
        let (width, damping) = (MAX_WIDTH * typical, DAMPINGS[0]);
        Ok(Self { loss, inner, point, tol, typical, width, damping, lacks_digits: false })
    }

    /// `λ_max` of a generalized lasso, from a start at zero.
    pub fn largest_multiplier(
        mut self,
        penalty: &dyn BlockPenalty,
        budget: &mut Budget<'_>,
    ) -> Result<f64> {
        self.solve_null_model(penalty, &mut budget.meter(None))?;
        Ok(norm_linf(&self.point.multipliers))
    }

    fn solve_null_model(
        &mut self,
        penalty: &dyn BlockPenalty,
        meter: &mut Meter<'_, '_>,
    ) -> Result<()> {
        self.solve((&HeldAtZero(penalty), Some(f64::INFINITY)), NULL_TOL, meter)?;
        (self.width, self.lacks_digits) = (MAX_WIDTH * self.typical, false);
        Ok(())
    }

    fn rescale(&mut self, factor: f64) {
        self.width =
            (factor * self.width).clamp(MIN_WIDTH * self.typical, MAX_WIDTH * self.typical);
    }

    fn assess(&self, point: &PrimalDual, (penalty, lambda): Target<'_>, tol: f64) -> Assessment {
        let AnyPenalty::Generalized(own) = self.inner else {
            return point.assess(self.loss, penalty, tol);
        };
        let (matrix, lambda) = (own.matrix(), lambda.unwrap_or(own.lambda));
        let term = GeneralizedTerm { matrix, lambda, beta: &point.beta, dual: &point.multipliers };
        point.assess_generalized(self.loss, term, tol)
    }

    /// Assesses the current point, which replaces the `best` if it is better.
    fn assess_and_keep(
        &self,
        target: Target<'_>,
        tol: f64,
        best: &mut (Assessment, PrimalDual),
    ) -> Assessment {
        let latest = self.assess(&self.point, target, tol);
        let rank = |at: &Assessment| (at.certificate.is_none(), at.error);
        if rank(&latest) < rank(&best.0) {
            *best = (latest, self.point.clone());
        }
        latest
    }

    /// Rounds until a certificate, a limit or a stall. Leaves the best point.
    fn solve(
        &mut self,
        target: Target<'_>,
        tol: f64,
        meter: &mut Meter<'_, '_>,
    ) -> Result<(Assessment, Option<Reason>)> {
        // Outliers may make the objective any size, and must not loosen the fit to the other rows.
        let typical_objective = self.typical * self.point.evidence.total_weight;
        let goal_at = |at: &Assessment| tol * (typical_objective / at.objective).min(1.0);
        let interior_goal =
            |objective: f64| INTERIOR_FRACTION * tol * objective.min(typical_objective);
        let check = |at: &Assessment, ended| {
            let is_done = at.certificate.is_some()
                && (goal_at(at) == tol || at.relative_error <= goal_at(at));
            Check { report: at.report(0), is_done, is_idle: true, ended }
        };
        let mut latest = self.assess(&self.point, target, tol);
        let start = (latest, self.point.clone());
        let (mut best, mut fraction) = (start.clone(), ROUND_FRACTION);
        // The slack is the part of the relative gap that the smoothing causes.
        let (mut slack, mut coarse_width) = (f64::INFINITY, None);
        // Only rounds find the null model, whose dual point decides `λ_max`.
        let is_separable = matches!(self.inner, AnyPenalty::Blocks(_));
        let takes_steps = is_separable && target.1 != Some(f64::INFINITY);
        let mut sets_left = if takes_steps { MAX_WORKING_SETS } else { 0 };
        let first = check(&latest, self.lacks_digits.then_some(Reason::Stalled));
        let ended = iterate(meter, PATIENCE, first, |meter, _| {
            let problem =
                (sets_left > 0).then(|| Restricted::new(self.loss, target.0, &self.point));
            if let Some(problem) = problem.flatten() {
                let (found, ended) =
                    predictor_corrector::minimise(&problem, &self.point, interior_goal, meter);
                let lacks_groups =
                    found.as_ref().is_some_and(|at| !problem.is_complete(target.0, at));
                sets_left = if lacks_groups { sets_left - 1 } else { 0 };
                self.point = found.unwrap_or_else(|| self.point.clone());
                latest = self.assess_and_keep(target, tol, &mut best);
                return Ok(check(&latest, ended));
            }
            sets_left = 0;
            let (before, goal) = (meter.report.iterations, goal_at(&latest));
            let enough = goal.max(slack.min(RESTART_GAP * goal / tol));
            let ended = self.round(target, (fraction * enough).max(f64::EPSILON), meter)?;
            latest = self.assess_and_keep(target, tol, &mut best);
            coarse_width =
                coarse_width.or((latest.relative_error <= RESTART_GAP).then_some(self.width));
            let (last_slack, evidence) = (slack, self.point.evidence);
            slack = (evidence.loss - evidence.tangent) / latest.objective;
            if meter.report.iterations - before >= MAX_SWEEPS {
                self.damping = DAMPINGS[1];
                self.rescale(WIDENING);
            } else if slack > (MAX_SLACK_RATIO * last_slack).max(ROUND_FRACTION * goal) {
                self.rescale(NARROWING);
            } else if latest.relative_error - slack > enough {
                // Within the width, a round's own gap sees an infeasible dual point only squared.
                fraction *= ROUND_FRACTION * ROUND_FRACTION;
            }
            // That part of the gap only grows as the loss falls, along the path too.
            self.lacks_digits =
                latest.certificate.is_none() && evidence.summary_gap > tol * latest.objective;
            Ok(check(&latest, ended.or(self.lacks_digits.then_some(Reason::Stalled))))
        })?;
        // Where the minimiser has not moved, as under many ties, rounds only add tiny coefficients to it.
        if start.0.objective < best.0.objective {
            let point = best.1.moved_to(start.1);
            let assessment = self.assess(&point, target, tol);
            best = if assessment.error <= best.0.error { (assessment, point) } else { best };
        }
        (self.point, self.width) = (best.1, coarse_width.unwrap_or(self.width));
        self.rescale(WIDENING);
        Ok((best.0, ended))
    }

    /// Minimises the augmented Lagrangian, and takes its gradient for the next dual point.
    fn round(
        &mut self,
        (penalty, lambda): Target<'_>,
        tol: f64,
        meter: &mut Meter<'_, '_>,
    ) -> Result<Option<Reason>> {
        let (loss, width, rows) = (self.loss, self.width, self.loss.rows());
        let shift =
            |((y, w), dual): ((f64, f64), &f64)| if w > 0.0 { y - width * (dual / w) } else { y };
        let y = Vec::from_iter(rows.iter().zip(&self.point.dual).map(shift));
        let family =
            loss.family.nonsmooth().expect("the loss has checked it").smoothed(width, self.damping);
        let smooth = GlmLoss::new(DesignRef::Borrowed(loss.design()), &y, &*family)?
            .with_weights(rows.weights)?;
        let mut ended = None;
        let mut settings = Settings::new(tol, MAX_SWEEPS);
        settings.observe(|at| {
            ended = meter.iterate(at.engine).err();
            ended.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        });
        let found = self.inner.minimise(&smooth, penalty, lambda, &self.point.beta, settings)?;
        let gradient = |eta: &[f64]| loss.evaluate(&*family, &y, eta).1;
        self.point = PrimalDual::new(loss, found, gradient, width.recip());
        Ok(ended)
    }
}

/// Rows that stand for others share only the norm of `y`. Beside dependent columns, most of their entries are rounding errors.
fn typical_size(loss: &NonSmoothLoss<'_>) -> f64 {
    let mean_loss = (loss.summary_error() > 0.0).then(|| loss.at_zero() / sum(loss.rows().weights));
    mean_loss.filter(|&size| size > 0.0).unwrap_or_else(|| median_magnitude(loss.rows()))
}

/// Of the entries of `y` that are not zero, or 1. It is weighted, since the width decides among dual points that tie,
/// and so `λ_max`, which whole weights and repeated rows must agree on.
fn median_magnitude(rows: Rows<'_>) -> f64 {
    let counted = rows.iter().filter(|&(y, weight)| y != 0.0 && weight > 0.0);
    let mut sizes = Vec::from_iter(counted.map(|(y, weight)| (y.abs(), weight)));
    sizes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    // The margin keeps rounding from deciding where exactly half of the weight is passed.
    let mut weight_left = (0.5 + 1e-9) * sizes.iter().map(|row| row.1).sum::<f64>();
    for (size, weight) in sizes {
        weight_left -= weight;
        if weight_left < 0.0 {
            return size;
        }
    }
    1.0
}

impl Solver for Multipliers<'_> {
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>> {
        let Some(mut meter) = budget.begin(stages[i].lambda()) else { return Ok(None) };
        let penalty = stages[i].penalty();
        let is_penalised = (0..penalty.groups().len()).any(|k| !penalty.is_unpenalised(k));
        if i == 0 && is_zero(&self.point.beta) && is_penalised {
            self.solve_null_model(penalty, &mut meter)?;
        }
        let (assessment, ended) =
            self.solve((penalty, stages[i].lambda()), self.tol, &mut meter)?;
        let point = SparseVector::from_dense(&self.point.beta);
        Ok(Some(Fit::new(point, &assessment, meter.report.iterations, ended)))
    }

    fn gradient(&mut self) -> Vec<f64> {
        self.point.gradient.clone()
    }
}
