//! Block coordinate descent: Tseng (2001), *Convergence of a block coordinate descent method for
//! nondifferentiable minimization*, here in a fresh random order for each sweep.

use prox_core::BlockPenalty;
use prox_core::vector::is_zero;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::inner_solver::{InnerSolver, NewtonTask};
use super::jacobi::Jacobi;
use super::model::QuadraticModel;
use super::newton;

use crate::newton::working_set::hessian::Tuning;
use crate::results::Reason;

/// The inner solver for a sum over groups.
pub struct BlockDescent {
    order: Vec<usize>,
    rng: Xoshiro256PlusPlus,
    jacobi: Jacobi,
}

impl BlockDescent {
    /// With room for every slot, so that no sweep allocates.
    pub fn new(n_features: usize) -> Self {
        Self {
            order: Vec::with_capacity(n_features),
            rng: Xoshiro256PlusPlus::seed_from_u64(0),
            jacobi: Jacobi::new(),
        }
    }
}

impl InnerSolver for BlockDescent {
    fn tuning(&self) -> Tuning {
        Tuning::BLOCKS
    }

    fn sweep(
        &mut self,
        model: &mut QuadraticModel<'_>,

        penalty: &dyn BlockPenalty,
        is_full: bool,
    ) -> f64 {
        self.order.clear();
        let groups = model.n_free_slots..model.slots.len();
        self.order.extend(groups.filter(|&slot| is_full || !is_zero(model.block(slot))));
        let mut square = 0.0;
        if self.jacobi.takes_turn(penalty, self.order.len()) {
            // The slots that move by their prox leave the order, and move at once.
            let lipschitz = |slot: usize| model.steps.lipschitz(model.slots[slot].block);
            let slots = self.order.iter().filter_map(|&slot| Some((slot, lipschitz(slot)?)));
            let slots = Vec::from_iter(slots);
            self.order.retain(|&slot| lipschitz(slot).is_none());
            if !slots.is_empty() {
                square = self.jacobi.step(model, penalty, &slots);
            }
        }
        // A fixed order is many times slower on correlated columns.
        self.order.shuffle(&mut self.rng);
        self.order.extend(0..model.n_free_slots);

        model.hold();
        for (position, &slot) in self.order.iter().enumerate() {
            if let Some(&next) = self.order.get(position + 1) {
                model.expect(next);
            }
            square += model.step_block(penalty, slot);
        }
        model.release();
        square
    }

    fn try_trial(&mut self, model: &mut QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> bool {
        model.stop_trial_at_zero(penalty);
        model.accept_trial(penalty)
    }

    fn newton_size(&mut self, model: &QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> usize {
        newton::size(model, penalty)
    }

    fn descend(
        &mut self,
        model: &mut QuadraticModel<'_>,
        task: NewtonTask<'_>,
    ) -> Result<usize, Reason> {
        newton::descend(model, task)
    }

    fn refinement(
        &self,
        model: &mut QuadraticModel<'_>,

        penalty: &dyn BlockPenalty,
    ) -> Option<Vec<f64>> {
        newton::full_step(model, penalty)
    }
}
