//! Gram blocks at the cost of the pairs of entries that share a row: Gustavson 1978, *Two fast
//! algorithms for sparse matrices: multiplication and permuted transposition*.

use prox_core::vector::{add_scaled, sum};

use super::column::{Column, Csc};
use super::index::SparseIndex;
use crate::sparse_column::{PIECE, sum_of};
use crate::{Design, Element};

/// The stored entries of some columns by row, each with its column's place in the list.
struct ByRow {
    starts: Vec<usize>,
    entries: Vec<(usize, f64)>,
}

impl<I: SparseIndex, T: Element> Csc<'_, I, T> {
    /// A counting sort. Full columns are left out.
    fn by_row(&self, columns: &[usize]) -> ByRow {
        let stored = columns.iter().enumerate().filter(|column| !self.is_full(*column.1));
        let mut starts = vec![0; self.n_rows + 1];
        stored.clone().for_each(|(_, &j)| self.column(j).for_each(|i, _| starts[i] += 1));
        (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        let mut entries = vec![(0, 0.0); starts[self.n_rows]];
        for (place, &j) in stored.rev() {
            self.column(j).for_each(|i, x| {
                starts[i] -= 1;
                entries[starts[i]] = (place, x);
            });
        }
        ByRow { starts, entries }
    }

    /// `out = X[:, columns]ᵀ W x` for a full column `x`.
    fn products_with(&self, full: usize, weights: &[f64], columns: &[usize], out: &mut [f64]) {
        let mut weighted = vec![0.0; self.n_rows];
        self.column(full).for_each(|i, x| weighted[i] = weights[i] * x);
        self.transpose_product(columns, &weighted, out);
    }

    /// `gram`, which is cheapest with the fewer entries on the `left`.
    pub fn cross_products(
        &self,
        weights: &[f64],
        left: &[usize],
        right: &[usize],
        out: &mut [f64],
    ) {
        let (height, total) = (left.len(), sum(weights));
        let (ByRow { starts, entries }, mut piece) = (self.by_row(left), vec![0.0; height]);
        let margins = Vec::from_iter(left.iter().map(|&j| self.margin(weights, j)));
        let is_symmetric = left == right;
        for (b, (&j, out)) in right.iter().zip(out.chunks_mut(height.max(1))).enumerate() {
            let last = if is_symmetric { b } else { height };
            let Column::Stored { rows, values, shift } = self.column(j) else {
                self.products_with(j, weights, left, out);
                continue;
            };
            let centred_sum = self.margin(weights, j).0 - shift * total;
            for (out, (sum, own_shift)) in out.iter_mut().zip(&margins) {
                *out = -shift * sum - own_shift * centred_sum;
            }
            for (rows, values) in rows.chunks(PIECE).zip(values.chunks(PIECE)) {
                for (i, &x) in rows.iter().map(|i| i.to_usize()).zip(values) {
                    let (factor, row) = (weights[i] * x.into(), &entries[starts[i]..starts[i + 1]]);
                    if factor != 0.0 {
                        row.iter()
                            .take_while(|entry| entry.0 <= last)
                            .for_each(|&(place, x)| piece[place] += factor * x);
                    }
                }
                add_scaled(out, 1.0, &piece);
                piece.fill(0.0);
            }
        }
        let mut line = vec![0.0; right.len()];
        for (place, &j) in left.iter().enumerate().filter(|column| self.is_full(*column.1)) {
            self.products_with(j, weights, right, &mut line);
            out[place..].iter_mut().step_by(height).zip(&line).for_each(|(out, &x)| *out = x);
        }
        for b in (0..height).filter(|_| is_symmetric) {
            (0..b).for_each(|a| out[b + a * height] = out[a + b * height]);
        }
    }

    /// The weighted sum of a column's stored entries, and its shift.
    fn margin(&self, weights: &[f64], j: usize) -> (f64, f64) {
        let Column::Stored { rows, values, shift } = self.column(j) else { return (0.0, 0.0) };
        (sum_of(rows, values, |i, x| weights[i.to_usize()] * x.into()), shift)
    }

    /// A column's weighted sum of squares, where the weights add up to `total`.
    pub fn squared_norm(&self, weights: &[f64], total: f64, j: usize) -> f64 {
        let (rows, values) = self.merged(j);
        let squares = sum_of(&rows, &values, |i, x| weights[i] * x * x);
        let weight = sum_of(&rows, &values, |i, _| weights[i]);
        squares + (total - weight).max(0.0) * self.column(j).shift().powi(2)
    }
}
