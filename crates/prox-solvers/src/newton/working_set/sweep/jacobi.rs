//! A Jacobi step: one proximal gradient step on many blocks at once, for a penalty whose calls are costly. It stands in for a
//! sweep, so the extrapolation accelerates it.

use prox_core::BlockPenalty;
use prox_core::vector::{self, dot};

use super::model::QuadraticModel;
use super::point::difference;
use super::proximal::to_subgradient;
use crate::batch::Batch;

/// With fewer blocks, a sweep has few calls to save.
const MIN_BLOCKS: usize = 4;
/// A step leads downhill if the model is up to twice as curved as it assumed.
const MAX_CURVATURE_RATIO: f64 = 1.5;
/// Each step may assume this fraction of the last one's curvature.
const MULTIPLIER_DECAY: f64 = 0.9;

pub struct Jacobi {
    /// The Lipschitz multiplier: how many times their own curvature the blocks have when they move together.
    multiplier: f64,
    /// The steps since the last true sweep.
    n_steps: usize,
}

impl Jacobi {
    pub fn new() -> Self {
        Self { multiplier: 1.0, n_steps: 0 }
    }

    /// Whether it is this method's turn. Sweeps gain far more on correlated blocks, so they get a fair part of
    /// the calls. Under a concave penalty they also reach better points.
    pub fn takes_turn(&mut self, penalty: &dyn BlockPenalty, n_blocks: usize) -> bool {
        if penalty.batches().is_none() || penalty.concavity() > 0.0 || n_blocks < MIN_BLOCKS {
            return false;
        }
        self.n_steps = if self.n_steps < n_blocks { self.n_steps + 1 } else { 0 };
        self.n_steps > 0
    }

    /// Moves these slots, each of which has its own largest curvature. Returns the step's squared length in
    /// the norm of the curvature that it assumed.
    pub fn step(
        &mut self,
        model: &mut QuadraticModel<'_>,
        penalty: &dyn BlockPenalty,
        slots: &[(usize, f64)],
    ) -> f64 {
        let mut gradient = vec![0.0; model.current.beta().len()];
        model.hold();
        for &(slot, _) in slots {
            let span = model.slots[slot].span.clone();
            model.block_gradient(slot, &mut gradient[span]);
        }
        model.release();
        model.trial.copy_from(&model.current);
        loop {
            let square = self.attempt(model, penalty, slots, &gradient);
            let moved = vector::difference(model.current.all(), model.trial.all());
            let (change, step) = moved.split_at(model.current.change().len());
            let ratio = model.inner(&step[..gradient.len()], change, change) / square;
            // The multiplier is at most the number of blocks: anything beyond is rounding error.
            let (most, found) = (slots.len() as f64, ratio * self.multiplier);
            let is_downhill = !(ratio > MAX_CURVATURE_RATIO) || self.multiplier >= most;
            self.multiplier = found.max(MULTIPLIER_DECAY * self.multiplier).clamp(1.0, most);
            if is_downhill {
                return square;
            }
            model.current.copy_from(&model.trial);
        }
    }

    fn attempt(
        &self,
        model: &mut QuadraticModel<'_>,
        penalty: &dyn BlockPenalty,
        slots: &[(usize, f64)],
        gradient: &[f64],
    ) -> f64 {
        let length = |position: usize| (self.multiplier * slots[position].1).recip();
        let ahead = slots.iter().enumerate().map(|(position, &(slot, _))| {
            let pairs = model.block(slot).iter().zip(&gradient[model.slots[slot].span.clone()]);
            (model.slots[slot].block, pairs.map(move |(beta, g)| beta - length(position) * g))
        });
        let landed = Batch::from_iter(ahead)
            .prox(penalty.batches().expect("only then is it its turn"), length);

        let (mut square, mut step, mut slope) = (0.0, Vec::new(), Vec::new());
        model.hold();
        for (&(slot, own), beta) in slots.iter().zip(landed.blocks()) {
            step.resize(beta.len(), 0.0);
            difference(beta, model.block(slot), &mut step);
            gradient[model.slots[slot].span.clone()].clone_into(&mut slope);
            to_subgradient(&mut slope, self.multiplier * own, &step);
            square += self.multiplier * own * dot(&step, &step);
            model.set_block(slot, beta, &slope);
        }
        model.release();
        square
    }
}
