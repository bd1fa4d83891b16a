//! The termination test. The duality gap can need an SVD. So after a failed test we estimate the residual at which it
//! would pass, and test again only then.

use prox_solvers::certificate::{
    RESIDUAL_ROUNDING_GROWTH, RESIDUAL_ROUNDINGS, VALUE_RESOLUTION, is_lost_at_barrier,
};
use prox_solvers::driver::Stall;
use prox_solvers::{Certificate, Report, Residuals};

use crate::composite::Composite;
use crate::divergence::{gain_by_descending, gain_by_moving, gain_by_stretching};
use crate::gap::gap;
use crate::primal_dual::PrimalDual;
use crate::residuals::{ResidualScales, residual_cost, residuals};
use crate::values::Values;
use crate::violations::violation;

/// After a gap that fails, the residuals must fall to this fraction at least before the next.
const MAX_RESIDUAL_RATIO: f64 = 0.8;
/// A relative gap this many times below the residuals seems to fall with their square.
const QUADRATIC_GAP_RATIO: f64 = 10.0;
/// After so many checks at which the residuals pass, a gap counts as out of reach.
const PATIENCE: usize = 3;
/// The test is made after so many steps, and at each doubling, whatever the residuals say.
const FIRST_MILESTONE: usize = 16;
/// Before this many steps, a constraint that is still broken proves nothing.
const FIRST_SUSPICION: usize = 50;
/// A trial step is to gain this many times the tolerance, so that it fails the point if it gains a part of that.
const TRIAL_GAIN: f64 = 10.0;

/// The costly check, and when the next is worth making.
pub struct Termination<'p> {
    problem: &'p Composite<'p>,
    tol: f64,
    pub sizes: ResidualScales,
    /// The residual at which the next may pass.
    pub threshold: f64,
    is_outside: bool,
    /// Whether the point would have passed, but its objective is lost in rounding.
    pub is_lost: bool,
    origin: Values,
    /// `x` at the last two doublings of the steps.
    milestones: [Vec<f64>; 2],
    /// The steps and the residuals at the last.
    last_milestone: (usize, Residuals),
    stall: Stall,
    /// The steps at which that was last asked.
    last_strike: usize,
}

impl<'p> Termination<'p> {
    pub fn new(
        problem: &'p Composite<'p>,
        start: &PrimalDual,
        mut sizes: ResidualScales,
        tol: f64,
    ) -> Self {
        sizes.record(start, true);
        let unknown = Residuals { primal: f64::INFINITY, dual: f64::INFINITY };
        Self {
            problem,
            tol,
            sizes,
            threshold: tol,
            is_outside: false,
            is_lost: false,
            origin: Values::at_origin(problem),
            milestones: [start.x.clone(), start.x.clone()],
            last_milestone: (FIRST_MILESTONE / 2, unknown),
            stall: Stall::new(PATIENCE),
            last_strike: 0,
        }
    }

    /// Whether the steps have doubled since the last milestone.
    pub fn is_milestone(&self, count: usize) -> bool {
        count >= 2 * self.last_milestone.0
    }

    /// Returns whether a constraint is broken by about as much as before, so that it may be infeasible.
    pub fn pass_milestone(&mut self, x: &[f64], now: Residuals, count: usize) -> bool {
        let (_, then) = std::mem::replace(&mut self.last_milestone, (count, now));
        self.milestones.swap(0, 1);
        self.milestones[1].copy_from_slice(x);
        let is_slow = now.largest() > then.largest() / 2.0;
        let rounding = if is_slow { RESIDUAL_ROUNDING_GROWTH * self.sizes.rounding } else { 0.0 };
        self.sizes.rounding = rounding.clamp(RESIDUAL_ROUNDINGS[0], RESIDUAL_ROUNDINGS[1]);
        count >= FIRST_SUSPICION && self.is_outside && now.primal > then.primal / 2.0
    }

