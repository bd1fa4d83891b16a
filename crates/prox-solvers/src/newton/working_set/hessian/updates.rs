use std::ops::Range;

use faer::{Mat, MatRef};
use prox_core::vector::dot;
use prox_design::kernels::{vector, vector_mut};
use prox_design::{Kernels, Rounding, SweptColumns};
use prox_losses::Curvature;

/// A block of the working set.
#[derive(Clone)]
pub struct Slot {
    /// Its group, or the number of groups plus its place among the blocks of unpenalised columns.
    pub block: usize,
    /// Where it stands in a compact vector.
    pub span: Range<usize>,
}

/// The products of a Hessian `H` with a move `δ` that changes one block at a time.
///
/// The caller keeps the *change* that `δ` makes: `Xδ` to the predictor, or `Hδ` to the gradient.
pub trait Updates {
    /// Gets ready for `slots`, which are some of the working set's `columns`.
    fn cover(&mut self, curvature: &Curvature<'_>, columns: &[usize], slots: &[Slot]);

    fn change_len(&self) -> usize;

    /// Adds the change made by a step on one block.
    fn add(&mut self, slot: &Slot, step: &[f64], change: &mut [f64]);

    /// Writes one block of `Hδ`.
    fn product(&mut self, slot: &Slot, change: &[f64], out: &mut [f64]);

    /// `δᵀHδ′`, from `δ` and the two changes.
    fn inner(&self, step: &[f64], change: &[f64], other_change: &[f64]) -> f64;

    /// Says which block's product will be asked for after the next.
    fn expect(&mut self, _slot: &Slot) {}

    /// As [`SweptColumns::hold`].
    fn hold(&mut self, _change: &[f64]) {}

    fn release(&mut self, _change: &mut [f64]) {}

    /// Takes other row weights without setting up again, if the change is `Xδ` itself.
    fn reweight(&mut self, _weights: &[f64]) -> bool {
        false
    }

    /// `H` itself, if it is held as a matrix.
    fn gram(&self) -> Option<&Mat<f64>> {
        None
    }
}

/// The change is that of the residual. A step costs two passes over the block's columns.
pub struct ResidualUpdates<'a> {
    swept: Box<dyn SweptColumns + 'a>,
    /// Each block's number in `swept`.
    handles: Vec<usize>,
}

const ABSENT: usize = usize::MAX;

impl<'a> ResidualUpdates<'a> {
    pub fn new(curvature: &Curvature<'a>, rounding: Option<Rounding>) -> Self {
        let swept = curvature.design.swept(curvature.weights.as_deref(), rounding);
        Self { swept, handles: Vec::new() }
    }
}

impl Updates for ResidualUpdates<'_> {
    fn cover(&mut self, _: &Curvature<'_>, columns: &[usize], slots: &[Slot]) {
        for slot in slots {
            self.handles.resize(self.handles.len().max(slot.block + 1), ABSENT);
            if self.handles[slot.block] == ABSENT {
                self.handles[slot.block] = self.swept.push(&columns[slot.span.clone()]);
            }
        }
    }

    fn change_len(&self) -> usize {
        self.swept.change_len()
    }

    fn add(&mut self, slot: &Slot, step: &[f64], change: &mut [f64]) {
        self.swept.add(self.handles[slot.block], step, change);
    }

    fn product(&mut self, slot: &Slot, change: &[f64], out: &mut [f64]) {
        self.swept.product(self.handles[slot.block], change, out);
    }

    fn inner(&self, _: &[f64], change: &[f64], other_change: &[f64]) -> f64 {
        self.swept.inner(change, other_change)
    }

    fn expect(&mut self, slot: &Slot) {
        self.swept.expect(self.handles[slot.block]);
    }

    fn hold(&mut self, change: &[f64]) {
        self.swept.hold(change);
    }

    fn release(&mut self, change: &mut [f64]) {
        self.swept.release(change);
    }

    fn reweight(&mut self, weights: &[f64]) -> bool {
        self.swept.reweight(weights)
    }
}

/// The change is `Hδ` itself, so a step costs nothing per row. The set may only grow.
pub struct GramUpdates {
    gram: Mat<f64>,
    kernels: Kernels,
}

impl Default for GramUpdates {
    fn default() -> Self {
        Self { gram: Mat::new(), kernels: Kernels::default() }
    }
}

impl Updates for GramUpdates {
    fn cover(&mut self, curvature: &Curvature<'_>, columns: &[usize], _: &[Slot]) {
        let (old, new) = columns.split_at(self.gram.ncols());
        if new.is_empty() {
            return;
        }
        let (a, b) = (old.len(), new.len());
        self.gram.resize_with(a + b, a + b, |_, _| 0.0);
        let (side, corner) = (curvature.true_block(old, new), curvature.true_block(new, new));
        let side = MatRef::from_column_major_slice(&side, a, b);
        let corner = MatRef::from_column_major_slice(&corner, b, b);
        self.gram.submatrix_mut(0, a, a, b).copy_from(side);
        self.gram.submatrix_mut(a, 0, b, a).copy_from(side.transpose());
        self.gram.submatrix_mut(a, a, b, b).copy_from(corner);
    }

    fn change_len(&self) -> usize {
        self.gram.nrows()
    }

    fn add(&mut self, slot: &Slot, step: &[f64], change: &mut [f64]) {
        let columns = self.gram.subcols(slot.span.start, slot.span.len());
        self.kernels.add_combination(columns.into(), vector(step), vector_mut(change));
    }

    fn product(&mut self, slot: &Slot, change: &[f64], out: &mut [f64]) {
        out.copy_from_slice(&change[slot.span.clone()]);
    }

    fn inner(&self, step: &[f64], _: &[f64], other_change: &[f64]) -> f64 {
        self.kernels.vectorised(|| dot(step, other_change))
    }

    fn gram(&self) -> Option<&Mat<f64>> {
        Some(&self.gram)
    }
}
