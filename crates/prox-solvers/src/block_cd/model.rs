use prox_core::BlockPenalty;
use prox_core::vector::{add_scaled, dot};

use super::point::{Point, difference};
use super::updates::{Slot, Updates};

/// The loss on the working set, as `f(a) + gᵀδ + ½ δᵀHδ` at `β = a + δ`.
///
/// The gradient `g` at the anchor `a` is exact. `H` may be rounded, since it only steers: its
/// error shrinks with `δ`, and every round starts from a new anchor.
pub struct Model<'a> {
    pub updates: Box<dyn Updates<'a> + 'a>,
    /// The blocks of unpenalised columns, then the groups.
    pub slots: Vec<Slot>,
    pub n_free_slots: usize,
    pub current: Point,
    /// A point that is proposed in place of the current one.
    pub trial: Point,
    /// The move since the current strength was begun, unless its image has been lost.
    pub journey: Journey,
    anchor: Vec<f64>,
    anchor_gradient: Vec<f64>,
    anchor_loss: f64,
    step: Vec<f64>,
}

/// A move and its image, which lets the next strength repeat it without a pass over `X`.
#[derive(Default)]
pub struct Journey {
    pub step: Vec<f64>,
    pub image: Vec<f64>,
}

impl Journey {
    pub fn is_known(&self) -> bool {
        !self.step.is_empty()
    }

    pub fn clear(&mut self) {
        self.step.clear();
    }
}

impl<'a> Model<'a> {
    pub fn new(updates: Box<dyn Updates<'a> + 'a>) -> Self {
        Self {
            updates,
            slots: Vec::new(),
            n_free_slots: 0,
            current: Point::default(),
            trial: Point::default(),
            journey: Journey::default(),
            anchor: Vec::new(),
            anchor_gradient: Vec::new(),
            anchor_loss: 0.0,
            step: Vec::new(),
        }
    }

    pub fn replace_updates(&mut self, updates: Box<dyn Updates<'a> + 'a>) {
        self.updates = updates;
        self.journey.clear();
    }

    pub fn start_journey(&mut self) {
        self.journey.step = vec![0.0; self.anchor.len()];
        self.journey.image = vec![0.0; self.updates.image_len()];
    }

    /// Adds the move from the anchor.
    pub fn extend_journey(&mut self) {
        if self.journey.is_known() {
            difference(self.current.beta(), &self.anchor, &mut self.step);
            add_scaled(&mut self.journey.step, 1.0, &self.step);
            add_scaled(&mut self.journey.image, 1.0, self.current.image());
        }
    }

    pub fn anchor(&mut self, beta: &[f64], gradient: &[f64], loss: f64) {
        beta.clone_into(&mut self.anchor);
        gradient.clone_into(&mut self.anchor_gradient);
        self.anchor_loss = loss;
        self.step.resize(beta.len(), 0.0);
        self.return_to_anchor();
    }

    /// Also makes the image fit `updates`, if those have been replaced.
    pub fn return_to_anchor(&mut self) {
        self.current.reset(self.anchor.len(), self.updates.image_len());
        self.current.parts_mut().beta.copy_from_slice(&self.anchor);
        self.trial.copy_from(&self.current);
    }

    /// The gradient and the loss at the anchor.
    pub fn at_anchor(&self) -> (&[f64], f64) {
        (&self.anchor_gradient, self.anchor_loss)
    }

    pub fn block(&self, slot: usize) -> &[f64] {
        &self.current.beta()[self.slots[slot].span.clone()]
    }

    pub fn block_gradient(&mut self, slot: usize, out: &mut [f64]) {
        let slot = &self.slots[slot];
        self.updates.product(slot, self.current.image(), out);
        add_scaled(out, 1.0, &self.anchor_gradient[slot.span.clone()]);
    }

    pub fn gradient(&mut self) -> Vec<f64> {
        self.hold();
        self.held_gradient()
    }

    fn held_gradient(&mut self) -> Vec<f64> {
        let mut gradient = vec![0.0; self.anchor.len()];
        for slot in 0..self.slots.len() {
            self.expect(slot + 1);
            let span = self.slots[slot].span.clone();
            self.block_gradient(slot, &mut gradient[span]);
        }
        self.release();
        gradient
    }

