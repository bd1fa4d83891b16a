//! The outer loop's decisions. They are functions of a few numbers, and never see a matrix.

use crate::certificate::{Assessment, ROUNDING};
use crate::driver::{Check, Engine};
use crate::newton::working_set::sweep::{InnerTolerance, Sweeps};
use crate::results::Reason;

/// The next step is taken to be at most this many times the last model's error per length.
const NEXT_STEP_FACTOR: f64 = 3.0;
/// Sweeps aim at this fraction of the tolerance, so that one check is usually enough.
const TARGET_FRACTION: f64 = 0.7;
/// They also go on to this fraction of the last model's last sweep, so that each model makes progress.
const MAX_SWEEP_RATIO: f64 = 0.5;
/// How far sweeps can shrink on one model: a rounded Hessian is good for about five digits, and that
/// of another point for one.
const QUADRATIC_ACCURACY: f64 = 1e-5;
const NEWTON_ACCURACY: f64 = 0.2;
/// A sweep this many times its rounding error is long enough to calibrate by.
const MIN_SIGNAL_TO_NOISE: f64 = 1e3;
/// The model's own gradient serves while its error is this fraction of the tolerance.
const MAX_MODEL_ERROR: f64 = 0.3;
/// A step below this fraction of the last is progress, even if the objective cannot show it.
const PROGRESS_RATIO: f64 = 0.9;
/// A Hessian serves while steps shrink at these rates: if it follows each step, and if it is old.
const FOLLOWED_RATE: f64 = 0.7;
const STALE_RATE: f64 = 0.2;
/// Below this error a new Hessian doubles the digits, so one that costs nothing is always taken.
const QUADRATIC_PHASE_ERROR: f64 = 1e-6;
/// This many steps in a row that each keep this fraction of the last one's length are a crawl.
const CRAWL_STEPS: usize = 3;
const CRAWL_RATIO: f64 = 0.8;

/// What one strength is solved to.
#[derive(Clone, Copy)]
pub struct Goal {
    pub tol: f64,
    pub null_loss: f64,
    /// As in the inner solver's `Tuning`.
    pub last_gain: f64,
    pub is_quadratic: bool,
    /// Whether only exact gradients count, since the model's own have proved too optimistic.
    pub must_confirm: bool,
}

/// One outer iteration: sweeps on a model, and the step to where they led.
#[derive(Clone, Copy)]
pub struct Iteration {
    /// Or the limit that cut them short.
    pub sweeps: Result<Sweeps, Reason>,
    pub engine: Engine,
    /// The step's length in the Hessian's norm.
    pub length: f64,
    /// The new expansion point, unless the step led uphill.
    pub reached: Option<Assessment>,
    pub is_full_step: bool,
    /// How far the loss there is from the model's.
    pub model_error: f64,
    /// Whether the model already has the Hessian there, and whether a new one costs nothing.
    pub is_hessian_current: bool,
    pub is_hessian_free: bool,
}

/// The iterations so far at one strength.
pub struct History {
    goal: Goal,
    /// Of the expansion point.
    pub latest: Assessment,
    /// The relative error per relative length of a sweep, as last seen. It tells when to check.
    pub error_per_length: f64,
    was_met: bool,
    last_sweep: f64,
    last_step: f64,
    n_slow: usize,
}

impl Iteration {
    pub fn n_sweeps(&self) -> usize {
        self.sweeps.map_or(0, |sweeps| sweeps.count)
    }

    /// Whether it led uphill although nothing was rounded.
    fn has_failed_exactly(&self) -> bool {
        self.reached.is_none() && self.engine == Engine::ResidualF64
    }

    /// Whether it failed since its sweeps grew.
    pub fn has_diverged(&self) -> bool {
        let has_grown = |sweeps: Sweeps| !(sweeps.last <= sweeps.first || sweeps.first.is_nan());
        self.has_failed_exactly() && self.sweeps.is_ok_and(has_grown)
    }
}

impl History {
    pub fn new(goal: Goal, latest: Assessment, error_per_length: f64) -> Self {
        let (last_sweep, last_step) = (f64::INFINITY, f64::INFINITY);
        Self { goal, latest, error_per_length, was_met: false, last_sweep, last_step, n_slow: 0 }
    }

    pub fn is_met(&self) -> bool {
        self.latest.certificate.is_some() || self.latest.relative_error <= self.goal.tol
    }

    pub fn must_confirm(&self) -> bool {
        self.goal.must_confirm || self.is_crawling()
    }

