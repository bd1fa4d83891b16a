//! Checks and rebalancing each come after a fixed fraction more steps. So both cost nothing in the long run, and
//! the step sizes settle.

use prox_core::vector::{is_zero, norm};
use prox_solvers::driver::{Budget, Check, Settings, conclude, iterate};
use prox_solvers::{Reason, Solution};

use crate::Result;
use crate::composite::Composite;
use crate::equilibration::equilibrated;
use crate::feasibility::FeasibilitySearch;
use crate::primal_dual::PrimalDual;
use crate::residuals::{ResidualScales, residuals};
use crate::termination::Termination;

/// Splitting methods gain their last digits slowly.
pub const DEFAULT_TOL: f64 = 1e-6;
pub const DEFAULT_MAX_STEPS: usize = 1_000_000;
/// Residuals are taken once the steps so far, divided by this, have been added, and at least so many.
const CHECK_DIVISOR: usize = 12;
const MIN_STEPS_PER_CHECK: usize = 2;
/// The same for rebalancing the step sizes.
const BALANCE_DIVISOR: usize = 4;

/// A method's state.
pub trait Splitting {
    fn step(&mut self);

    fn point(&self) -> PrimalDual;

    /// Changes the step sizes to suit the move from `then` to `now`, which is its own point.
    fn rebalance(&mut self, then: &PrimalDual, now: &PrimalDual, sizes: &ResidualScales);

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
    let x = settings.warm_start.clone().unwrap_or_else(|| vec![0.0; problem.len]);
    equilibrated(problem, &x, |problem, x, sizes| run(problem, settings, start(problem, x), sizes))
}

fn run(
    problem: &Composite<'_>,
    settings: &Settings<'_>,
    mut method: Box<dyn Splitting + '_>,
    sizes: ResidualScales,
) -> Result<Solution> {
    let mut point = method.point();
    let mut test = Termination::new(problem, &point, sizes, settings.tol);
    let start = Check::new(test.report(&point, method.balanced_duals(), 0), false, None);
    let (mut anchor, mut search) = ((0, point.clone()), None::<FeasibilitySearch>);

    let mut budget = Budget::new(settings.clone());
    let mut meter = budget.meter(None);
    // No step counts as idle: where the gap stalls, the termination test turns to the residuals.
    let ended = iterate(&mut meter, 1, start, |meter, _| {
        let (mut report, mut ended) = (meter.report, None);
        for _ in 0..MIN_STEPS_PER_CHECK.max(report.iterations / CHECK_DIVISOR) {
            ended = meter.iterate(None).err();
            if ended.is_some() {
                break;
            }
            method.step();
            if let Some(search) = &mut search {
                search.step(problem)?;
            }
        }
        let count = meter.report.iterations;
        point = method.point();
        test.sizes.record(&point, count <= MIN_STEPS_PER_CHECK);
        let found = residuals(problem, &point, &test.sizes);
        let is_milestone = test.is_milestone(count);
        if !norm(&point.x).hypot(norm(&point.imbalance)).is_finite() {
            ended = ended.or(Some(Reason::NotFinite));
        }
        if is_milestone || ended.is_some() || found.largest() <= test.threshold {
            report = test.report(&point, method.balanced_duals(), count);
            ended = ended.or(test.is_lost.then_some(Reason::Stalled));
        }
        if is_milestone {
            let found = report.residuals.unwrap_or(found);
            if !test.pass_milestone(&point.x, found, count) {
                search = None;
            } else if search.is_none() {
                search = Some(FeasibilitySearch::new(problem, &point.x));
            }
        }
        if count - anchor.0 > anchor.0 / BALANCE_DIVISOR {
            method.rebalance(&anchor.1, &point, &test.sizes);
            anchor = (count, point.clone());
        }
        Ok(Check::new(report, false, ended))
    })?;
    let active_groups = if is_zero(&point.x) { Vec::new() } else { vec![0] };
    let multipliers = point.pairs.into_iter().map(|pair| pair.y).collect();
    conclude(point.x, active_groups, multipliers, meter.report, ended)
}
