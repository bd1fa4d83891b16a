//! Prepares and takes the steps of a model's blocks.

use prox_core::BlockPenalty;
use prox_core::vector::scatter;
use prox_design::for_each_fetched;

use super::model::QuadraticModel;
use super::radial::Eigendecomposition;
use super::step::BlockSteps;
use crate::newton::working_set::hessian::Slot;

impl QuadraticModel<'_> {
    /// Gives every block its place in the updates, and its step. A quadratic loss gives `norms`, and gets those of the
    /// new columns from the Hessian's diagonal.
    pub fn prepare_blocks(&mut self, penalty: &dyn BlockPenalty, mut norms: Option<&mut [f64]>) {
        let BlockSteps { steps, scratch, .. } = &mut self.steps;
        steps.resize_with(self.set.n_groups() + self.n_free_slots, || None);
        let widest = self.slots.iter().map(|slot| slot.span.len()).max().unwrap_or(0);
        scratch.resize(2 * widest + Eigendecomposition::scratch_len(widest), 0.0);
        let new = self.slots.iter().filter(|slot| steps[slot.block].is_none());
        let (new, columns) = (Vec::from_iter(new.cloned()), self.set.columns().to_vec());
        let blocks = Vec::from_iter(new.iter().map(|slot| &columns[slot.span.clone()]));
        for_each_fetched(self.curvature.design, &blocks, |run| {
            self.updates.cover(&self.curvature, &columns, &new[run.clone()]);
            let mut squares = self.single_squares(&new[run.clone()]).into_iter();
            for (slot, &block) in new[run.clone()].iter().zip(&blocks[run]) {
                let hessian = || match block {
                    [_] => Vec::from_iter(squares.next()),
                    _ => self.hessian(&Vec::from_iter(slot.span.clone())),
                };
                let group = (slot.block < self.set.n_groups()).then_some(slot.block);
                let (step, column_norms) = self.steps.new_step(
                    (&self.curvature, block),
                    penalty,
                    group,
                    norms.is_some(),
                    hessian,
                );
                if let Some(norms) = &mut norms {
                    scatter(&column_norms, block, norms);
                }
                self.steps.steps[slot.block] = Some(Box::new((step, self.steps.total_weight)));
            }
        });
        self.cover_updates();
    }

    /// The diagonal of `H` on those of `slots` that are single columns. One call costs more than a short column does.
    fn single_squares(&self, slots: &[Slot]) -> Vec<f64> {
        let singles = slots.iter().filter(|slot| slot.span.len() == 1).map(|slot| slot.span.start);
        if let Some(gram) = self.updates.gram() {
            return singles.map(|at| gram[(at, at)]).collect();
        }
        self.curvature.squared_norms(&Vec::from_iter(singles.map(|at| self.set.columns()[at])))
    }

    /// Updates one slot of a model that is held, and returns the squared step.
    #[inline(always)]
    pub fn step_block(&mut self, penalty: &dyn BlockPenalty, slot: usize) -> f64 {
        let (block, len) = (self.slots[slot].block, self.slots[slot].span.len());
        let mut room = std::mem::take(&mut self.steps.scratch);
        let (gradient, rest) = room.split_at_mut(len);
        let (beta, scratch) = rest.split_at_mut(len);
        self.block_gradient(slot, gradient);
        beta.copy_from_slice(self.block(slot));
        let (step, weight) = self.steps.steps[block].as_deref().expect("every slot has a step");
        let scale = self.steps.total_weight / weight;
        let square = step.apply(penalty, block, gradient, beta, scratch, scale);
        self.set_block(slot, beta, gradient);
        self.steps.scratch = room;
        square
    }
}