    /// The gradient once `∇F` has changed by this much in each row. The image must be `Xδ` itself,
    /// and `weights` those that `updates` have.
    pub fn gradient_after(
        &mut self,
        changes: impl Iterator<Item = f64>,
        weights: &[f64],
    ) -> Vec<f64> {
        let rows = self.current.parts_mut().image.iter_mut().zip(changes).zip(weights);
        rows.for_each(|((z, change), &weight)| {
            *z = if weight > 0.0 { change / weight } else { 0.0 }
        });
        self.updates.hold_for_diagonal(self.current.image());
        self.held_gradient()
    }

    /// Until `release`, only the current point's blocks may be read and set.
    pub fn hold(&mut self) {
        self.updates.hold(self.current.image());
    }

    pub fn release(&mut self) {
        self.updates.release(self.current.parts_mut().image);
    }

    pub fn expect(&mut self, slot: usize) {
        if let Some(slot) = self.slots.get(slot) {
            self.updates.expect(slot);
        }
    }

    /// `δ`.
    pub fn displacement(&self) -> impl Iterator<Item = f64> + Clone {
        self.current.beta().iter().zip(&self.anchor).map(|(beta, anchor)| beta - anchor)
    }

    /// `δᵀHδ`.
    pub fn energy(&mut self) -> f64 {
        difference(self.current.beta(), &self.anchor, &mut self.step);
        self.updates.inner(&self.step, self.current.image(), self.current.image())
    }

    pub fn loss(&mut self) -> f64 {
        let linear: f64 =
            self.displacement().zip(&self.anchor_gradient).map(|(moved, g)| moved * g).sum();
        (self.anchor_loss + linear + self.energy() / 2.0).max(0.0)
    }

    /// Moves one block to `values`, where the penalty has the subgradient `slope`.
    pub fn set_block(&mut self, slot: usize, values: &[f64], slope: &[f64]) {
        let slot = &self.slots[slot];
        self.current.parts_mut().slope[slot.span.clone()].copy_from_slice(slope);
        self.current.set(self.updates.as_mut(), slot, &mut self.step, |i| values[i]);
    }

    pub fn set_trial_block(&mut self, slot: usize, value: impl Fn(usize) -> f64) {
        self.trial.set(self.updates.as_mut(), &self.slots[slot], &mut self.step, value);
    }

    /// Zeroes the trial's penalised blocks that have passed through zero, or were zero.
    pub fn stop_trial_at_zero(&mut self) {
        for slot in self.n_free_slots..self.slots.len() {
            let trial = &self.trial.beta()[self.slots[slot].span.clone()];
            if dot(trial, self.block(slot)) <= 0.0 {
                self.set_trial_block(slot, |_| 0.0);
            }
        }
    }

    pub fn zero_block_of(&mut self, point: &mut Point, slot: usize) {
        point.set(self.updates.as_mut(), &self.slots[slot], &mut self.step, |_| 0.0);
    }

    /// Moves to the trial point unless its objective is worse by more than rounding.
    /// Returns whether it moved.
    pub fn accept_trial(&mut self, penalty: &dyn BlockPenalty) -> bool {
        let (old, new) = (self.current.beta(), self.trial.beta());
        difference(new, old, &mut self.step);
        let mut change = dot(&self.step, &self.anchor_gradient);
        for (point, half) in [(&self.trial, 0.5), (&self.current, -0.5)] {
            difference(point.beta(), &self.anchor, &mut self.step);
            change += half * self.updates.inner(&self.step, point.image(), point.image());
        }
        let mut size = 0.0;
        for Slot { block, span } in &self.slots[self.n_free_slots..] {
            let (old, new) = (&old[span.clone()], &new[span.clone()]);
            if old != new {
                let before = penalty.block_value(*block, old);
                change += penalty.block_value(*block, new) - before;
                size += before.abs();
            }
        }
        let is_accepted = change <= f64::EPSILON * size;
        if is_accepted {
            std::mem::swap(&mut self.current, &mut self.trial);
        }
        is_accepted
    }
}
