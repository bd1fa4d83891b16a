//! Solves one strength on the working set. Models only steer: each point is measured on the loss's own data.

use prox_core::BlockPenalty;
use prox_iterates::WorkingSet;
use prox_losses::BlockLoss;

use super::columns::Columns;
use super::newton::Face;
use super::sweep::{Expansion, Memory, Sweeper};
use crate::block_cd::Oracle;
use crate::certificate::Assessment;
use crate::driver::{Meter, Stall};
use crate::results::{Reason, Result};

/// Idle iterations without progress before a tolerance counts as out of reach.
const PATIENCE: usize = 12;
/// Sweeps aim at this share of the tolerance, since missing it costs another iteration.
const AIM: f64 = 0.3;
/// The sweeps on one model end at a share of the first's length within these bounds. A model in `f32` is good
/// for no less than the first, and that of a loss that is not quadratic for no less than the second.
const LEAST_SHARES: [f64; 2] = [1e-4, 0.1];
const MOST_SHARE: f64 = 0.3;
const MAX_SWEEPS: usize = 500;
/// Every this many sweeps also visit the zeros.
const FULL_SWEEP_PERIOD: usize = 3;
/// A sweep's cost in multiplications of a Newton step: for each stored entry, and for each column.
const ENTRY_COST: f64 = 2.0;
const COLUMN_COST: f64 = 1000.0;
/// Measuring a point costs about this many sweeps.
const MEASURE_COST: f64 = 3.0;
/// A step is halved until it leads downhill, at most this often.
const MAX_HALVINGS: usize = 60;

pub struct Subproblem<'a> {
    pub oracle: Oracle<'a>,
    pub set: WorkingSet,
    /// The compact point at which the oracle stands, and the gradient there.
    pub beta: Vec<f64>,
    pub gradient: Vec<f64>,
    columns: Columns<'a>,
    memory: Memory,
}

/// One attempt at one strength.
pub struct Task<'t> {
    pub penalty: &'t dyn BlockPenalty,
    /// Its weights times its strength, one for each penalised column of the working set.
    pub weights: Vec<f64>,
    pub tol: f64,
}

impl<'a> Subproblem<'a> {
    pub fn new(loss: &'a dyn BlockLoss, penalty: &dyn BlockPenalty, tol: f64) -> Result<Self> {
        let set = WorkingSet::free_columns(penalty);
        let oracle = Oracle::new(loss, penalty, &set, tol)?;
        let columns = Columns::new(loss.curvature(), Some(oracle.certifier.null_loss));
        let (beta, gradient, memory) = Default::default();
        Ok(Self { oracle, set, beta, gradient, columns, memory })
    }

    fn objective(&self, penalty: &dyn BlockPenalty, beta: &[f64]) -> f64 {
        self.oracle.value(0) + self.set.penalty_at(penalty, beta)
    }

    /// Moves to a predicted point, unless that is worse.
    pub fn try_start(&mut self, penalty: &dyn BlockPenalty, mut ahead: Vec<f64>) -> Result<()> {
        let objective = self.objective(penalty, &self.beta);
        self.oracle.move_to(&self.set, 1, &mut ahead)?;
        if self.objective(penalty, &ahead) <= objective {
            self.beta = ahead;
        } else {
            self.oracle.move_to(&self.set, 1, &mut self.beta)?;
        }
        self.oracle.gradients(self.set.columns(), &mut self.gradient)
    }

    fn assess(&self, penalty: &dyn BlockPenalty) -> Assessment {
        self.oracle.assess(penalty, 0, &self.set, &self.beta, &self.gradient)
    }

