//! The working set's quadratic model, and the upkeep of its Hessian and its engine.

use prox_core::BlockPenalty;
use prox_core::vector::sum;
use prox_design::for_each_fetched;
use prox_iterates::WorkingSet;
use prox_losses::Curvature;

use super::oracle::Oracle;
use crate::certificate::{Assessment, Evidence};
use crate::driver::Engine;
use crate::newton::working_set::hessian::{Shape, Slot, Strategy, updates};
use crate::newton::working_set::sweep::{InnerSolver, QuadraticModel, Sweeper};
use crate::results::Result;
use crate::unpenalised::MAX_FREE;

/// The size of the blocks of unpenalised columns, where they are too many for one.
const FREE_CHUNK: usize = 64;
/// Down to this tolerance, copies in 16 bits need no more exact gradients than those in `f32`.
const MIN_COARSE_TOL: f64 = 1e-5;

/// The problem on the working set.
pub struct Subproblem<'a> {
    pub working_set: WorkingSet,
    pub oracle: Oracle<'a>,
    pub(super) model: QuadraticModel<'a>,
    pub(super) sweeper: Sweeper,
    pub(super) strategy: Strategy,
    pub(super) curvature: Curvature<'a>,
    /// A typical residual.
    unit: f64,
    /// The strengths that are still to be solved.
    n_stages: usize,
    /// Whether the updates have ever followed a changing Hessian.
    is_followed: bool,
    /// As in the last strength's `History`.
    pub(super) error_per_length: f64,
    /// The error in the expansion point's objective and gap, from gradients that the model gave.
    pub(super) error_bound: f64,
    /// Whether the oracle stands at the expansion point, and the model has its Hessian and tracks its rows.
    pub(super) is_current: bool,
}

impl<'a> Subproblem<'a> {
    pub fn new(
        working_set: WorkingSet,
        oracle: Oracle<'a>,
        inner: Box<dyn InnerSolver>,
        curvature: Curvature<'a>,
        n_stored: usize,
        engine: Option<Engine>,
    ) -> Self {
        let (n_rows, weight) = (curvature.design.n_rows(), curvature.weights.as_deref().map(sum));
        let strategy = Strategy::new(n_rows, n_stored, engine, inner.tuning());
        let is_coarse = oracle.certifier.tol >= MIN_COARSE_TOL;
        let residual = (oracle.certifier.null_loss / weight.unwrap_or(n_rows as f64)).sqrt();
        let unit = if residual.is_normal() { residual } else { 1.0 };
        let mut sweeper = Sweeper::new(inner);
        sweeper.steps.total_weight = weight.unwrap_or(1.0);
        Self {
            working_set,
            oracle,
            model: QuadraticModel::new(updates(&strategy, &curvature, unit, is_coarse)),
            sweeper,
            strategy,
            curvature,
            unit,
            n_stages: 0,
            is_followed: false,
            error_per_length: 1.0,
            error_bound: 0.0,
            is_current: false,
        }
    }

    pub fn may_drop_groups(&self) -> bool {
        self.strategy.engine() != Engine::Gram
    }

    pub fn beta(&self) -> &[f64] {
        self.model.current.beta()
    }

    /// Takes on a changed working set, with `n_stages` strengths still to solve. An expansion must follow.
    pub fn cover(&mut self, penalty: &dyn BlockPenalty, n_stages: usize) {
        let n_free = self.working_set.n_free();
        let chunk = if n_free <= MAX_FREE { MAX_FREE } else { FREE_CHUNK };
        let free = (0..n_free).step_by(chunk).map(|start| start..n_free.min(start + chunk));
        let blocks = (self.working_set.n_groups()..).zip(free).chain(self.working_set.members());
        self.model.slots = blocks.map(|(block, span)| Slot { block, span }).collect();
        self.model.n_free_slots = n_free.div_ceil(chunk);
        self.n_stages = n_stages;
        self.choose_engine();
        if !self.oracle.is_quadratic() {
            self.oracle.measure(&self.working_set);
        }
        self.prepare_blocks(penalty);
    }

    /// Expands the loss at `beta`, from its exact gradient and value.
    pub fn expand_at(&mut self, beta: &[f64], gradient: &[f64], loss: f64) {
        (self.error_bound, self.is_current) = (0.0, false);
        self.model.expand_at(beta, gradient, loss);
    }

