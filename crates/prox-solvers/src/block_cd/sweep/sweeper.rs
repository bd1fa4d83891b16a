use prox_core::BlockPenalty;
use prox_core::vector::{is_zero, scatter};
use prox_design::Kernels;
use prox_losses::Curvature;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::extrapolation::Extrapolation;
use super::model::QuadraticModel;
use super::step::Step;
use super::together::Together;
use crate::block_cd::hessian::{Slot, Updates};
use crate::certificate::MIN_CURVATURE;
use crate::results::Reason;
use prox_iterates::WorkingSet;

/// Every this many sweeps also visit the blocks that are zero.
const FULL_SWEEP_PERIOD: usize = 4;

/// Sweeps that have grown this much use block steps that no longer fit the Hessian.
const DIVERGING: f64 = 1e3;
/// After each divergence, a block's least curvature grows by this factor, within these shares of its largest.
const STIFFENING: f64 = 100.0;
const LEAST_SHARES: [f64; 2] = [1e-12, 1e-8];
/// A sweep must be this many times its products' error to be worth another.
const SIGNAL: f64 = 30.0;

/// Sweeps over a model's blocks. Nothing allocates once they have begun.
pub struct Sweeper {
    /// For each block that has ever been in the working set, with the total weight at that time.
    steps: Vec<Option<Box<(Step, f64)>>>,
    /// The sum of the Hessian's row weights. Old steps are scaled to it.
    pub total_weight: f64,
    /// The least curvature that a block's step assumes, as a share of its largest.
    least_share: f64,
    order: Vec<usize>,
    rng: Xoshiro256PlusPlus,
    extrapolation: Extrapolation,
    together: Together,
    kernels: Kernels,
    scratch: Vec<f64>,
}

/// When the sweeps on one model end.
#[derive(Clone, Copy)]
pub struct InnerTolerance {
    /// A sweep this short, in the Hessian's norm, is the last.
    pub length: f64,
    /// The length that rounding alone can give a sweep.
    pub noise: f64,
    /// A sweep this short beside the first is the last too: the model is no more accurate.
    pub share: f64,
    /// The relative error of a change.
    pub precision: f64,
    pub sweeps: usize,
}

/// The lengths of the first and the last sweep on a model, in the Hessian's norm.
#[derive(Clone, Copy)]
pub struct Sweeps {
    pub first: f64,
    pub last: f64,
    pub count: usize,
}

impl Sweeper {
    pub fn new() -> Self {
        Self {
            steps: Vec::new(),
            total_weight: 1.0,
            least_share: 0.0,
            order: Vec::new(),
            rng: Xoshiro256PlusPlus::seed_from_u64(0),
            extrapolation: Extrapolation::default(),
            together: Together::new(),
            kernels: Kernels::default(),
            scratch: Vec::new(),
        }
    }

    /// The model's blocks that have no step yet. All need one before the sweeps.
    pub fn uncovered(&mut self, model: &QuadraticModel<'_>, set: &WorkingSet) -> Vec<Slot> {
        self.steps.resize_with(set.n_groups() + model.n_free_slots, || None);
        self.order = Vec::with_capacity(model.slots.len());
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
            let (step, column_norms) = Step::new(
                penalty,
                k,
                curvature,
                columns,
                norms.is_some(),
                self.least_share,
                hessian,
            );
            if let Some(norms) = &mut norms {
                scatter(&column_norms, columns, norms);
            }
            self.steps[slot.block] = Some(Box::new((step, self.total_weight)));
        }
    }

    /// Forgets the block steps, since the Hessian has changed.
    pub fn forget(&mut self) {
        self.steps.clear();
    }

    /// Sweeps have diverged: long steps along a block's weakest direction magnify rounding errors.
    /// Forgets the steps, and makes new ones shorter there.
    pub fn shorten_steps(&mut self) {
        self.least_share = (STIFFENING * self.least_share).clamp(LEAST_SHARES[0], LEAST_SHARES[1]);
        self.forget();
    }

    pub fn run(
        &mut self,
        model: &mut QuadraticModel<'_>,
        penalty: &dyn BlockPenalty,
        tolerance: InnerTolerance,
        mut may_go_on: impl FnMut() -> Result<(), Reason>,
    ) -> Result<Sweeps, Reason> {
        self.extrapolation.reset(&model.current);
        let (mut first, mut count) = (None, 0);
        // A move that the sweeps start with adds its error to every product.
        let error_bound = tolerance.precision * model.squared_distance().sqrt();
        let shortest = tolerance.length.max(tolerance.noise).max(SIGNAL * error_bound);
        loop {
            may_go_on()?;
            let last = self.sweep(model, penalty, count % FULL_SWEEP_PERIOD == 0);
            let first = *first.get_or_insert(last);
            count += 1;

            if !(last > shortest.max(tolerance.share * first))
                || count >= tolerance.sweeps
                || last > DIVERGING * first
            {
                return Ok(Sweeps { first, last, count });
            }
            let noise = tolerance.noise
                + error_bound
                + tolerance.precision * last * (self.order.len() as f64).sqrt();
            self.kernels.vectorised(
                #[inline(always)]
                || self.extrapolation.improve(model, penalty, last, noise),
            );
        }
    }

    /// Takes the slots that move by their prox out of the order, and moves them at once.
    fn move_together(&mut self, model: &mut QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> f64 {
        let mut slots = Vec::new();
        self.order.retain(|&slot| {
            let known = self.steps[model.slots[slot].block].as_deref();
            let own = known
                .and_then(|(step, weight)| Some(step.lipschitz()? * self.total_weight / weight));
            slots.extend(own.map(|own| (slot, own.max(MIN_CURVATURE))));
            own.is_none()
        });
        if slots.is_empty() { 0.0 } else { self.together.step(model, penalty, &slots) }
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
        if self.together.takes_turn(penalty, self.order.len()) {
            square += self.move_together(model, penalty);
        }
        // A fixed order is many times slower on correlated columns.
        self.order.shuffle(&mut self.rng);
        // The unpenalised blocks come last, so that they are optimal when the sweeps end.
        self.order.extend(0..model.n_free_slots);

        model.hold();
        for (position, &slot) in self.order.iter().enumerate() {
            if let Some(&next) = self.order.get(position + 1) {
                model.expect(next);
            }
            let (block, len) = (model.slots[slot].block, model.slots[slot].span.len());
            let (gradient, rest) = self.scratch.split_at_mut(len);
            let (beta, scratch) = rest.split_at_mut(len);
            model.block_gradient(slot, gradient);
            beta.copy_from_slice(model.block(slot));
            let (step, weight) = self.steps[block].as_deref().expect("every slot has been covered");
            square +=
                step.apply(penalty, block, gradient, beta, scratch, self.total_weight / weight);
            model.set_block(slot, beta, gradient);
        }
        model.release();
        square.sqrt()
    }
}
