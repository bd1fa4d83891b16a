use prox_core::vector::{add_scaled, dot, is_zero, scatter, sum};
use prox_core::{BlockPenalty, is_radial};
use prox_iterates::WorkingSet;
use prox_losses::Curvature;

use super::point::{ModelPoint, Parts, difference};
use super::step::BlockSteps;
use crate::batch::Batch;
use crate::evaluated::Evaluated;
use crate::newton::working_set::hessian::{Coupled, Slot, Updates};

/// The loss on the working set, as `f(a) + gᵀδ + ½ δᵀHδ` at `β = a + δ`.
///
/// The gradient `g` at the expansion point `a` is exact. `H` may be rounded, since it only steers: its
/// error shrinks with `δ`, and every outer iteration expands anew.
pub struct QuadraticModel<'a> {
    pub set: WorkingSet,
    /// `H`, and the means of multiplying by it.
    pub curvature: Curvature<'a>,
    pub updates: Box<dyn Updates + 'a>,
    coupled: Option<Coupled>,
    pub steps: BlockSteps,
    /// The blocks of unpenalised columns, then the groups.
    pub slots: Vec<Slot>,
    pub n_free_slots: usize,
    pub current: ModelPoint,
    /// A point that is proposed in place of the current one.
    pub trial: ModelPoint,
    /// The move since the current strength was begun, unless its change has been lost.
    pub secant: Option<Secant>,
    pub expansion: Evaluated,
    /// The true one, while the model is tilted.
    untilted: Option<Evaluated>,
    step: Vec<f64>,
    kept: Vec<f64>,
}

/// A move and the change that it makes, which let the next strength repeat it without a pass over `X`.
pub struct Secant {
    pub step: Vec<f64>,
    pub change: Vec<f64>,
    /// The gradient where it began, if that is known.
    pub gradient: Option<Vec<f64>>,
}

impl<'a> QuadraticModel<'a> {
    pub fn new(set: WorkingSet, curvature: Curvature<'a>, updates: Box<dyn Updates + 'a>) -> Self {
        let mut model = Self {
            set,
            curvature: curvature.clone(),
            updates,
            coupled: None,
            steps: BlockSteps::default(),
            slots: Vec::new(),
            n_free_slots: 0,
            current: ModelPoint::default(),
            trial: ModelPoint::default(),
            secant: None,
            expansion: Evaluated::default(),
            untilted: None,
            step: Vec::new(),
            kept: Vec::new(),
        };
        model.set_curvature(curvature);
        model.couple();
        model
    }

    pub fn replace_updates(&mut self, updates: Box<dyn Updates + 'a>) {
        (self.updates, self.secant) = (updates, None);
        self.couple();
    }

    /// Where rows interact, updates whose change is `Xδ` itself can be corrected to the true Hessian.
    fn couple(&mut self) {
        let Curvature { coupling, weights, .. } = &self.curvature;
        let is_coupled = coupling.is_some()
            && weights.as_ref().is_some_and(|weights| self.updates.reweight(weights));
        self.coupled = is_coupled.then(Coupled::default);
    }

    /// The updates must be reweighted or replaced to match.
    pub fn set_curvature(&mut self, curvature: Curvature<'a>) {
        self.steps.total_weight = curvature.weights.as_deref().map_or(1.0, sum);
        self.curvature = curvature;
        if let Some(coupled) = &mut self.coupled {
            coupled.forget();
        }
    }

    pub fn cover_updates(&mut self) {
        self.updates.cover(&self.curvature, self.set.columns(), &self.slots);
    }

    /// The submatrix of `H` on some positions of a compact vector.
    pub fn hessian(&self, positions: &[usize]) -> Vec<f64> {
        if let Some(gram) = self.updates.gram() {
            let column = |&j: &usize| positions.iter().map(move |&i| gram[(i, j)]);
            return positions.iter().flat_map(column).collect();
        }
        let columns = Vec::from_iter(positions.iter().map(|&at| self.set.columns()[at]));
        self.curvature.block(&columns, &columns)
    }

    /// `δᵀHδ′`, from `δ` and the two changes.
    #[inline]
    pub fn inner(&self, step: &[f64], change: &[f64], other_change: &[f64]) -> f64 {
        match &self.coupled {
            Some(coupled) => coupled.inner(&self.curvature, change, other_change),
            None => self.updates.inner(step, change, other_change),
        }
    }

