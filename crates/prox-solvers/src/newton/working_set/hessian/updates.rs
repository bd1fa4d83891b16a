use std::ops::Range;

use faer::{Mat, MatRef};
use prox_core::vector::dot;
use prox_design::kernels::{vector, vector_mut};
use prox_design::{Kernels, Rounding, SweptColumns};
use prox_losses::Curvature;

use prox_iterates::WorkingSet;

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
pub trait Updates<'a> {
    /// Gets ready for `slots`, which are all of `set`.
    fn cover(&mut self, set: &WorkingSet, slots: &[Slot]);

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
    fn hold(&mut self, _image: &[f64]) {}

    /// The same, but products are with the diagonal `W` even where the true Hessian is known.
    fn hold_for_diagonal(&mut self, change: &[f64]) {
        self.hold(change);
    }

    fn release(&mut self, _image: &mut [f64]) {}

    /// Takes another Hessian without setting up again, if the change is `Xδ` itself.
    fn follow(&mut self, _curvature: &Curvature<'a>) -> bool {
        false
    }

    /// The submatrix of `H` on some positions of a compact vector.
    fn hessian(&self, set: &WorkingSet, positions: &[usize]) -> Vec<f64>;

    /// Its diagonal.
    fn diagonal(&self, set: &WorkingSet, positions: &[usize]) -> Vec<f64>;
}

/// The change is that of the residual. A step costs two passes over the block's columns.
pub struct ResidualUpdates<'a> {
    curvature: Curvature<'a>,
    swept: Box<dyn SweptColumns + 'a>,
    /// Each block's number in `swept`.
    handles: Vec<usize>,
}

const ABSENT: usize = usize::MAX;

impl<'a> ResidualUpdates<'a> {
    pub fn new(curvature: Curvature<'a>, rounding: Option<Rounding>) -> Self {
        let swept = curvature.design.swept(curvature.weights.as_deref(), rounding);
        Self { curvature, swept, handles: Vec::new() }
    }
}

impl<'a> Updates<'a> for ResidualUpdates<'a> {
    fn cover(&mut self, set: &WorkingSet, slots: &[Slot]) {
        for slot in slots {
            self.handles.resize(self.handles.len().max(slot.block + 1), ABSENT);
            if self.handles[slot.block] == ABSENT {
                self.handles[slot.block] = self.swept.push(&set.columns()[slot.span.clone()]);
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

    fn follow(&mut self, curvature: &Curvature<'a>) -> bool {
        let is_done =
            curvature.weights.as_ref().is_some_and(|weights| self.swept.reweight(weights));
        if is_done {
            self.curvature = curvature.clone();
        }
        is_done
    }

    fn hessian(&self, set: &WorkingSet, positions: &[usize]) -> Vec<f64> {
        let columns: Vec<usize> = positions.iter().map(|&at| set.columns()[at]).collect();
        self.curvature.block(&columns, &columns)
    }

    fn diagonal(&self, set: &WorkingSet, positions: &[usize]) -> Vec<f64> {
        let columns = Vec::from_iter(positions.iter().map(|&at| set.columns()[at]));
        self.curvature.squared_norms(&columns)
    }
}

/// The change is `Hδ` itself, so a step costs nothing per row. The set may only grow.
pub struct GramUpdates<'a> {
    curvature: Curvature<'a>,
    gram: Mat<f64>,
    kernels: Kernels,
}

impl<'a> GramUpdates<'a> {
    pub fn new(curvature: Curvature<'a>) -> Self {
        Self { curvature, gram: Mat::new(), kernels: Kernels::default() }
    }
}

impl<'a> Updates<'a> for GramUpdates<'a> {
    fn cover(&mut self, set: &WorkingSet, _: &[Slot]) {
        let (old, new) = set.columns().split_at(self.gram.ncols());
        if new.is_empty() {
            return;
        }
        let (a, b) = (old.len(), new.len());
        self.gram.resize_with(a + b, a + b, |_, _| 0.0);
        let (side, corner) =
            (self.curvature.true_block(old, new), self.curvature.true_block(new, new));
        let side = MatRef::from_column_major_slice(&side, a, b);
        self.gram.submatrix_mut(0, a, a, b).copy_from(side);
        self.gram.submatrix_mut(a, 0, b, a).copy_from(side.transpose());
        self.gram
            .submatrix_mut(a, a, b, b)
            .copy_from(MatRef::from_column_major_slice(&corner, b, b));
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

    fn hessian(&self, _: &WorkingSet, positions: &[usize]) -> Vec<f64> {
        positions.iter().flat_map(|&j| positions.iter().map(move |&i| self.gram[(i, j)])).collect()
    }

    fn diagonal(&self, _: &WorkingSet, positions: &[usize]) -> Vec<f64> {
        positions.iter().map(|&j| self.gram[(j, j)]).collect()
    }
}