    /// Takes at least one iteration. Returns the reason if the tolerance was not met.
    pub fn solve(&mut self, task: &Task<'_>, meter: &mut Meter<'_, '_>) -> Result<Option<Reason>> {
        let (typical, columns) = (self.oracle.loss.curvature(), self.set.columns().to_vec());
        let sweep_cost = ENTRY_COST * typical.design.n_stored(&columns) as f64
            + COLUMN_COST * columns.len() as f64;
        self.columns.cover(&columns);
        let (mut now, mut stall) = (self.assess(task.penalty), Stall::new(PATIENCE));
        // The sweeps since the last Newton step. One is due once they have cost as much as it will.
        let mut spent = 0.0;
        loop {
            meter.report = now.report(meter.report.iterations);
            let (done, face) = (meter.report.iterations, Face::new(self.expansion(task)));
            let price = face.cost(&typical, &columns).map(|cost| cost / sweep_cost);
            let is_due =
                price.is_some_and(|it| spent > 0.0 && (spent >= it || stall.is_suspected()));
            let (target, ended) = if is_due {
                if let Err(reason) = meter.iterate(None) {
                    return Ok(Some(reason));
                }
                let local = self.oracle.local_curvature().unwrap_or_else(|| typical.clone());
                (face.step(self.expansion(task), &local, &columns), None)
            } else {
                let most = price.map_or(MAX_SWEEPS, |it| MAX_SWEEPS.min((it - spent) as usize));
                let (target, ended) = self.sweep(task, now.relative_error, most, meter);
                (Some(target), ended)
            };
            let n_sweeps = (meter.report.iterations - done) as f64;
            spent = if is_due { 0.0 } else { spent + n_sweeps + MEASURE_COST };

            let before = now;
            if let Some(target) = target {
                self.line_search(task.penalty, target, before.objective + before.rounding())?;
                self.oracle.gradients(&columns, &mut self.gradient)?;
                now = self.assess(task.penalty);
            }
            if now.certificate.is_some() || now.relative_error <= task.tol || ended.is_some() {
                return Ok(ended);
            }
            let is_idle = !(before.objective - now.objective > now.rounding());
            if !is_idle {
                // The gap swings while clusters change, so only idle iterations in a row count.
                stall = Stall::new(PATIENCE);
            }
            if stall.record(now.error, is_idle) {
                return Ok(Some(Reason::Stalled));
            } else if stall.is_suspected() && is_due && self.columns.is_rounded {
                (self.columns, self.memory) =
                    (Columns::new(typical.clone(), None), Memory::default());
                self.columns.cover(&columns);
            }
        }
    }

    fn expansion<'e>(&'e self, task: &'e Task<'_>) -> Expansion<'e> {
        let (beta, gradient) = (&self.beta, &self.gradient);
        Expansion { beta, gradient, n_free: self.set.n_free(), weights: &task.weights }
    }

    /// Sweeps on the model until they have shrunk as the `error` must, or there have been the `most`.
    fn sweep(
        &mut self,
        task: &Task<'_>,
        error: f64,
        most: usize,
        meter: &mut Meter<'_, '_>,
    ) -> (Vec<f64>, Option<Reason>) {
        let Self { oracle, set, beta, gradient, columns, memory } = self;
        let at = Expansion { beta, gradient, n_free: set.n_free(), weights: &task.weights };
        let squares =
            Vec::from_iter(set.columns().iter().map(|&j| oracle.certifier.norms[j].powi(2)));
        let is_quadratic = oracle.is_quadratic();
        if let Some(local) = oracle.local_curvature() {
            columns.follow(local, set.columns());
        }
        let least = LEAST_SHARES[usize::from(!is_quadratic)];
        let share = (AIM * task.tol / error).max(least).min(MOST_SHARE);
        columns.expanded(|columns| {
            let mut sweeper = Sweeper::new(at, columns, memory, &squares, is_quadratic);
            let (mut first, mut is_short) = (0f64, false);
            for count in 0.. {
                if let Err(reason) = meter.iterate(None) {
                    return (sweeper.beta, Some(reason));
                }
                let is_full = is_short || count % FULL_SWEEP_PERIOD == 0;
                let length = sweeper.sweep(is_full).sqrt();
                first = first.max(length);
                is_short = !(length > share * first);
                if (is_short && is_full) || count >= most {
                    break;
                }
            }
            (sweeper.beta, None)
        })
    }

    /// Moves towards `trial`, as far as leaves the objective at most at the `limit`.
    fn line_search(
        &mut self,
        penalty: &dyn BlockPenalty,
        mut trial: Vec<f64>,
        limit: f64,
    ) -> Result<()> {
        for _ in 0..MAX_HALVINGS {
            self.oracle.probe(&self.set, 1, &trial)?;
            if self.objective(penalty, &trial) <= limit {
                self.beta = trial;
                return self.oracle.minimise_free(&self.set, &mut self.beta);
            }
            trial
                .iter_mut()
                .zip(&self.beta)
                .for_each(|(trial, start)| *trial = trial.midpoint(*start));
        }
        self.oracle.move_to(&self.set, 1, &mut self.beta)
    }
}
