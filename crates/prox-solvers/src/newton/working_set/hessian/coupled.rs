use std::cell::{Ref, RefCell};

use prox_core::RowHessian;
use prox_core::vector::{add_scaled, dot};
use prox_design::Kernels;
use prox_losses::Curvature;

use super::updates::{ResidualUpdates, Slot, Updates};
use prox_iterates::WorkingSet;

/// Extrapolation asks again for the products of its last moves, and of the points that it compares.
const N_CACHED_PRODUCTS: usize = 7;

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
    /// The latest changes that were multiplied by `H`, each with its product, the newest first.
    latest: RefCell<[[Vec<f64>; 2]; N_CACHED_PRODUCTS]>,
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

    fn times(&self, hessian: &RowHessian<'_>, change: &[f64]) -> Ref<'_, Vec<f64>> {
        let mut latest = self.latest.borrow_mut();
        let bytes = pulp::bytemuck::cast_slice::<f64, u8>;
        let place = latest.iter().position(|[seen, _]| bytes(seen) == bytes(change));
        latest[..=place.unwrap_or(N_CACHED_PRODUCTS - 1)].rotate_right(1);
        if place.is_none() {
            latest[0].iter_mut().for_each(|vector| change.clone_into(vector));
            hessian(&mut latest[0][1]);
        }
        drop(latest);
        Ref::map(self.latest.borrow(), |latest| &latest[0][1])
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
        let product = self.times(coupling, change);
        Kernels::default().vectorised(|| dot(&product, other_change))
    }

    fn expect(&mut self, slot: &Slot) {
        self.inner.expect(slot);
    }

    fn hold(&mut self, change: &[f64]) {
        let mut start = std::mem::take(&mut self.start);
        change.clone_into(&mut start);
        if let Curvature { coupling: Some(coupling), weights: Some(weights), .. } = &self.curvature
        {
            let product = self.times(coupling, change);
            let rows = start.iter_mut().zip(&*product).zip(&weights[..]);
            Kernels::default().vectorised(|| {
                rows.for_each(|((z, h), &w)| *z = if w > 0.0 { h / w } else { 0.0 })
            });
        }
        self.start = start;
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
        self.latest.get_mut().iter_mut().for_each(|[seen, _]| seen.clear());
        self.inner.follow(curvature)
    }

    fn hessian(&self, set: &WorkingSet, positions: &[usize]) -> Vec<f64> {
        self.inner.hessian(set, positions)
    }

    fn diagonal(&self, set: &WorkingSet, positions: &[usize]) -> Vec<f64> {
        self.inner.diagonal(set, positions)
    }
}
