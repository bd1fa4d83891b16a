use prox_core::vector::{is_zero, norm};

use super::composite::Composite;
use super::equilibrium::in_equilibrium;
use super::feasibility::Search;
use super::gap::{Values, gap};
use super::point::Point;
use super::residuals::{Yardsticks, residuals, worth};
use crate::driver::{Budget, Meter, Settings, Stall};
use crate::results::{Certificate, Reason, Report, Result, Solution, SolveError};

/// Splitting methods gain their last digits slowly.
pub const DEFAULT_TOL: f64 = 1e-6;
pub const DEFAULT_MAX_STEPS: usize = 1_000_000;
/// Residuals are taken after this share more steps, and at least so many.
const CHECK_SHARE: usize = 12;
const LEAST_STEPS: usize = 2;
/// The steps are rebalanced after this share more, so that they settle.
const BALANCE_SHARE: usize = 4;
/// After a gap that fails, the residuals must fall to this share at least before the next.
const FALL: f64 = 0.8;
/// A relative gap this many times below the residuals seems to fall with their square.
const FAR_BELOW: f64 = 10.0;
/// The costly check is made after so many steps, and at each doubling, whatever the residuals say.
const FIRST_MILESTONE: usize = 16;
/// Before this many steps, a constraint that is still broken proves nothing.
const FIRST_SUSPICION: usize = 50;
/// Residuals this small are about rounding error. After so many checks there, a gap counts as out of reach.
const SETTLED: f64 = 1e-13;
const PATIENCE: usize = 3;

/// A method's state.
pub trait Splitting {
    fn step(&mut self);

    fn point(&self) -> Point;

    /// Changes the step sizes to suit the move from `then` to `now`, which is its own point.
    fn rebalance(&mut self, then: &Point, now: &Point, objective: f64);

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
            let sizes =
                Yardsticks { objective: 0.0, largest_objective: 0.0, gradient, units, rows };
            run(problem, settings, start(problem, x), sizes)
        },
    )
}

fn run(
    problem: &Composite<'_>,
    settings: &Settings<'_>,
    mut method: Box<dyn Splitting + '_>,
    sizes: Yardsticks,
) -> Result<Solution> {
    let mut point = method.point();
    let mut judge = Judge::new(problem, sizes, settings.tol);
    let report = judge.report(&*method, &point, 0);
    let mut meter = Meter { budget: &mut Budget::new(settings.clone()), lambda: None, report };
    let (mut anchor, mut search, mut ended) = ((0, point.clone()), None, None);
    // At each doubling of the steps: their number, and the primal residual.
    let mut milestone = (FIRST_MILESTONE / 2, f64::INFINITY);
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
        let (count, found) = (meter.report.iterations, residuals(problem, &point, &judge.sizes));
        let is_milestone = count >= 2 * milestone.0;
        if !norm(&point.x).hypot(norm(&point.imbalance)).is_finite() {
            ended = ended.or(Some(Reason::NotFinite));
        }
        if is_milestone || ended.is_some() || found.largest() <= judge.threshold {
            meter.report = judge.report(&*method, &point, count);
        }
        if is_milestone {
            let is_stuck =
                count >= FIRST_SUSPICION && judge.is_outside && found.primal > milestone.1 / 2.0;
            search = is_stuck.then(|| search.unwrap_or_else(|| Search::new(problem, &point.x)));
            milestone = (count, found.primal);
        }
        if count - anchor.0 > anchor.0 / BALANCE_SHARE {
            method.rebalance(&anchor.1, &point, judge.sizes.objective);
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

/// The costly check, and when the next is worth making.
struct Judge<'p> {
    problem: &'p Composite<'p>,
    tol: f64,
    sizes: Yardsticks,
    /// The residual at which the next may pass.
    threshold: f64,
    is_outside: bool,
    stall: Stall,
    /// The steps at which that was last asked.
    last_strike: usize,
}

impl<'p> Judge<'p> {
    fn new(problem: &'p Composite<'p>, sizes: Yardsticks, tol: f64) -> Self {
        Self {
            problem,
            tol,
            sizes,
            threshold: tol,
            is_outside: false,
            stall: Stall::new(PATIENCE),
            last_strike: 0,
        }
    }

    fn report(&mut self, method: &dyn Splitting, at: &Point, iterations: usize) -> Report {
        let values = Values::new(self.problem, at);
        let (objective, enough) = (values.objective(), self.tol * values.magnitude());
        self.is_outside = values.is_outside;
        self.sizes.objective = if objective.is_finite() { values.magnitude() } else { 0.0 };
        self.sizes.largest_objective = self.sizes.largest_objective.max(self.sizes.objective);
        let mut found = residuals(self.problem, at, &self.sizes);
        // A gap falls at most with the square of the residuals.
        let is_early = iterations == 0 && found.largest() > self.tol.sqrt();
        let gap = (!is_early)
            .then(|| gap(self.problem, at, &values, method.balanced_duals(), enough))
            .flatten();
        let next = |gap: f64| {
            let power =
                if gap < found.largest() * values.magnitude() / FAR_BELOW { 0.5 } else { 1.0 };
            found.largest() * (enough / gap).powf(power).min(FALL)
        };
        self.threshold = gap.map_or(if is_early { self.tol.sqrt() } else { self.tol }, next);
        // A gap that is finite gets several doublings of the steps to fall, unless the residuals are at rounding.
        let is_due = found.largest() <= SETTLED
            || (found.largest() <= self.tol && iterations >= 2 * self.last_strike);
        self.last_strike = if is_due { iterations } else { self.last_strike };
        let is_out_of_reach = gap.is_none_or(|gap| is_due && self.stall.record(gap, true));
        if is_out_of_reach && found.largest() <= self.tol {
            let before = found.largest();
            found.primal =
                found.primal.max(worth(self.problem, at, &values.penalties, values.magnitude()));
            self.threshold = before * (self.tol / found.largest()).min(FALL);
        }
        let certificate = if gap.is_some_and(|gap| gap <= enough) {
            Some(Certificate::DualityGap)
        } else {
            (is_out_of_reach && found.largest() <= self.tol).then_some(Certificate::Residuals)
        };
        let certificate = certificate.filter(|_| objective.is_finite());
        Report {
            certificate,
            objective,
            gap,
            kkt_residual: None,
            residuals: Some(found),
            iterations,
        }
    }
}