    /// `balanced` are as for [`gap`].
    pub fn report(
        &mut self,
        at: &PrimalDual,
        balanced: Option<Vec<Vec<f64>>>,
        iterations: usize,
    ) -> Report {
        let values = Values::new(self.problem, at);
        let (objective, scale) = (values.objective(), values.scale(&self.origin, self.tol));
        let enough = self.tol * scale;
        self.is_outside = !values.broken.is_empty();
        self.sizes.objective = if objective.is_finite() { values.magnitude } else { 0.0 };
        let size = if objective.is_finite() { values.magnitude.max(-objective) } else { 0.0 };
        self.sizes.largest_objective = self.sizes.largest_objective.max(size);
        let mut found = residuals(self.problem, at, &self.sizes);
        // A gap falls at most with the square of the residuals, so a cold start needs none.
        let is_early = iterations == 0 && found.largest() > self.tol.sqrt();
        let gap = (!is_early).then(|| gap(self.problem, at, &values, balanced, enough)).flatten();
        let next = |gap: f64| {
            let is_quadratic = gap < found.largest() * values.magnitude / QUADRATIC_GAP_RATIO;
            let power = if is_quadratic { 0.5 } else { 1.0 };
            found.largest() * (enough / gap).powf(power).min(MAX_RESIDUAL_RATIO)
        };
        self.threshold = gap.map_or(if is_early { self.tol.sqrt() } else { self.tol }, next);
        // A gap that is finite gets several doublings of the steps to fall, unless the residuals are at rounding.
        let is_due = found.largest() <= VALUE_RESOLUTION
            || (found.largest() <= self.tol && iterations >= 2 * self.last_strike);
        self.last_strike = if is_due { iterations } else { self.last_strike };
        // A gap that may pass only for a constant in the objective needs the residuals to agree.
        let is_small = gap.is_some_and(|gap| gap <= self.tol * values.size(self.tol));
        let is_out_of_reach = gap.is_none_or(|gap| {
            gap <= VALUE_RESOLUTION * objective.abs() || (is_due && self.stall.record(gap, true))
        });
        let is_proven = gap.is_some_and(|gap| gap <= enough);
        let is_asked = !is_proven && (is_small || is_out_of_reach);
        if is_asked && found.largest() <= self.tol {
            let before = found.largest();
            found = self.tightened(found, at, &values, scale);
            self.threshold = before * (self.tol / found.largest()).min(MAX_RESIDUAL_RATIO);
        } else if is_asked {
            self.threshold = self.threshold.max(self.tol);
        }
        let passed = if is_small { Certificate::DualityGap } else { Certificate::Residuals };
        let certificate =
            (is_proven || (is_asked && found.largest() <= self.tol)).then_some(passed);
        let certificate = certificate.filter(|_| objective.is_finite());
        self.is_lost = certificate.is_some() && self.is_at_barrier(at, &values);
        let (certificate, residuals) = (certificate.filter(|_| !self.is_lost), Some(found));
        Report { certificate, objective, gap, kkt_residual: None, residuals, iterations }
    }

    /// The residuals with what their norms can hide: an offset, a large entry, or a slow fall without end.
    fn tightened(
        &self,
        found: Residuals,
        at: &PrimalDual,
        values: &Values,
        scale: f64,
    ) -> Residuals {
        let Self { problem, sizes, .. } = self;
        let violations = values.broken.iter().map(|&k| violation(problem, at, k, sizes));
        let primal = violations.fold(found.primal, f64::max);
        // Without an objective, only the constraints count.
        let relative = |cost: f64, size: f64| if size > 0.0 { cost / size } else { 0.0 };
        let size = values.size(self.tol);
        let moving = relative(gain_by_moving(at, sizes, &self.milestones[0]), size);
        let stretching =
            relative(gain_by_stretching(problem, at, sizes, values.objective()), scale);
        let goal = [values.objective(), TRIAL_GAIN * self.tol * size];
        let descending = relative(gain_by_descending(problem, at, sizes, goal), size);
        let cost = relative(residual_cost(problem, at, &values.penalties, sizes, self.tol), size);
        let dual = found.dual.max(moving).max(stretching).max(descending);
        Residuals { primal: primal.max(cost), dual }
    }

    fn is_at_barrier(&self, at: &PrimalDual, values: &Values) -> bool {
        let first = Some(self.origin.magnitude).filter(|size| size.is_finite()).unwrap_or(0.0);
        let mut terms = self.problem.terms.iter().zip(&at.pairs);
        terms.any(|(term, pair)| {
            is_lost_at_barrier(term.penalty, &pair.z, values.magnitude.max(first))
        })
    }
}
