mod anchoring;
mod curvature;

use prox_core::BlockPenalty;
use prox_core::vector::{is_zero, sum};
use prox_losses::Curvature;

use super::descent::{Descent, Moves, Until};
use super::model::Model;
use super::newton;
use super::oracle::Oracle;
use super::strategy::{Engine, Strategy};
use super::updates::Slot;
use crate::Reason;
use crate::SolveError;
use crate::certificate::{Assessment, ROUNDING};
use crate::free_block::MAX_FREE;
use crate::layout::Layout;
use crate::method::Stage;
use crate::monitor::Monitor;
use crate::stall::Stall;

/// Rounds without progress before a tolerance counts as out of reach.
const PATIENCE: usize = 5;
/// Rounds in a row that hardly shrink before Newton steps are lengthened.
const CRAWL: usize = 3;
/// What a round's last sweep may gain, as a share of `tol` times the null loss.
const SETTLED: f64 = 2e-5;
/// The size of the blocks of unpenalised columns, where they are too many for one.
const FREE_CHUNK: usize = 64;

/// One attempt at one strength.
pub struct Task<'s> {
    pub stage: Stage<'s>,
    pub tol: f64,
    /// Those of earlier attempts.
    pub iterations: usize,
    /// An earlier solution, and how far to extend the line from it.
    pub trend: Option<(Vec<f64>, f64)>,
    /// Whether the start is known to fail the full check.
    pub has_failed: bool,
    /// Whether the model's own estimate of the gradient has proved too optimistic.
    pub must_confirm: bool,
    /// Whether the latest rounds have hardly shrunk.
    is_crawling: bool,
}

impl<'s> Task<'s> {
    pub fn new(stage: Stage<'s>, tol: f64) -> Self {
        Self {
            stage,
            tol,
            iterations: 0,
            trend: None,
            has_failed: false,
            must_confirm: false,
            is_crawling: false,
        }
    }
}

#[derive(Clone, Copy)]
struct Reached {
    assessment: Assessment,
    is_full_step: bool,
}

/// The problem on the working set.
pub struct Subproblem<'a> {
    model: Model<'a>,
    descent: Descent,
    strategy: Strategy<'a>,
    /// The relative error per relative length of a sweep, as last seen. It tells when to check.
    error_per_move: f64,
    /// The error in the anchor's objective and gap from taking the model's word.
    blur: f64,
    /// Whether the oracle stands at the anchor, and the model has its Hessian and tracks its rows.
    is_in_step: bool,
}

impl<'a> Subproblem<'a> {
    pub fn new(curvature: Curvature<'a>, n_stored: usize, null_loss: f64) -> Self {
        let strategy = Strategy::new(curvature, n_stored, null_loss);
        let model = Model::new(strategy.updates());
        let mut descent = Descent::new();
        descent.total_weight = strategy.curvature.weights.as_deref().map_or(1.0, sum);
        Self { model, descent, strategy, error_per_move: 1.0, blur: 0.0, is_in_step: false }
    }

    pub fn may_drop_groups(&self) -> bool {
        self.strategy.engine() != Engine::Gram
    }

    pub fn beta(&self) -> &[f64] {
        self.model.current.beta()
    }

    /// Takes on a new working set, with `n_stages` strengths still to solve. It needs an anchor.
    pub fn cover(
        &mut self,
        layout: &Layout,
        penalty: &dyn BlockPenalty,
        n_stages: usize,
        oracle: &mut Oracle<'_>,
    ) {
        let n_free = layout.n_free();
        let chunk = if n_free <= MAX_FREE { MAX_FREE } else { FREE_CHUNK };
        let free = (0..n_free).step_by(chunk).map(|start| start..n_free.min(start + chunk));
        let blocks = (layout.n_groups()..).zip(free).chain(layout.members());
        self.model.slots = blocks.map(|(block, span)| Slot { block, span }).collect();
        self.model.n_free_slots = n_free.div_ceil(chunk);
        self.strategy.expect(oracle.is_quadratic().then_some(n_stages));
        self.choose_engine(layout);
        // A constant Hessian's diagonal has the columns' norms for free.
        if !oracle.is_quadratic() {
            oracle.measure(layout);
        }
        let norms = oracle.is_quadratic().then_some(&mut oracle.certifier.norms[..]);
        self.descent.cover(&self.model, layout, penalty, &self.strategy.curvature, norms);
    }

