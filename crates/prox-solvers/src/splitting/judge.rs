use super::composite::Composite;
use super::gap::{Values, gap};
use super::point::Point;
use super::residuals::{ROUNDINGS, Yardsticks, residuals, worth};
use crate::driver::Stall;
use crate::results::{Certificate, Report};

/// After a gap that fails, the residuals must fall to this share at least before the next.
const FALL: f64 = 0.8;
/// A relative gap this many times below the residuals seems to fall with their square.
const FAR_BELOW: f64 = 10.0;
/// Residuals this small are about rounding error. After so many checks there, a gap counts as out of reach.
const SETTLED: f64 = 1e-13;
const PATIENCE: usize = 3;
/// What the allowance for rounding grows by, while the residuals do not fall.
const LENIENCE: f64 = 4.0;

/// The costly check, and when the next is worth making.
pub struct Judge<'p> {
    problem: &'p Composite<'p>,
    tol: f64,
    pub sizes: Yardsticks,
    /// The residual at which the next may pass.
    pub threshold: f64,
    pub is_outside: bool,
    stall: Stall,
    /// The steps at which that was last asked.
    last_strike: usize,
}

impl<'p> Judge<'p> {
    pub fn new(problem: &'p Composite<'p>, sizes: Yardsticks, tol: f64) -> Self {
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

    /// At each doubling of the steps, with the larger residual then and now.
    pub fn review(&mut self, then: f64, now: f64) {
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
        let (objective, enough) = (values.objective(), self.tol * values.magnitude());
        self.is_outside = values.is_outside;
        self.sizes.objective = if objective.is_finite() { values.magnitude() } else { 0.0 };
        self.sizes.largest_objective = self.sizes.largest_objective.max(self.sizes.objective);
        let mut found = residuals(self.problem, at, &self.sizes);
        // A gap falls at most with the square of the residuals, so a cold start needs none.
        let is_early = iterations == 0 && found.largest() > self.tol.sqrt();
        let gap = (!is_early).then(|| gap(self.problem, at, &values, balanced, enough)).flatten();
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
                found.primal.max(worth(self.problem, at, &values.penalties, &self.sizes));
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
