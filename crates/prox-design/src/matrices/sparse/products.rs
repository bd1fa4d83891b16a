use faer::{MatMut, MatRef};
use prox_core::vector::sum;

use super::column::{Column, Csc};
use super::index::SparseIndex;
use super::interleaved::WIDTH;
use crate::design::{NO_RANGE, each_vector, or_ones, vector_count, widened};
use crate::sparse_column::sum_of;
use crate::{Design, Element, Hints, Repacked};

/// The fewest columns for which it pays to interleave the vectors.
const MIN_INTERLEAVED: usize = 65;

impl<I: SparseIndex, T: Element> Csc<'_, I, T> {
    fn add_one(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        let mut shift = 0.0;
        for (&j, &factor) in columns.iter().zip(coefficients).filter(|term| *term.1 != 0.0) {
            match self.column(j) {
                Column::Full(full) => full.add_product(&[factor], out),
                column => {
                    column.for_each(|i, x| out[i] += factor * x);
                    shift += factor * column.shift();
                }
            }
        }
        if shift != 0.0 {
            out.iter_mut().for_each(|out| *out -= shift);
        }
    }

    fn products_with_one(&self, columns: &[usize], v: &[f64], out: &mut [f64]) {
        let total = std::cell::LazyCell::new(|| sum(v));
        for (out, &j) in out.iter_mut().zip(columns) {
            *out = 0.0;
            match self.column(j) {
                Column::Stored { rows, values, shift } => {
                    *out = sum_of(rows, values, |i, x| x.into() * v[i.to_usize()]);
                    *out -= if shift == 0.0 { 0.0 } else { shift * *total };
                }
                Column::Full(full) => full.add_dots(v, std::slice::from_mut(out)),
            }
        }
    }
}

impl<I: SparseIndex, T: Element> Design for Csc<'_, I, T> {
    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn n_cols(&self) -> usize {
        self.storage.columns.spans.len()
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        let n_stored = columns.iter().map(|&j| self.storage.columns.spans[j].len()).sum();
        Hints { narrowest_piece: Some(MIN_INTERLEAVED), ..Hints::sparse(n_stored) }
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows, out.len(), columns.len(), coefficients.len());
        // Interleaving costs about as much as two entries in each row.
        let is_interleaved = count > 2 && self.hints(columns).n_stored > 2 * self.n_rows;
        let width = if is_interleaved { WIDTH } else { 1 };
        let add = if is_interleaved { Self::add_interleaved } else { Self::add_one };
        each_vector(coefficients, width * columns.len(), out, width * self.n_rows)
            .for_each(|(coefficients, out)| add(self, columns, coefficients, out));
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows, vectors.len(), columns.len(), out.len());
        let is_interleaved = count > 1 && columns.len() >= MIN_INTERLEAVED;
        let width = if is_interleaved { WIDTH } else { 1 };
        let write =
            if is_interleaved { Self::interleaved_products } else { Self::products_with_one };
        each_vector(vectors, width * self.n_rows, out, width * columns.len())
            .for_each(|(vectors, out)| write(self, columns, vectors, out));
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        assert_eq!(out.len(), left.len() * right.len(), "one output per pair of columns");
        if left == right && left.len() == 1 {
            return self.squared_norms(weights, left, out);
        } else if self.hints(left).n_stored > self.hints(right).n_stored {
            let mut other = vec![0.0; out.len()];
            self.gram(weights, right, left, &mut other);
            return MatMut::from_column_major_slice_mut(out, left.len(), right.len())
                .copy_from(MatRef::from_row_major_slice(&other, left.len(), right.len()));
        }
        self.cross_products(&or_ones(weights, self.n_rows), left, right, out);
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        assert_eq!(columns.len(), out.len(), "one output per column");
        let weights = or_ones(weights, self.n_rows);
        let total = sum(&weights);
        out.iter_mut()
            .zip(columns)
            .for_each(|(out, &j)| *out = self.squared_norm(&weights, total, j));
    }

    fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
        let n_counted = weights.iter().filter(|&&weight| weight > 0.0).count();
        columns.iter().fold(NO_RANGE, |range, &j| {
            let (rows, values) = self.merged(j);
            let counted = rows.iter().zip(values).filter(|entry| weights[*entry.0] > 0.0);
            let unstored = (counted.clone().count() < n_counted).then(|| -self.column(j).shift());
            counted.map(|entry| entry.1).chain(unstored).fold(range, widened)
        })
    }

    fn sparse_column(&self, j: usize) -> Option<crate::SparseColumn<'_>> {
        self.as_sparse(j)
    }

    fn repacked(&self) -> Option<Repacked> {
        let (n_rows, n_cols) = (Design::n_rows(self), Design::n_cols(self));
        let n_stored = self.hints(&Vec::from_iter(0..n_cols)).n_stored;
        (2 * n_stored > n_rows.saturating_mul(n_cols)).then(|| {
            let mut copy = faer::Mat::zeros(n_rows, n_cols);
            (0..n_cols).for_each(|j| self.add_product(&[j], &[1.0], copy.col_as_slice_mut(j)));
            Repacked::Dense(copy)
        })
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        Box::new(self.with_shifts(shifts))
    }
}
