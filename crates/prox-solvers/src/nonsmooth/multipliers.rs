use std::ops::ControlFlow;

use prox_core::vector::{is_zero, sum};
use prox_core::{BlockPenalty, Rows};
use prox_design::DesignRef;
use prox_iterates::{SparseVector, WorkingSet};
use prox_losses::{GlmLoss, LossError};

use super::loss::NonSmoothLoss;
use super::point::Point;
use crate::block_cd::BlockCd;
use crate::certificate::{Assessment, has_dual};
use crate::driver::{Budget, Fit, HeldAtZero, Meter, Solver, Stage, Stall};
use crate::results::{Reason, Result, SolveError};

/// The null model's dual point decides `λ_max`. Every call finds the same one, so all groups are zero there.
const NULL_TOL: f64 = 1e-8;
/// Rounds without progress before a tolerance counts as out of reach.
const PATIENCE: usize = 30;
/// The first width, and the least, beside a typical `y`. Below that, a dual point is mostly rounding error.
const WIDEST: f64 = 0.3;
const NARROWEST: f64 = 1e-9;
/// A narrow width needs fewer rounds, but more sweeps in each. So it is narrowed, by this factor, only
/// after a round that leaves more than that share of the slack.
const NARROWING: f64 = 0.3;
const SLOW: f64 = 0.25;
/// It is widened by this factor for the next strength, and after a round that these sweeps do not finish.
const WIDENING: f64 = 1.5;
const MAX_SWEEPS: usize = 3000;
/// Little damping gives the fastest steps, unless they carry many rows across the kink, as on nearly
/// dependent columns. So a round that does not finish brings on the second.
const DAMPINGS: [f64; 2] = [0.03, 0.3];
/// The next strength starts from the width that reached this gap. Narrower ones only suit a close start.
const COARSE: f64 = 1e-4;
/// A round is solved to this share of the goal, or of the slack while that is large.
const ROUND_SHARE: f64 = 0.3;

pub struct Multipliers<'a> {
    loss: &'a NonSmoothLoss<'a>,
    point: Point,
    tol: f64,
    /// The size of a typical `y`, whatever its outliers.
    typical: f64,
    /// Of the smoothing, in the units of `y`.
    width: f64,
    damping: f64,
}

impl<'a> Multipliers<'a> {
    pub fn new(
        loss: &'a NonSmoothLoss<'a>,
        first: &dyn BlockPenalty,
        start: Vec<f64>,
        tol: f64,
    ) -> Result<Self> {
        if first.concavity() > 0.0 || !has_dual(first) {
            let rule = "needs a convex penalty that knows its conjugate, so not MCP, SCAD, a BlockPenalty in Python, a constrained refit, or positive beside an unpenalised group";
            return Err(
                LossError::Invalid(format!("the family {} {rule}", loss.family.name())).into()
            );
        }
        let rows = loss.rows();
        let typical = median_magnitude(rows);
        let point = Point::new(loss, start, loss.family, rows.y, 0.0);
        Ok(Self { loss, point, tol, typical, width: WIDEST * typical, damping: DAMPINGS[0] })
    }

    fn rescale(&mut self, factor: f64) {
        self.width = (factor * self.width).clamp(NARROWEST * self.typical, WIDEST * self.typical);
    }

