use std::cell::RefCell;

use prox_core::vector::{add_scaled, dot};
use prox_losses::Curvature;

use super::updates::{ResidualUpdates, Slot, Updates};
use prox_iterates::WorkingSet;

/// Residual updates for a loss whose rows interact, such as Cox's.
///
/// A sweep starts from the true Hessian's gradient, and goes on with the diagonal. Extrapolation
/// sees the true Hessian, and makes up for what the diagonal lacks.
pub struct CoupledUpdates<'a> {
    inner: ResidualUpdates<'a>,
    curvature: Curvature<'a>,
    /// While a change `z` is held: `W⁻¹Hz`, and that plus what has been added since.
    start: Vec<f64>,
    held: Vec<f64>,
    is_held: bool,
    /// The latest change that an inner product began with, and `H` times it.
    latest: RefCell<[Vec<f64>; 2]>,
}

impl<'a> CoupledUpdates<'a> {
    /// The change of `inner` must be `Xδ` itself.
    pub fn new(inner: ResidualUpdates<'a>, curvature: Curvature<'a>) -> Self {
        Self {
            inner,
            curvature,
            start: Vec::new(),
            held: Vec::new(),
            is_held: false,
            latest: RefCell::default(),
        }
    }

    fn begin(&mut self) {
        self.held.clone_from(&self.start);
        self.inner.hold(&self.held);
        self.is_held = true;
    }
}

impl<'a> Updates<'a> for CoupledUpdates<'a> {
    fn cover(&mut self, set: &WorkingSet, slots: &[Slot]) {
        self.inner.cover(set, slots);
    }

    fn change_len(&self) -> usize {
        self.inner.change_len()
    }

    fn add(&mut self, slot: &Slot, step: &[f64], change: &mut [f64]) {
        self.inner.add(slot, step, if self.is_held { &mut self.held } else { change });
    }

    fn product(&mut self, slot: &Slot, change: &[f64], out: &mut [f64]) {
        if self.is_held {
            return self.inner.product(slot, &self.held, out);
        }
        self.hold(change);
        self.inner.product(slot, &self.held, out);
        self.inner.release(&mut self.held);
        self.is_held = false;
    }

    fn inner(&self, step: &[f64], change: &[f64], other_change: &[f64]) -> f64 {
        let Some(coupling) = &self.curvature.coupling else {
            return self.inner.inner(step, change, other_change);
        };
        let [seen, product] = &mut *self.latest.borrow_mut();
        if seen != change {
            change.clone_into(seen);
            change.clone_into(product);
            coupling(product);
        }
        dot(product, other_change)
    }

    fn expect(&mut self, slot: &Slot) {
        self.inner.expect(slot);
    }

    fn hold(&mut self, change: &[f64]) {
        change.clone_into(&mut self.start);
        if let Curvature { coupling: Some(coupling), weights: Some(weights), .. } = &self.curvature
        {
            coupling(&mut self.start);
            let rows = self.start.iter_mut().zip(&weights[..]);
            rows.for_each(|(z, &weight)| *z = if weight > 0.0 { *z / weight } else { 0.0 });
        }
        self.begin();
    }

    fn hold_for_diagonal(&mut self, change: &[f64]) {
        change.clone_into(&mut self.start);
        self.begin();
    }

    fn release(&mut self, change: &mut [f64]) {
        self.inner.release(&mut self.held);
        add_scaled(&mut self.held, -1.0, &self.start);
        add_scaled(change, 1.0, &self.held);
        self.is_held = false;
    }

    fn follow(&mut self, curvature: &Curvature<'a>) -> bool {
        self.curvature = curvature.clone();
        self.latest.get_mut()[0].clear();
        self.inner.follow(curvature)
    }

    fn hessian(&self, set: &WorkingSet, positions: &[usize]) -> Vec<f64> {
        self.inner.hessian(set, positions)
    }
}