    /// Until the next reset, adds `error` to the gradient, as if it had built up on the way to the current point.
    pub fn tilt(&mut self, error: &[f64]) {
        self.untilted = Some(self.expansion.clone());
        self.expansion.loss -= self.along(error) / 2.0;
        add_scaled(&mut self.expansion.gradient, 1.0, error);
    }

    pub fn expand_at(&mut self, beta: &[f64], gradient: &[f64], loss: f64) {
        beta.clone_into(&mut self.expansion.beta);
        gradient.clone_into(&mut self.expansion.gradient);
        (self.expansion.loss, self.untilted) = (loss, None);
        self.step.resize(beta.len(), 0.0);
        self.kept.resize(beta.len(), 0.0);
        self.reset();
    }

    /// Returns to the expansion point. Also makes the change fit `updates`, if those have been replaced.
    pub fn reset(&mut self) {
        if let Some(exact) = self.untilted.take() {
            self.expansion = exact;
        }
        self.current.reset(self.expansion.beta.len(), self.updates.change_len());
        self.current.parts_mut().beta.copy_from_slice(&self.expansion.beta);
        self.trial.copy_from(&self.current);
    }

    pub fn block(&self, slot: usize) -> &[f64] {
        &self.current.beta()[self.slots[slot].span.clone()]
    }

    pub fn block_gradient(&mut self, slot: usize, out: &mut [f64]) {
        let slot = &self.slots[slot];
        self.updates.product(slot, self.current.change(), out);
        add_scaled(out, 1.0, &self.expansion.gradient[slot.span.clone()]);
    }

    pub fn gradient(&mut self) -> Vec<f64> {
        self.hold();
        let gradient = self.held_gradient();
        self.release();
        gradient
    }

    fn held_gradient(&mut self) -> Vec<f64> {
        let mut gradient = vec![0.0; self.expansion.beta.len()];
        for slot in 0..self.slots.len() {
            self.expect(slot + 1);
            let span = self.slots[slot].span.clone();
            self.block_gradient(slot, &mut gradient[span]);
        }
        gradient
    }

    /// The gradient once `∇F` has moved by `slopes` in each row. The change must be `Xδ` itself, and is lost.
    pub fn gradient_after(&mut self, slopes: impl Iterator<Item = f64>) -> Vec<f64> {
        let weights = self.curvature.weights.as_deref().unwrap_or_default();
        let rows = self.current.parts_mut().change.iter_mut().zip(slopes).zip(weights);
        rows.for_each(|((z, slope), &weight)| *z = if weight > 0.0 { slope / weight } else { 0.0 });
        self.updates.hold(self.current.change());
        let gradient = self.held_gradient();
        self.updates.release(self.current.parts_mut().change);
        gradient
    }

    /// Until `release`, only the current point's blocks may be read and set.
    pub fn hold(&mut self) {
        if let Some(coupled) = &mut self.coupled {
            coupled.substitute(&self.curvature, self.current.parts_mut().change);
        }
        self.updates.hold(self.current.change());
    }

    pub fn release(&mut self) {
        self.updates.release(self.current.parts_mut().change);
        if let Some(coupled) = &self.coupled {
            coupled.restore(self.current.parts_mut().change);
        }
    }

    pub fn expect(&mut self, slot: usize) {
        if let Some(slot) = self.slots.get(slot) {
            self.updates.expect(slot);
        }
    }

    /// `δ`.
    pub fn displacement(&self) -> impl Iterator<Item = f64> + Clone {
        self.current.beta().iter().zip(&self.expansion.beta).map(|(now, start)| now - start)
    }

    /// The point at the fraction `length` of `δ`.
    pub fn along_step(&self, length: f64) -> Vec<f64> {
        let moves = self.current.beta().iter().zip(self.displacement());
        moves.map(|(end, moved)| end - (1.0 - length) * moved).collect()
    }

    /// `δᵀv`.
    pub fn along(&self, vector: &[f64]) -> f64 {
        self.displacement().zip(vector).map(|(moved, entry)| moved * entry).sum()
    }

    /// `δᵀHδ`.
    pub fn squared_distance(&mut self) -> f64 {
        difference(self.current.beta(), &self.expansion.beta, &mut self.step);
        self.inner(&self.step, self.current.change(), self.current.change())
    }