    pub fn is_crawling(&self) -> bool {
        self.n_slow >= CRAWL_STEPS
    }

    /// Whether a point at `objective` may be assessed by the model, whose error is within `error_bound`.
    /// Only the check of all groups certifies, so that is safe.
    pub fn trusts_model(&self, error_bound: f64, objective: f64) -> bool {
        !self.goal.must_confirm
            && error_bound <= MAX_MODEL_ERROR * self.goal.tol * objective.min(self.latest.objective)
    }

    /// For the next sweeps, whose products have this relative `precision`.
    pub fn inner_tolerance(&self, precision: f64, sweeps: usize) -> InnerTolerance {
        let size = self.latest.objective.abs().min(self.goal.null_loss.abs()).sqrt();
        let enough = TARGET_FRACTION * self.goal.tol * size / self.error_per_length;
        InnerTolerance {
            length: enough.min(MAX_SWEEP_RATIO * self.last_sweep).min(self.settled_length()),
            noise: f64::EPSILON * self.latest.magnitude,
            reduction: if self.goal.is_quadratic { QUADRATIC_ACCURACY } else { NEWTON_ACCURACY },
            precision,
            sweeps,
        }
    }

    /// Records an iteration, and says whether it has met the goal.
    pub fn check(&mut self, iteration: &Iteration) -> Check {
        let sweeps = match iteration.sweeps {
            Ok(sweeps) if !(sweeps.first.is_nan() && iteration.has_failed_exactly()) => sweeps,
            ended => {
                let reason = ended.err().unwrap_or(Reason::NotFinite);
                return Check::new(self.latest.report(0), false, Some(reason));
            }
        };
        let before = self.latest;
        if let Some(reached) = iteration.reached {
            self.calibrate(reached, sweeps.last);
        }
        let is_idle = self.is_idle(iteration, sweeps, &before);
        // What the model got wrong along this step tells what the next could gain.
        let surprise = iteration.model_error - before.rounding();
        let is_settled = self.goal.is_quadratic
            || is_idle
            || NEXT_STEP_FACTOR * surprise <= iteration.length * self.settled_length();
        let is_done = self.is_met() && (is_settled || self.was_met);
        self.was_met |= self.is_met();
        Check { report: self.latest.report(0), is_done, is_idle, ended: None }
    }

    /// Goes on from an iteration that has been checked. Returns whether the next needs a new Hessian.
    pub fn go_on(&mut self, iteration: &Iteration, is_stuck: bool) -> bool {
        let needs_hessian = !self.goal.is_quadratic && self.needs_hessian(iteration);
        self.goal.must_confirm |= is_stuck;
        self.n_slow =
            if iteration.length > CRAWL_RATIO * self.last_step { self.n_slow + 1 } else { 0 };
        self.last_step = iteration.length;
        needs_hessian
    }

    fn calibrate(&mut self, reached: Assessment, last_sweep: f64) {
        let seen = reached.relative_error * reached.objective.abs().sqrt() / last_sweep;
        if seen.is_normal()
            && last_sweep > MIN_SIGNAL_TO_NOISE * f64::EPSILON * self.latest.magnitude
        {
            self.error_per_length = (self.error_per_length * seen).sqrt();
        }
        (self.latest, self.last_sweep) = (reached, last_sweep);
    }

    /// Whether rounding alone explains the iteration.
    fn is_idle(&self, iteration: &Iteration, sweeps: Sweeps, before: &Assessment) -> bool {
        let noise = ROUNDING * self.latest.magnitude;
        // After Newton steps, a short sweep says nothing of a loss that is not quadratic.
        let has_gained = !self.goal.is_quadratic
            && ((noise..PROGRESS_RATIO * self.last_step).contains(&iteration.length)
                || self.latest.objective < before.objective - before.rounding());
        iteration.has_failed_exactly() || !(has_gained || sweeps.first > noise)
    }

    fn needs_hessian(&self, iteration: &Iteration) -> bool {
        let rate = if iteration.is_hessian_current { FOLLOWED_RATE } else { STALE_RATE };
        let has_served = iteration.is_full_step
            && iteration.length < rate * self.last_step
            && iteration.sweeps.is_ok_and(|sweeps| sweeps.last <= sweeps.first);
        !has_served
            || (iteration.is_hessian_free && self.latest.relative_error < QUADRATIC_PHASE_ERROR)
    }

    /// The length of a sweep that gains too little to go on for.
    fn settled_length(&self) -> f64 {
        (self.goal.last_gain * self.goal.tol * self.goal.null_loss.abs()).sqrt()
    }
}
