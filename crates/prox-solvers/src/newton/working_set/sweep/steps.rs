use prox_core::BlockPenalty;
use prox_core::vector::scatter;
use prox_design::for_each_fetched;

use super::model::QuadraticModel;
use super::radial::Eigendecomposition;
use super::step::Step;
use crate::certificate::MIN_CURVATURE;
use crate::newton::working_set::hessian::Slot;

/// After each divergence, a block's least curvature grows by this factor, within these fractions of its largest.
const STIFFENING: f64 = 100.0;
const MIN_CURVATURE_RATIOS: [f64; 2] = [1e-12, 1e-8];

/// The step of each block of a model. When the Hessian follows a change of row weights, old steps are only rescaled.
#[derive(Default)]
pub struct BlockSteps {
    /// For each block that has ever been in the working set, with the total weight at that time.
    steps: Vec<Option<Box<(Step, f64)>>>,
    /// The sum of the Hessian's row weights. Old steps are scaled to it.
    pub total_weight: f64,
    /// How often the steps have been forgotten.
    pub generation: usize,
    /// The least curvature that a block's step assumes, as a fraction of its largest.
    pub(super) min_ratio: f64,
    scratch: Vec<f64>,
}

impl BlockSteps {
    /// Forgets the block steps, since the Hessian has changed.
    pub fn forget(&mut self) {
        self.steps.clear();
        self.generation += 1;
    }

    /// Sweeps have diverged: long steps along a block's weakest direction magnify rounding errors.
    /// Forgets the steps, and makes new ones shorter there.
    pub fn shorten_steps(&mut self) {
        self.min_ratio =
            (STIFFENING * self.min_ratio).clamp(MIN_CURVATURE_RATIOS[0], MIN_CURVATURE_RATIOS[1]);
        self.forget();
    }

    /// The largest curvature of a `block`, if it moves by proximal gradient steps.
    #[inline]
    pub fn lipschitz(&self, block: usize) -> Option<f64> {
        let (step, weight) = self.steps[block].as_deref()?;
        Some((step.lipschitz()? * self.total_weight / weight).max(MIN_CURVATURE))
    }
}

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
                let (step, column_norms) = Step::new(self, penalty, slot, norms.is_some(), hessian);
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
