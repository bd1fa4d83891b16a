use prox_core::vector::{is_zero, norm};

use super::composite::Composite;
use super::equilibrium::in_equilibrium;
use super::feasibility::Search;
use super::judge::Judge;
use super::point::Point;
use super::residuals::{ROUNDINGS, Yardsticks, residuals};
use crate::driver::{Budget, Meter, Settings};
use crate::results::{Reason, Result, Solution, SolveError};

/// Splitting methods gain their last digits slowly.
pub const DEFAULT_TOL: f64 = 1e-6;
pub const DEFAULT_MAX_STEPS: usize = 1_000_000;
/// Residuals are taken after this share more steps, and at least so many.
const CHECK_SHARE: usize = 12;
const LEAST_STEPS: usize = 2;
/// The steps are rebalanced after this share more, so that they settle.
const BALANCE_SHARE: usize = 4;
/// The costly check is made after so many steps, and at each doubling, whatever the residuals say.
const FIRST_MILESTONE: usize = 16;
/// Before this many steps, a constraint that is still broken proves nothing.
const FIRST_SUSPICION: usize = 50;

/// A method's state.
pub trait Splitting {
    fn step(&mut self);

    fn point(&self) -> Point;

    /// Changes the step sizes to suit the move from `then` to `now`, which is its own point.
    fn rebalance(&mut self, then: &Point, now: &Point, sizes: &Yardsticks);

    /// Other duals, at which the point's imbalance may vanish.
    fn balanced_duals(&self) -> Option<Vec<Vec<f64>>> {
        None
    }
}

/// Sets a method up at a point.
pub type Start = for<'p> fn(&'p Composite<'p>, Vec<f64>) -> Box<dyn Splitting + 'p>;

/// Steps until a certificate, a limit or a proof of infeasibility.
pub fn solve(problem: &Composite<'_>, settings: &Settings<'_>, start: Start) -> Result<Solution> {
    problem.check()?;
    settings.check(problem.len)?;
    let zeros = vec![0.0; problem.len];
    in_equilibrium(
        problem,
        settings.warm_start.as_ref().unwrap_or(&zeros),
        |problem, x, units, rows| {
            let mut gradient = zeros.clone();
            problem.gradient(&zeros, &mut gradient);
            gradient.iter_mut().filter(|slope| !slope.is_finite()).for_each(|slope| *slope = 0.0);
            let sizes = Yardsticks {
                objective: 0.0,
                largest_objective: 0.0,
                rounding: ROUNDINGS[0],
                imbalances: gradient.iter().map(|slope| slope.abs()).collect(),
                gradient,
                units,
                rows,
                peaks: problem.terms.iter().map(|term| vec![0.0; term.len]).collect(),
            };
            run(problem, settings, start(problem, x), sizes)
        },
    )
}

/// The last doubling of the steps, with its primal residual and the larger of the two.
struct Milestone {
    count: usize,
    primal: f64,
    largest: f64,
}

fn run(
    problem: &Composite<'_>,
    settings: &Settings<'_>,
    mut method: Box<dyn Splitting + '_>,
    sizes: Yardsticks,
) -> Result<Solution> {
    let mut point = method.point();
    let mut judge = Judge::new(problem, &point, sizes, settings.tol);
    let report = judge.report(&point, method.balanced_duals(), 0);
    let mut meter = Meter { budget: &mut Budget::new(settings.clone()), lambda: None, report };
    let (mut anchor, mut search, mut ended) = ((0, point.clone()), None, None);
    let mut milestone =
        Milestone { count: FIRST_MILESTONE / 2, primal: f64::INFINITY, largest: f64::INFINITY };
    while meter.report.certificate.is_none() && ended.is_none() {
        for _ in 0..LEAST_STEPS.max(meter.report.iterations / CHECK_SHARE) {
            ended = meter.iterate(None).err();
            if ended.is_some() {
                break;
            }
            method.step();
            search.iter_mut().try_for_each(|search: &mut Search| search.step(problem))?;
        }
        point = method.point();
        judge.sizes.record(&point, meter.report.iterations <= LEAST_STEPS);
        let (count, found) = (meter.report.iterations, residuals(problem, &point, &judge.sizes));
        let is_milestone = count >= 2 * milestone.count;
        if !norm(&point.x).hypot(norm(&point.imbalance)).is_finite() {
            ended = ended.or(Some(Reason::NotFinite));
        }
        if is_milestone || ended.is_some() || found.largest() <= judge.threshold {
            meter.report = judge.report(&point, method.balanced_duals(), count);
            ended = ended.or(judge.is_lost.then_some(Reason::Stalled));
        }
        if is_milestone {
            let found = meter.report.residuals.unwrap_or(found);
            let is_stuck = count >= FIRST_SUSPICION
                && judge.is_outside
                && found.primal > milestone.primal / 2.0;
            search = is_stuck.then(|| search.unwrap_or_else(|| Search::new(problem, &point.x)));
            judge.review(&point.x, milestone.largest, found.largest());
            milestone = Milestone { count, primal: found.primal, largest: found.largest() };
        }
        if count - anchor.0 > anchor.0 / BALANCE_SHARE {
            method.rebalance(&anchor.1, &point, &judge.sizes);
            anchor = (count, point.clone());
        }
    }
    let active_groups = Vec::from_iter((!is_zero(&point.x)).then_some(0));
    let multipliers = point.pairs.into_iter().map(|pair| pair.y).collect();
    let best = Solution { coefficients: point.x, active_groups, multipliers, report: meter.report };
    match ended.filter(|_| best.report.certificate.is_none()) {
        None => Ok(best),
        Some(reason) => Err(SolveError::NotConverged { reason, best: Box::new(best) }),
    }
}