    pub fn loss(&mut self) -> f64 {
        let linear = self.along(&self.expansion.gradient);
        (self.expansion.loss + linear + self.squared_distance() / 2.0).max(0.0)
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

    /// Zeroes the trial's penalised blocks that have passed through zero, or were zero. Likewise the
    /// entries of a block that has left the penalty's domain, which may end at zero.
    pub fn stop_trial_at_zero(&mut self, penalty: &dyn BlockPenalty) {
        let values = self.batch_values(penalty, &self.trial);
        for slot in self.n_free_slots..self.slots.len() {
            let trial = &self.trial.beta()[self.slots[slot].span.clone()];
            if is_zero(trial) {
                continue;
            } else if dot(trial, self.block(slot)) <= 0.0 {
                self.set_trial_block(slot, |_| 0.0);
            } else if !is_radial(penalty, self.slots[slot].block)
                && self.value(penalty, &values, slot, trial) == f64::INFINITY
            {
                let now = &self.current.beta()[self.slots[slot].span.clone()];
                let kept = &mut self.kept[..now.len()];
                kept.copy_from_slice(trial);
                let value = |i: usize| if kept[i] * now[i] > 0.0 { kept[i] } else { 0.0 };
                self.trial.set(self.updates.as_mut(), &self.slots[slot], &mut self.step, value);
            }
        }
    }

    /// Zeroes the penalised blocks of `point` at which the current point is zero.
    #[inline]
    pub fn zero_where_zero(&mut self, point: &mut ModelPoint) {
        let (Parts { change, beta, .. }, current) = (point.parts_mut(), self.current.beta());
        for slot in &self.slots[self.n_free_slots..] {
            let (block, step) = (&mut beta[slot.span.clone()], &mut self.step[..slot.span.len()]);
            if is_zero(&current[slot.span.clone()]) && !is_zero(block) {
                step.iter_mut().zip(block).for_each(|(step, entry)| *step = -std::mem::take(entry));
                self.updates.add(slot, step, change);
            }
        }
    }

    /// The value at `point` of each slot in which the trial differs, if the penalty prefers batches.
    fn batch_values(&self, penalty: &dyn BlockPenalty, point: &ModelPoint) -> Option<Vec<f64>> {
        let penalty = penalty.batches()?;
        let span = |slot: usize| self.slots[slot].span.clone();
        let differs = |&slot: &usize| self.block(slot) != &self.trial.beta()[span(slot)];
        let slots = Vec::from_iter((self.n_free_slots..self.slots.len()).filter(differs));
        let block =
            |&slot: &usize| (self.slots[slot].block, point.beta()[span(slot)].iter().copied());
        let mut values = vec![0.0; self.slots.len()];
        scatter(&Batch::from_iter(slots.iter().map(block)).values(penalty), &slots, &mut values);
        Some(values)
    }

    /// The value of a slot's `block`, unless it is `known`.
    #[inline]
    fn value(
        &self,
        penalty: &dyn BlockPenalty,
        known: &Option<Vec<f64>>,
        slot: usize,
        block: &[f64],
    ) -> f64 {
        known.as_ref().map_or_else(
            || penalty.block_value(self.slots[slot].block, block),
            |values| values[slot],
        )
    }

    /// Moves to the trial point unless its objective is worse by more than rounding.
    /// Returns whether it moved.
    pub fn accept_trial(&mut self, penalty: &dyn BlockPenalty) -> bool {
        let (old, new) = (self.current.beta(), self.trial.beta());
        let (mut rise, mut size) = (0.0, 0.0);
        let values = [&self.current, &self.trial].map(|point| self.batch_values(penalty, point));
        for (slot, Slot { span, .. }) in self.slots.iter().enumerate().skip(self.n_free_slots) {
            let (old, new) = (&old[span.clone()], &new[span.clone()]);
            if old != new {
                let before = self.value(penalty, &values[0], slot, old);
                rise += self.value(penalty, &values[1], slot, new) - before;
                size += before.abs();
            }
        }
        self.accept_trial_at(rise, size)
    }

    /// The same, where the penalty rises by `rise`, and its terms that change have this `size`.
    pub fn accept_trial_at(&mut self, mut rise: f64, size: f64) -> bool {
        difference(self.trial.beta(), self.current.beta(), &mut self.step);
        rise += dot(&self.step, &self.expansion.gradient);
        for (point, half) in [(&self.trial, 0.5), (&self.current, -0.5)] {
            difference(point.beta(), &self.expansion.beta, &mut self.step);
            rise += half * self.inner(&self.step, point.change(), point.change());
        }
        let is_accepted = rise <= f64::EPSILON * size;
        if is_accepted {
            std::mem::swap(&mut self.current, &mut self.trial);
        }
        is_accepted
    }
}
