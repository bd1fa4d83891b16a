//! Keeps the model's Hessian and its engine up to date.

use prox_core::BlockPenalty;
use prox_core::vector::sum;

use super::Subproblem;
use crate::SolveError;
use crate::block_cd::oracle::Oracle;
use crate::layout::Layout;

impl<'a> Subproblem<'a> {
    /// Takes the Hessian at the anchor.
    pub(super) fn renew_curvature(
        &mut self,
        layout: &Layout,
        oracle: &mut Oracle<'a>,
        penalty: &dyn BlockPenalty,
        is_oracle_there: bool,
    ) -> Result<(), SolveError> {
        if !is_oracle_there {
            oracle.probe(layout, 1, self.beta())?;
        }
        if let Some(local) = oracle.local_curvature() {
            self.descent.total_weight = local.weights.as_deref().map_or(1.0, sum);
            let has_changed = self.strategy.renew(local, layout);
            if has_changed || !self.follow_curvature(oracle) {
                self.model.replace_updates(self.strategy.updates());
                self.model.updates.cover(layout, &self.model.slots);
                self.is_in_step = false;
            }
            self.descent.forget();
            self.descent.cover(&self.model, layout, penalty, &self.strategy.curvature, None);
        }
        Ok(())
    }

    /// Takes the Hessian at the oracle's point, if that costs no pass over `X`.
    pub(super) fn follow_curvature(&mut self, oracle: &Oracle<'a>) -> bool {
        let local = oracle.local_curvature().filter(|_| !self.strategy.is_tiny());
        let local = local.filter(|local| self.model.updates.follow(local));
        self.is_in_step = local.is_some();
        if let Some(local) = local {
            self.descent.total_weight = local.weights.as_deref().map_or(1.0, sum);
            (self.strategy.curvature, self.strategy.is_followed) = (local, true);
        }
        self.is_in_step
    }

    pub(super) fn choose_engine(&mut self, layout: &Layout) {
        if self.strategy.reconsider(layout) {
            self.is_in_step = false;
            if self.strategy.curvature.coupling.is_some() {
                self.descent.forget();
            }
            self.model.replace_updates(self.strategy.updates());
        }
        self.model.updates.cover(layout, &self.model.slots);
    }
}
