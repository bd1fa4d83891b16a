use super::composite::Composite;
use super::divergence::{gain_by_descending, gain_by_moving, gain_by_stretching};
use super::gap::gap;
use super::point::Point;
use super::residuals::{ROUNDINGS, Yardsticks, residuals, worth};
use super::values::Values;
use super::violations::violation;
use crate::certificate::is_lost_at_barrier;
use crate::driver::Stall;
use crate::results::{Certificate, Report, Residuals};

/// After a gap that fails, the residuals must fall to this share at least before the next.
const FALL: f64 = 0.8;
/// A relative gap this many times below the residuals seems to fall with their square.
const FAR_BELOW: f64 = 10.0;
/// Residuals this small are about rounding error. After so many checks there, a gap counts as out of reach.
const SETTLED: f64 = 1e-13;
const PATIENCE: usize = 3;
/// What the allowance for rounding grows by, while the residuals do not fall.
const LENIENCE: f64 = 4.0;
/// A trial step is to gain this many times the tolerance, so that it fails the point if it gains a part of that.
const AMPLE: f64 = 10.0;

/// The costly check, and when the next is worth making.
pub struct Judge<'p> {
    problem: &'p Composite<'p>,
    tol: f64,
    pub sizes: Yardsticks,
    /// The residual at which the next may pass.
    pub threshold: f64,
    pub is_outside: bool,
    /// Whether the point would have passed, but its objective is lost in rounding.
    pub is_lost: bool,
    origin: Values,
    /// `x` at the last two doublings of the steps.
    milestones: [Vec<f64>; 2],
    stall: Stall,
    /// The steps at which that was last asked.
    last_strike: usize,
}

impl<'p> Judge<'p> {
    pub fn new(problem: &'p Composite<'p>, start: &Point, mut sizes: Yardsticks, tol: f64) -> Self {
        sizes.record(start, true);
        Self {
            problem,
            tol,
            sizes,
            threshold: tol,
            is_outside: false,
            is_lost: false,
            origin: Values::at_origin(problem),
            milestones: [start.x.clone(), start.x.clone()],
            stall: Stall::new(PATIENCE),
            last_strike: 0,
        }
    }

    /// At each doubling of the steps, with the larger residual then and now.
    pub fn review(&mut self, x: &[f64], then: f64, now: f64) {
        self.milestones.swap(0, 1);
        self.milestones[1].copy_from_slice(x);
        let rounding = if now > then / 2.0 { LENIENCE * self.sizes.rounding } else { 0.0 };
        self.sizes.rounding = rounding.clamp(ROUNDINGS[0], ROUNDINGS[1]);
    }

    /// `balanced` are as for [`gap`].
    pub fn report(
        &mut self,
        at: &Point,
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
            let power =
                if gap < found.largest() * values.magnitude / FAR_BELOW { 0.5 } else { 1.0 };
            found.largest() * (enough / gap).powf(power).min(FALL)
        };
        self.threshold = gap.map_or(if is_early { self.tol.sqrt() } else { self.tol }, next);
        // A gap that is finite gets several doublings of the steps to fall, unless the residuals are at rounding.
        let is_due = found.largest() <= SETTLED
            || (found.largest() <= self.tol && iterations >= 2 * self.last_strike);
        self.last_strike = if is_due { iterations } else { self.last_strike };
        // A gap that may pass only for a constant in the objective needs the residuals to agree.
        let is_small = gap.is_some_and(|gap| gap <= self.tol * values.size(self.tol));
        let is_out_of_reach = gap.is_none_or(|gap| {
            gap <= SETTLED * objective.abs() || (is_due && self.stall.record(gap, true))
        });
        let is_proven = gap.is_some_and(|gap| gap <= enough);
        let is_asked = !is_proven && (is_small || is_out_of_reach);
        if is_asked && found.largest() <= self.tol {
            let before = found.largest();
            found = self.tightened(found, at, &values, scale);
            self.threshold = before * (self.tol / found.largest()).min(FALL);
        } else if is_asked {
            self.threshold = self.threshold.max(self.tol);
        }
        let passed = if is_small { Certificate::DualityGap } else { Certificate::Residuals };
        let certificate =
            (is_proven || (is_asked && found.largest() <= self.tol)).then_some(passed);
        let certificate = certificate.filter(|_| objective.is_finite());
        self.is_lost = certificate.is_some() && self.is_at_barrier(at, &values);
        Report {
            certificate: certificate.filter(|_| !self.is_lost),
            objective,
            gap,
            kkt_residual: None,
            residuals: Some(found),
            iterations,
        }
    }

    /// The residuals with what their norms can hide: an offset, a large entry, or a slow fall without end.
    fn tightened(&self, found: Residuals, at: &Point, values: &Values, scale: f64) -> Residuals {
        let Self { problem, sizes, .. } = self;
        let violations = values.broken.iter().map(|&k| violation(problem, at, k, sizes));
        let primal = violations.fold(found.primal, f64::max);
        // Without an objective, only the constraints count.
        let share = |cost: f64, size: f64| if size > 0.0 { cost / size } else { 0.0 };
        let size = values.size(self.tol);
        let moving = share(gain_by_moving(at, sizes, &self.milestones[0]), size);
        let stretching = share(gain_by_stretching(problem, at, sizes, values.objective()), scale);
        let goal = [values.objective(), AMPLE * self.tol * size];
        let descending = share(gain_by_descending(problem, at, sizes, goal), size);
        Residuals {
            primal: primal.max(share(worth(problem, at, &values.penalties, sizes, self.tol), size)),
            dual: found.dual.max(moving).max(stretching).max(descending),
        }
    }

    fn is_at_barrier(&self, at: &Point, values: &Values) -> bool {
        let first = Some(self.origin.magnitude).filter(|it| it.is_finite()).unwrap_or(0.0);
        let mut terms = self.problem.terms.iter().zip(&at.pairs);
        terms.any(|(term, it)| is_lost_at_barrier(term.penalty, &it.z, values.magnitude.max(first)))
    }
}