    /// The expansion point, as far as the model can tell.
    pub(super) fn assess(&self, penalty: &dyn BlockPenalty) -> Assessment {
        let (gradient, loss) = self.model.expansion();
        let mut gradient = gradient.to_vec();
        if self.model.n_free_slots == 1 {
            // The oracle will see to that before any check.
            gradient[..self.working_set.n_free()].fill(0.0);
        }
        let evidence = Evidence {
            working_set: &self.working_set,
            beta: self.beta(),
            gradient: &gradient,
            loss,
            loss_gap: &|scale: f64| Some((1.0 - scale).powi(2) * loss),
            rounding_scale: Some((2.0 * loss).sqrt()),
            free_excess: 0.0,
        };
        self.oracle.certifier.assess(penalty, evidence)
    }

    pub(super) fn shorten_block_steps(&mut self, penalty: &dyn BlockPenalty) {
        self.sweeper.steps.shorten_steps();
        self.prepare_blocks(penalty);
    }

    /// Gets the model ready for the next outer iteration.
    pub(super) fn update_model(
        &mut self,
        penalty: &dyn BlockPenalty,
        needs_hessian: bool,
        is_oracle_there: bool,
    ) -> Result<()> {
        if self.oracle.is_quadratic() {
            self.choose_engine();
            self.model.updates.cover(&self.working_set, &self.model.slots);
        } else if needs_hessian || self.strategy.would_change(self.shape()) {
            if !is_oracle_there {
                self.oracle.probe(&self.working_set, 1, self.model.current.beta())?;
            }
            self.renew_hessian(penalty);
        }
        self.model.reset();
        Ok(())
    }

    /// Takes the Hessian at the oracle's point, if that costs no pass over `X`.
    pub(super) fn follow_hessian(&mut self) -> bool {
        let local = self.oracle.local_curvature().filter(|_| !self.strategy.is_tiny());
        let local = local.filter(|local| self.model.updates.follow(local));
        self.is_current = local.is_some();
        if let Some(local) = local {
            self.set_curvature(local);
            self.is_followed = true;
        }
        self.is_current
    }

    /// Takes it at any cost.
    fn renew_hessian(&mut self, penalty: &dyn BlockPenalty) {
        let Some(local) = self.oracle.local_curvature() else { return };
        self.set_curvature(local);
        if self.strategy.reconsider(self.shape()) || !self.follow_hessian() {
            self.replace_updates();
        }
        self.sweeper.steps.forget();
        self.prepare_blocks(penalty);
    }

    fn set_curvature(&mut self, curvature: Curvature<'a>) {
        self.sweeper.steps.total_weight = curvature.weights.as_deref().map_or(1.0, sum);
        self.curvature = curvature;
    }

    fn choose_engine(&mut self) {
        if self.strategy.reconsider(self.shape()) {
            if self.curvature.coupling.is_some() {
                self.sweeper.steps.forget();
            }
            self.replace_updates();
        }
    }

    fn replace_updates(&mut self) {
        let is_coarse = self.oracle.certifier.tol >= MIN_COARSE_TOL;
        self.model.replace_updates(updates(&self.strategy, &self.curvature, self.unit, is_coarse));
        self.is_current = false;
    }

    /// Gives every block its place in the updates, and its step.
    fn prepare_blocks(&mut self, penalty: &dyn BlockPenalty) {
        let Self { model, working_set: set, sweeper, curvature, oracle, .. } = self;
        let slots = sweeper.steps.uncovered(model, set);
        let blocks = Vec::from_iter(slots.iter().map(|slot| &set.columns()[slot.span.clone()]));
        for_each_fetched(curvature.design, &blocks, |run| {
            let slots = &slots[run];
            model.updates.cover(set, slots);
            // A constant Hessian's diagonal has the columns' norms for free.
            let norms = oracle.is_quadratic().then_some(&mut oracle.certifier.norms[..]);
            sweeper.steps.cover(slots, model.updates.as_ref(), set, penalty, curvature, norms);
        });
        model.updates.cover(set, &model.slots);
    }

    fn shape(&self) -> Shape {
        Shape {
            n_rows: self.curvature.design.n_rows() as f64,
            n_columns: self.working_set.n_columns() as f64,
            n_stored: self.curvature.design.n_stored(self.working_set.columns()) as f64,
            is_sparse: self.curvature.design.hints(&[]).is_sparse,
            is_coupled: self.curvature.coupling.is_some(),
            is_followed: self.is_followed,
            stages_ahead: self.oracle.is_quadratic().then_some(self.n_stages),
        }
    }
}