    /// Solves from the anchor, and leaves the anchor at the result. Returns the iterations so far
    /// at this strength, and the reason if the tolerance was not met.
    pub fn solve(
        &mut self,
        layout: &Layout,
        oracle: &mut Oracle<'a>,
        mut task: Task<'_>,
        monitor: &Monitor<'_, '_>,
    ) -> Result<(usize, Option<Reason>), SolveError> {
        let Stage { penalty, lambda, .. } = task.stage;
        let tol = task.tol;
        let is_met = |at: &Assessment| at.certificate.is_some() || at.relative_error <= tol;
        let mut latest = self.assess_anchor(layout, &oracle.certifier, penalty);
        let mut report = oracle.certifier.report(&latest, task.iterations);
        // At λ_max a sweep could only add rounding errors to exact zeros.
        let is_exact = is_met(&latest) && latest.relative_error <= 1e-12;
        if is_exact && !task.has_failed && is_zero(&self.beta()[layout.n_free()..]) {
            return Ok((report.iterations, None));
        }
        if !oracle.is_quadratic() && !self.is_in_step && self.strategy.engine() == Engine::Rounded {
            oracle.probe(layout, 1, self.beta())?;
            self.follow_curvature(oracle);
        }
        if let Some((before, stride)) = &task.trend {
            self.descent.follow_trend(&mut self.model, penalty, before, *stride);
        }
        self.model.start_journey();
        let (mut stall, mut wants_newton, mut was_met) = (Stall::new(PATIENCE), false, false);
        let (mut last_sweep, mut last_round, mut n_slow) = (f64::INFINITY, f64::INFINITY, 0);
        self.strategy.begin(task.has_failed);
        loop {
            let started = report.iterations;
            let until = self.plan_round(oracle, tol, &latest, last_sweep);
            let moves =
                self.round(layout, penalty, wants_newton.then_some(started), until, &mut || {
                    monitor.iterate(lambda, &mut report)
                });
            let (travelled, promised) = (self.model.energy().sqrt(), self.model.loss());
            let (objective, rounding) = (latest.objective, latest.rounding());
            self.model.extend_journey();
            let reached = self.move_anchor(layout, oracle, &task, &latest)?;
            let Moves { first, last } = match moves {
                Ok(moves) => moves,
                Err(reason) => return Ok((report.iterations, Some(reason))),
            };
            let has_failed_exactly = reached.is_none() && self.strategy.engine() == Engine::Exact;
            match reached {
                Some(Reached { assessment, is_full_step }) => {
                    (latest, last_sweep) = (assessment, last);
                    if !is_full_step {
                        self.model.journey.clear();
                    }
                    self.calibrate(&latest, last, until);
                }
                None if has_failed_exactly && first.is_nan() => {
                    return Ok((report.iterations, Some(Reason::NotFinite)));
                }
                None => {
                    if has_failed_exactly && !(last <= first) {
                        self.descent.restrain();
                        let norms =
                            oracle.is_quadratic().then_some(&mut oracle.certifier.norms[..]);
                        self.descent.cover(
                            &self.model,
                            layout,
                            penalty,
                            &self.strategy.curvature,
                            norms,
                        );
                    }
                    self.strategy.distrust();
                    self.model.journey.clear();
                }
            }
            report = oracle.certifier.report(&latest, report.iterations);
            // After Newton steps, a short sweep says nothing of a loss that is not quadratic.
            let is_closing_in =
                (ROUNDING * latest.magnitude..0.9 * last_round).contains(&travelled);
            let has_gained = !oracle.is_quadratic()
                && (is_closing_in || latest.objective < objective - rounding);
            let is_idle =
                has_failed_exactly || !(has_gained || first > ROUNDING * latest.magnitude);
            // What the model got wrong along this round's move tells what the next could gain.
            let surprise = (self.model.at_anchor().1 - promised).abs() - rounding;
            let is_settled = oracle.is_quadratic()
                || is_idle
                || 3.0 * surprise <= travelled * settled(oracle, tol);
            if is_met(&latest) && (is_settled || std::mem::replace(&mut was_met, true)) {
                return Ok((report.iterations, None));
            } else if stall.record(latest.error, is_idle) {
                return Ok((report.iterations, Some(Reason::Stalled)));
            }

            task.must_confirm |= stall.is_suspected();
            self.strategy.count_sweeps(report.iterations - started);
            wants_newton = self
                .strategy
                .wants_newton(newton::size(&self.model, penalty), stall.is_suspected());
            // An old Hessian serves for as long as the steps that it gives shrink fast.
            let rate = if self.is_in_step { 0.7 } else { 0.2 };
            let has_served = reached.is_some_and(|reached| reached.is_full_step)
                && travelled < rate * last_round
                && last <= first;
            // Near the end, a new one doubles the digits, and a tiny one costs nothing.
            let is_worth_it = self.strategy.is_tiny() && latest.relative_error < 1e-6;
            if !oracle.is_quadratic()
                && (!has_served || is_worth_it || self.strategy.would_change(layout))
            {
                self.renew_curvature(layout, oracle, penalty, reached.is_some())?;
            } else if oracle.is_quadratic() {
                self.choose_engine(layout);
            }
            n_slow = if travelled > 0.8 * last_round { n_slow + 1 } else { 0 };
            (last_round, task.is_crawling) = (travelled, n_slow >= CRAWL);
            self.model.return_to_anchor();
        }
    }

