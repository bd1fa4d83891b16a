use prox_core::BlockPenalty;
use prox_core::vector::scatter;
use prox_iterates::WorkingSet;
use prox_losses::Curvature;

use super::model::QuadraticModel;
use super::step::Step;
use crate::certificate::MIN_CURVATURE;
use crate::newton::working_set::hessian::{Slot, Updates};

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
    min_ratio: f64,
    scratch: Vec<f64>,
}

impl BlockSteps {
    /// The model's blocks that have no step yet. All need one before the sweeps.
    pub fn uncovered(&mut self, model: &QuadraticModel<'_>, set: &WorkingSet) -> Vec<Slot> {
        self.steps.resize_with(set.n_groups() + model.n_free_slots, || None);
        let widest = model.slots.iter().map(|slot| slot.span.len()).max().unwrap_or(0);
        self.scratch.resize(2 * widest + Step::scratch_len(widest), 0.0);
        model.slots.iter().filter(|slot| self.steps[slot.block].is_none()).cloned().collect()
    }

    /// Makes their steps, and enters their columns' norms in `norms`, which a quadratic loss gives.
    pub fn cover(
        &mut self,
        slots: &[Slot],
        updates: &dyn Updates<'_>,
        set: &WorkingSet,
        penalty: &dyn BlockPenalty,
        curvature: &Curvature<'_>,
        mut norms: Option<&mut [f64]>,
    ) {
        // Single columns share one call, which costs more than a short column does.
        let singles = slots.iter().filter(|slot| slot.span.len() == 1).map(|slot| slot.span.start);
        let mut squares = updates.diagonal(set, &Vec::from_iter(singles)).into_iter();
        for slot in slots {
            let columns = &set.columns()[slot.span.clone()];
            let hessian = || match columns {
                [_] => Vec::from_iter(squares.next()),
                _ => updates.hessian(set, &Vec::from_iter(slot.span.clone())),
            };
            let k = Some(slot.block).filter(|&k| k < set.n_groups());
            let (step, column_norms) =
                Step::new(penalty, k, curvature, columns, norms.is_some(), self.min_ratio, hessian);
            if let Some(norms) = &mut norms {
                scatter(&column_norms, columns, norms);
            }
            self.steps[slot.block] = Some(Box::new((step, self.total_weight)));
        }
    }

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

    /// Updates one slot of a model that is held, and returns the squared step.
    #[inline(always)]
    pub fn apply(
        &mut self,
        model: &mut QuadraticModel<'_>,
        penalty: &dyn BlockPenalty,
        slot: usize,
    ) -> f64 {
        let (block, len) = (model.slots[slot].block, model.slots[slot].span.len());
        let (gradient, rest) = self.scratch.split_at_mut(len);
        let (beta, scratch) = rest.split_at_mut(len);
        model.block_gradient(slot, gradient);
        beta.copy_from_slice(model.block(slot));
        let (step, weight) = self.steps[block].as_deref().expect("every slot has been covered");
        let square =
            step.apply(penalty, block, gradient, beta, scratch, self.total_weight / weight);
        model.set_block(slot, beta, gradient);
        square
    }
}
