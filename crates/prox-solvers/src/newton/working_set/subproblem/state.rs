//! The working set's quadratic model, and the upkeep of its Hessian and its engine.

use prox_core::BlockPenalty;
use prox_core::vector::sum;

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

/// The problem on the working set.
pub struct Subproblem<'a> {
    pub oracle: Oracle<'a>,
    pub model: QuadraticModel<'a>,
    pub(super) sweeper: Sweeper,
    pub(super) strategy: Strategy,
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

        let residual = (oracle.certifier.null_loss / weight.unwrap_or(n_rows as f64)).sqrt();
        let unit = if residual.is_normal() { residual } else { 1.0 };

        let updates = updates(&strategy, &curvature, unit, oracle.certifier.tol);
        Self {
            oracle,
            model: QuadraticModel::new(working_set, curvature, updates),
            sweeper: Sweeper::new(inner),
            strategy,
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

    /// Takes on a changed working set, with `n_stages` strengths still to solve. An expansion must follow.
    pub fn cover(&mut self, penalty: &dyn BlockPenalty, n_stages: usize) {
        let n_free = self.model.set.n_free();
        let chunk = if n_free <= MAX_FREE { MAX_FREE } else { FREE_CHUNK };
        let free = (0..n_free).step_by(chunk).map(|start| start..n_free.min(start + chunk));
        let blocks = (self.model.set.n_groups()..).zip(free).chain(self.model.set.members());
        self.model.slots = blocks.map(|(block, span)| Slot { block, span }).collect();
        self.model.n_free_slots = n_free.div_ceil(chunk);
        self.n_stages = n_stages;
        self.choose_engine();
        if !self.oracle.is_quadratic() {
            self.oracle.measure(&self.model.set);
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
        let (mut gradient, loss) =
            (self.model.expansion.gradient.clone(), self.model.expansion.loss);
        if self.model.n_free_slots == 1 {
            // The oracle will see to that before any check.
            gradient[..self.model.set.n_free()].fill(0.0);
        }
        let evidence = Evidence {
            working_set: &self.model.set,
            beta: self.model.current.beta(),
            gradient: &gradient,
            loss,
            loss_gap: &|scale: f64| Some((1.0 - scale).powi(2) * loss),
            rounding_scale: Some((2.0 * loss).sqrt()),
            free_excess: 0.0,
        };
        self.oracle.certifier.assess(penalty, evidence)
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
            self.model.cover_updates();
        } else if needs_hessian || self.strategy.would_change(self.shape()) {
            if !is_oracle_there {
                self.oracle.probe(&self.model.set, 1, self.model.current.beta())?;
            }
            self.renew_hessian(penalty);
        }
        self.model.reset();
        Ok(())
    }

    /// Takes the Hessian at the oracle's point, if that costs no pass over `X`.
    pub(super) fn follow_hessian(&mut self) -> bool {
        let local = self.oracle.local_curvature().filter(|_| !self.strategy.is_tiny());
        let local = local.filter(|local| {
            local.weights.as_ref().is_some_and(|weights| self.model.updates.reweight(weights))
        });
        self.is_current = local.is_some();
        if let Some(local) = local {
            self.model.set_curvature(local);
            self.is_followed = true;
        }
        self.is_current
    }

    /// Takes it at any cost.
    fn renew_hessian(&mut self, penalty: &dyn BlockPenalty) {
        let Some(local) = self.oracle.local_curvature() else { return };
        self.model.set_curvature(local);
        if self.strategy.reconsider(self.shape()) || !self.follow_hessian() {
            self.replace_updates();
        }
        self.model.steps.forget();
        self.prepare_blocks(penalty);
    }

    fn choose_engine(&mut self) {
        if self.strategy.reconsider(self.shape()) {
            if self.model.curvature.coupling.is_some() {
                self.model.steps.forget();
            }
            self.replace_updates();
        }
    }

    fn replace_updates(&mut self) {
        let (curvature, tol) = (&self.model.curvature, self.oracle.certifier.tol);
        self.model.replace_updates(updates(&self.strategy, curvature, self.unit, tol));
        self.is_current = false;
    }

    /// Gives every block its place in the updates, and its step.
    pub(super) fn prepare_blocks(&mut self, penalty: &dyn BlockPenalty) {
        // A constant Hessian's diagonal has the columns' norms for free.
        let norms = self.oracle.is_quadratic().then_some(&mut self.oracle.certifier.norms[..]);
        self.model.prepare_blocks(penalty, norms);
    }

    fn shape(&self) -> Shape {
        Shape {
            n_rows: self.model.curvature.design.n_rows() as f64,
            n_columns: self.model.set.n_columns() as f64,
            n_stored: self.model.curvature.design.n_stored(self.model.set.columns()) as f64,
            is_sparse: self.model.curvature.design.hints(&[]).is_sparse,
            is_coupled: self.model.curvature.coupling.is_some(),
            is_followed: self.is_followed,
            stages_ahead: self.oracle.is_quadratic().then_some(self.n_stages),
        }
    }
}