    fn plan_round(
        &self,
        oracle: &Oracle<'_>,
        tol: f64,
        latest: &Assessment,
        last_sweep: f64,
    ) -> Until {
        let size = latest.objective.abs().min(oracle.certifier.null_loss.abs()).sqrt();
        Until {
            length: (0.7 * tol * size / self.error_per_move)
                .min(0.5 * last_sweep)
                .min(settled(oracle, tol)),
            noise: f64::EPSILON * latest.magnitude,
            // A rounded Hessian is good for about five digits, and that of another point for two.
            share: if oracle.is_quadratic() { 1e-5 } else { 0.02 },
            precision: self.strategy.precision(),
            sweeps: self.strategy.sweeps_per_round(),
        }
    }

    fn calibrate(&mut self, reached: &Assessment, last_sweep: f64, until: Until) {
        let seen = reached.relative_error * reached.objective.abs().sqrt() / last_sweep;
        if seen.is_normal() && last_sweep > 1e3 * until.noise {
            self.error_per_move = (self.error_per_move * seen).sqrt();
        }
    }

    fn round(
        &mut self,
        layout: &Layout,
        penalty: &dyn BlockPenalty,
        newton_after: Option<usize>,
        mut until: Until,
        may_go_on: &mut impl FnMut() -> Result<(), Reason>,
    ) -> Result<Moves, Reason> {
        if let Some(sweeps) = newton_after {
            self.strategy.count_newton(newton::descend(
                &mut self.model,
                layout,
                penalty,
                sweeps,
                &mut *may_go_on,
            )?);
            // The model is no more accurate for the sweeps than for the way that these steps came.
            until.length = until.length.max(until.share.powi(2) * self.model.energy().sqrt());
        }
        self.descent.run(&mut self.model, penalty, until, may_go_on)
    }
}

/// The length of a sweep that gains too little to go on for.
///
/// A gap is usually a thousand times the true error, but not with few active groups. Sweeps are
/// cheap there, so they go on until all strengths are about equally accurate.
fn settled(oracle: &Oracle<'_>, tol: f64) -> f64 {
    (SETTLED * tol * oracle.certifier.null_loss.abs()).sqrt()
}