    /// Rounds until a certificate, a limit or a stall. Leaves the best point.
    fn solve(
        &mut self,
        penalty: &dyn BlockPenalty,
        tol: f64,
        meter: &mut Meter<'_, '_>,
    ) -> Result<(Assessment, Option<Reason>)> {
        let (set, total) = (WorkingSet::all_columns(penalty), sum(self.loss.rows().weights));
        let mut latest = self.point.assess(self.loss, penalty, &set, tol);
        let (mut best, mut stall) = ((latest, self.point.clone()), Stall::new(PATIENCE));
        let (start, mut share) = (best.clone(), ROUND_SHARE);
        // The slack is the part of the relative gap that the smoothing causes.
        let (mut slack, mut coarse_width, mut ended) = (f64::INFINITY, None, None);
        while ended.is_none() {
            // Outliers may make the objective any size, and must not loosen the fit to the other rows.
            let goal = tol * (self.typical * total / latest.objective).min(1.0);
            if latest.certificate.is_some() && (goal == tol || latest.relative_error <= goal) {
                break;
            }
            meter.report = latest.report(meter.report.iterations);
            let (before, enough) =
                (meter.report.iterations, goal.max(slack.min(COARSE * goal / tol)));
            ended = self.round(penalty, (share * enough).max(f64::EPSILON), meter)?;
            latest = self.point.assess(self.loss, penalty, &set, tol);
            if (latest.certificate.is_none(), latest.error)
                < (best.0.certificate.is_none(), best.0.error)
            {
                best = (latest, self.point.clone());
            }
            ended = ended.or(stall.record(latest.error, true).then_some(Reason::Stalled));
            coarse_width = coarse_width.or((latest.relative_error <= COARSE).then_some(self.width));
            let last = std::mem::replace(
                &mut slack,
                (self.point.loss - self.point.tangent) / latest.objective,
            );
            if meter.report.iterations - before >= MAX_SWEEPS {
                self.damping = DAMPINGS[1];
                self.rescale(WIDENING);
            } else if slack > (SLOW * last).max(ROUND_SHARE * goal) {
                self.rescale(NARROWING);
            } else if latest.relative_error - slack > enough {
                // Within the width, a round's own gap sees an infeasible dual point only squared.
                share *= ROUND_SHARE * ROUND_SHARE;
            }
        }
        // Where the minimiser has not moved, as under many ties, rounds only add specks to it.
        if start.0.objective < best.0.objective {
            let point = best.1.moved_to(start.1);
            let assessment = point.assess(self.loss, penalty, &set, tol);
            best = if assessment.error <= best.0.error { (assessment, point) } else { best };
        }
        (self.point, self.width) = (best.1, coarse_width.unwrap_or(self.width));
        self.rescale(WIDENING);
        Ok((best.0, ended))
    }

    /// Minimises the augmented Lagrangian, and takes its gradient for the next dual point.
    fn round(
        &mut self,
        penalty: &dyn BlockPenalty,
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
        let solver =
            BlockCd::default().tol(tol).max_iter(MAX_SWEEPS).warm_start(&self.point.beta).observer(
                |at| {
                    ended = meter.iterate(at.engine).err();
                    ended.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
                },
            );
        let beta = match solver.solve(&smooth, penalty) {
            Ok(solution) => solution.coefficients,
            Err(SolveError::NotConverged { best, .. }) => best.coefficients,
            Err(error) => return Err(error),
        };
        drop(solver);
        self.point = Point::new(loss, beta, &*family, &y, width.recip());
        Ok(ended)
    }
}

/// Of the entries of `y` that are not zero, or 1. It is weighted, since the width decides among dual points that tie,
/// and so `λ_max`, which whole weights and repeated rows must share.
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
        if budget.interruption.is_some() {
            return Ok(None);
        }
        let (penalty, set) = (stages[i].penalty(), WorkingSet::all_columns(stages[i].penalty()));
        let report = self.point.assess(self.loss, penalty, &set, self.tol).report(0);
        let mut meter = Meter { budget, lambda: stages[i].lambda(), report };
        if i == 0 && is_zero(&self.point.beta) && set.n_free() < set.n_columns() {
            self.solve(&HeldAtZero(penalty), NULL_TOL, &mut meter)?;
            self.width = WIDEST * self.typical;
        }
        let (assessment, ended) = self.solve(penalty, self.tol, &mut meter)?;
        let point = SparseVector::from_entries(
            self.point.beta.len(),
            self.point.beta.iter().copied().enumerate(),
        );
        Ok(Some(Fit::new(point, &assessment, meter.report.iterations, ended)))
    }

    fn gradient(&mut self) -> Vec<f64> {
        self.point.gradient.clone()
    }
}
