use faer::Mat;
use prox_core::vector::is_zero;

use crate::newton::working_set::hessian::{Slot, Updates};

/// A point of a model, or the difference of two. All its parts combine linearly.
pub struct ModelPoint {
    /// The change, `β` and the slope, in one column of a matrix, which faer aligns for the kernels.
    data: Mat<f64>,
    len: usize,
}

pub struct Parts<'a> {
    /// Made by the move `δ` from the model's expansion point.
    pub change: &'a mut [f64],
    pub beta: &'a mut [f64],
    /// The penalty's subgradient, once a sweep has found it.
    pub slope: &'a mut [f64],
}

impl Default for ModelPoint {
    fn default() -> Self {
        Self { data: Mat::zeros(0, 1), len: 0 }
    }
}

impl ModelPoint {
    /// Zeros, for `len` columns.
    pub fn reset(&mut self, len: usize, change_len: usize) {
        self.data.resize_with(change_len + 2 * len, 1, |_, _| 0.0);
        self.len = len;
        self.all_mut().fill(0.0);
    }

    /// Allocates only if it has to grow.
    pub fn copy_from(&mut self, other: &Self) {
        self.data.resize_with(other.data.nrows(), 1, |_, _| 0.0);
        self.len = other.len;
        self.all_mut().copy_from_slice(other.all());
    }

    pub fn all(&self) -> &[f64] {
        self.data.col_as_slice(0)
    }

    pub fn all_mut(&mut self) -> &mut [f64] {
        self.data.col_as_slice_mut(0)
    }

    #[inline]
    fn change_len(&self) -> usize {
        self.data.nrows() - 2 * self.len
    }

    #[inline]
    pub fn change(&self) -> &[f64] {
        &self.all()[..self.change_len()]
    }

    #[inline]
    pub fn beta(&self) -> &[f64] {
        &self.all()[self.change_len()..][..self.len]
    }

    pub fn slope(&self) -> &[f64] {
        &self.all()[self.change_len() + self.len..]
    }

    #[inline]
    pub fn parts_mut(&mut self) -> Parts<'_> {
        let (change_len, len) = (self.change_len(), self.len);
        let (change, rest) = self.all_mut().split_at_mut(change_len);
        let (beta, slope) = rest.split_at_mut(len);
        Parts { change, beta, slope }
    }

    /// Sets one block of `β`, and keeps the change in step.
    #[inline]
    pub fn set(
        &mut self,
        updates: &mut dyn Updates,
        slot: &Slot,
        scratch: &mut [f64],
        value: impl Fn(usize) -> f64,
    ) {
        let Parts { change, beta, .. } = self.parts_mut();
        let step = &mut scratch[..slot.span.len()];
        for (i, (beta, step)) in beta[slot.span.clone()].iter_mut().zip(&mut *step).enumerate() {
            let new = value(i);
            *step = new - std::mem::replace(beta, new);
        }
        if !is_zero(step) {
            updates.add(slot, step, change);
        }
    }
}

#[inline]
pub fn difference(a: &[f64], b: &[f64], out: &mut [f64]) {
    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out = a - b);
}
