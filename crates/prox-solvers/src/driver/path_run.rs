use prox_core::at_strength;

use super::call::Call;
use super::grid::Grid;
use super::solver::{Solver, Stage};
use crate::results::{Path, PathPoint, Reason, Result, SolveError};

/// A strength below this fraction of the last gets a new solver, which does its own continuation. So does
/// strength 0, at which other groups are unpenalised.
const MIN_LEG_RATIO: f64 = 1e-2;
/// Where a penalty is not convex, the solution depends on the strengths before it. So no step between strengths is
/// longer than this ratio, down to `MIN_CONTINUATION_RATIO` times `λ_max`.
const CONCAVE_STEP: f64 = 0.8;
const MIN_CONTINUATION_RATIO: f64 = 1e-8;

/// A path that is solved one strength at a time, from the largest down. It may be dropped at any point.
///
/// `max_time` counts from its start.
///
/// ```
/// # use prox_core::NormL1;
/// # use prox_design::faer::mat;
/// # use prox_losses::LeastSquaresLoss;
/// let x = mat![[1.0, 0.0], [0.0, 1.0]];
/// let (loss, penalty) = (LeastSquaresLoss::new(&x, &[2.0, 3.0])?, NormL1::new(1.0, 2)?);
/// let mut run = prox_solvers::BlockCd::default().start(&loss, &penalty, [1.0, 2.5])?;
/// assert_eq!(run.advance()?.unwrap().active_groups, [1]);
/// assert_eq!(run.finish()?[0].active_groups, [0, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct PathRun<'a> {
    call: Call<'a>,
    /// As they were given.
    lambdas: Vec<f64>,
    /// The strengths not yet solved, ascending, each with whether it was asked for.
    pending: Vec<(f64, bool)>,
    leg: Option<Leg<'a>>,
    points: Vec<PathPoint>,
    /// The largest strength without a certificate.
    failure: Option<(Reason, f64)>,
}

/// The strengths that one solver walks.
struct Leg<'a> {
    solver: Box<dyn Solver + 'a>,
    stages: Vec<Stage<'a>>,
    n_solved: usize,
}

impl<'a> PathRun<'a> {
    pub(crate) fn new(mut call: Call<'a>, grid: Grid) -> Result<Self> {
        let mut top = None;
        let needs_continuation =
            call.penalty.concavity().is_normal() && call.budget.settings.warm_start.is_none();
        let lambdas = grid.resolve(|| {
            let (lambda_max, null_fit) = call.lambda_max()?;
            call.point = null_fit;
            Ok(*top.insert(lambda_max))
        })?;
        let mut distinct = lambdas.clone();
        distinct.sort_by(|a, b| b.total_cmp(a));
        distinct.dedup();
        if needs_continuation && top.is_none() {
            top = Some(call.lambda_max()?.0);
        }
        let mut pending =
            with_continuation(top.filter(|_| needs_continuation).unwrap_or(0.0), &distinct);
        pending.reverse();
        Ok(Self { call, lambdas, pending, leg: None, points: Vec::new(), failure: None })
    }

    /// The grid's strengths, in its own order.
    pub fn lambdas(&self) -> &[f64] {
        &self.lambdas
    }

    /// The solution at the next strength, or `None` once the path has ended or been interrupted.
    ///
    /// A point without a certificate says so in its report, and [`finish`](Self::finish) says why.
    pub fn advance(&mut self) -> Result<Option<&PathPoint>> {
        while let Some(&(lambda, is_asked_for)) = self.pending.last() {
            let mut leg = match self.leg.take() {
                Some(leg) => leg,
                None if self.call.budget.interruption.is_some() => break,
                None => self.next_leg()?,
            };
            let (i, budget) = (leg.n_solved, &mut self.call.budget);
            let Some(fit) = leg.solver.advance(&leg.stages, i, budget)? else { break };
            self.pending.pop();
            leg.n_solved += 1;
            if leg.stages[i].is_last(&budget.settings, &fit.point) {
                self.pending.clear();
            } else if leg.n_solved < leg.stages.len() {
                self.leg = Some(leg);
            } else if !self.pending.is_empty() {
                self.call.point = fit.point.to_vec();
            }
            if is_asked_for {
                self.call.budget.finished += 1;
                self.failure = self.failure.or(fit.failure.zip(Some(lambda)));
                let active_groups = fit.point.active_groups(self.call.penalty.groups());
                let (coefficients, report) = (fit.point, fit.report);
                self.points.push(PathPoint { lambda, coefficients, active_groups, report });
                return Ok(self.points.last());
            }
        }
        Ok(None)
    }

    /// Solves the strengths that are left, and returns all in the grid's order.
    pub fn finish(mut self) -> Result<Path> {
        while self.advance()?.is_some() {}
        let at = |&lambda: &f64| {
            self.points.get(self.points.partition_point(|larger| larger.lambda > lambda)).cloned()
        };
        let best = Path(self.lambdas.iter().filter_map(at).collect());
        let unreached = self.pending.iter().rfind(|strength| strength.1).map(|strength| strength.0);
        let (reason, lambda) = self.failure.unzip();
        match self.call.budget.interruption.or(reason).zip(lambda.or(unreached)) {
            None => Ok(best),
            Some((reason, lambda)) => Err(SolveError::PathNotConverged { reason, lambda, best }),
        }
    }

    fn next_leg(&self) -> Result<Leg<'a>> {
        let strengths =
            self.pending.chunk_by(|next, last| next.0 > MIN_LEG_RATIO * last.0).next_back();
        let stage = |&(lambda, is_asked_for): &(f64, bool)| Stage::OnPath {
            penalty: at_strength(self.call.penalty, lambda),
            lambda,
            is_asked_for,
        };
        let stages: Vec<_> = strengths.unwrap_or_default().iter().rev().map(stage).collect();
        let solver = self.call.start(stages[0].penalty())?;
        Ok(Leg { solver, stages, n_solved: 0 })
    }
}

/// The descending `lambdas`, with others that were not asked for wherever a step from `top` on is long.
fn with_continuation(top: f64, lambdas: &[f64]) -> Vec<(f64, bool)> {
    let (mut all, mut last) = (Vec::new(), top);
    for &lambda in lambdas {
        while lambda > 0.0 && lambda < CONCAVE_STEP * last && last > MIN_CONTINUATION_RATIO * top {
            last *= CONCAVE_STEP;
            all.push((last, false));
        }
        all.push((lambda, true));
        last = last.min(lambda);
    }
    all
}
