//! Residual updates for a loss whose rows interact, such as Cox's.
//!
//! A sweep starts from the true Hessian's gradient, and goes on with the diagonal. Extrapolation
//! sees the true Hessian, and makes up for what the diagonal lacks.

use std::cell::{Ref, RefCell};

use prox_core::vector::{add_scaled, dot};
use prox_design::Kernels;
use prox_losses::Curvature;

/// Extrapolation asks again for the products of its last moves, and of the points that it compares.
const N_CACHED_PRODUCTS: usize = 7;

/// The true Hessian `H` of the rows, for changes that are `Xδ` itself.
#[derive(Default)]
pub struct Coupled {
    /// While a change `z` is held: `z` itself, and `W⁻¹Hz`.
    held: Vec<f64>,
    substitute: Vec<f64>,
    /// The latest changes that were multiplied by `H`, each with its product, the newest first.
    latest: RefCell<[[Vec<f64>; 2]; N_CACHED_PRODUCTS]>,
}

impl Coupled {
    /// Replaces the `change` with one whose product with the diagonal `W` is its own with `H`.
    pub fn substitute(&mut self, curvature: &Curvature<'_>, change: &mut [f64]) {
        (*change).clone_into(&mut self.held);
        let weights = curvature.weights.as_deref().unwrap_or_default();
        let product = self.times(curvature, &self.held);
        let rows = change.iter_mut().zip(&*product).zip(weights);
        Kernels::default()
            .vectorised(|| rows.for_each(|((z, h), &w)| *z = if w > 0.0 { h / w } else { 0.0 }));
        drop(product);
        (*change).clone_into(&mut self.substitute);
    }

    /// Undoes that, but keeps what has been added since.
    pub fn restore(&self, change: &mut [f64]) {
        add_scaled(change, -1.0, &self.substitute);
        add_scaled(change, 1.0, &self.held);
    }

    pub fn inner(&self, curvature: &Curvature<'_>, change: &[f64], other: &[f64]) -> f64 {
        let product = self.times(curvature, change);
        Kernels::default().vectorised(|| dot(&product, other))
    }

    /// Forgets the products, since `H` has changed.
    pub fn forget(&mut self) {
        self.latest.get_mut().iter_mut().for_each(|[seen, _]| seen.clear());
    }

    fn times(&self, curvature: &Curvature<'_>, change: &[f64]) -> Ref<'_, Vec<f64>> {
        let mut latest = self.latest.borrow_mut();
        let bytes = pulp::bytemuck::cast_slice::<f64, u8>;
        let place = latest.iter().position(|[seen, _]| bytes(seen) == bytes(change));
        latest[..=place.unwrap_or(N_CACHED_PRODUCTS - 1)].rotate_right(1);
        if place.is_none() {
            latest[0].iter_mut().for_each(|vector| change.clone_into(vector));
            curvature.weigh(&mut latest[0][1]);
        }
        drop(latest);
        Ref::map(self.latest.borrow(), |latest| &latest[0][1])
    }
}
