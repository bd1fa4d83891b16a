//! Contiguous columns go straight to the kernels. Any other layout goes through small tiles.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use prox_core::vector::dot;

use super::strided::{Strided, TILE_COLUMNS};
use crate::design::{roots, total_shifts, vector_count};
use crate::kernels::{MAX_LANES, chunks, column};
use crate::matrices::rounded::{Decode, Rounded};
use crate::{Design, Element, InPlace, Rounding, SweptColumns};

/// Rows copied at a time for a Gram matrix, so that the copies stay in cache.
const GRAM_ROWS: usize = 512;
/// Columns that are read together. Up to so many, our kernels beat faer's, which packs its operands.
const NARROW: usize = 16;
/// Above so many columns it pays to align the vectors: a load across cache lines costs double.
const LONG_PASS: usize = 64;

impl<T: Element> Design for Strided<'_, T> {
    fn n_rows(&self) -> usize {
        self.matrix.nrows()
    }

    fn n_cols(&self) -> usize {
        self.matrix.ncols()
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows(), out.len(), columns.len(), coefficients.len());
        let coefficients = MatRef::from_column_major_slice(coefficients, columns.len(), count);
        let mut out = MatMut::from_column_major_slice_mut(out, self.n_rows(), count);
        if let Some(picked) = self.contiguous(columns) {
            return self.kernels.add_combination(picked, coefficients, out);
        }
        let mut add = |columns: &[usize], coefficients: MatRef<'_, f64>| {
            self.for_each_tile(columns, |first_row, first, tile| {
                let out = out.as_mut().subrows_mut(first_row, tile.ncols());
                self.kernels.add_dots(tile.into(), coefficients.subrows(first, tile.nrows()), out);
            });
        };
        if columns.len() <= TILE_COLUMNS {
            return add(columns, coefficients);
        }
        // A long list is read in the order of memory, without the columns that add nothing.
        let mut places: Vec<usize> =
            (0..columns.len()).filter(|&t| coefficients.row(t).iter().any(|&b| b != 0.0)).collect();
        places.sort_by_key(|&t| columns[t]);
        let sorted = Mat::from_fn(places.len(), count, |t, v| coefficients[(places[t], v)]);
        add(&Vec::from_iter(places.iter().map(|&t| columns[t])), sorted.as_ref());
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows(), vectors.len(), columns.len(), out.len());
        out.fill(0.0);
        let vectors = MatRef::from_column_major_slice(vectors, self.n_rows(), count);
        let mut out = MatMut::from_column_major_slice_mut(out, columns.len(), count);
        if let Some(picked) = self.contiguous(columns) {
            let aligned = (count > 1 && columns.len() > LONG_PASS).then(|| vectors.cloned());
            return self.kernels.add_dots(
                picked,
                aligned.as_ref().map_or(vectors, Mat::as_ref),
                out,
            );
        }
        if let Some(&first) = columns.first().filter(|_| self.is_run_in_rows(columns)) {
            let along = self.shifts.as_deref().map(|shifts| &shifts[first..][..columns.len()]);
            let rows = self.matrix.subcols(first, columns.len()).transpose();
            return self.kernels.add_shifted_combination(rows, along, vectors, out);
        }
        self.for_each_tile(columns, |first_row, first, tile| {
            let out = out.as_mut().subrows_mut(first, tile.nrows());
            self.kernels.add_combination(
                tile.into(),
                vectors.subrows(first_row, tile.ncols()),
                out,
            );
        });
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        out.fill(0.0);
        let mut out = MatMut::from_column_major_slice_mut(out, left.len(), right.len());
        let is_symmetric = left == right;
        // Equal weights are one factor at the end.
        let top = weights
            .map_or(1.0, |weights| weights.iter().copied().find(|&w| w > 0.0).unwrap_or(0.0));
        let unequal = weights.filter(|weights| weights.iter().any(|&w| w != top && w != 0.0));
        let (roots, height) = (roots(unequal), GRAM_ROWS.min(self.n_rows()));
        let mut rights = Mat::zeros(height, right.len());
        let mut lefts = Mat::zeros(height, if is_symmetric { 0 } else { left.len() });
        let counted: Vec<usize> = (0..self.n_rows())
            .filter(|&i| weights.is_none_or(|weights| weights[i] != 0.0))
            .collect();
        for rows in counted.chunks(height) {
            self.read_rows(rows, right, roots.as_deref(), rights.subrows_mut(0, rows.len()));
            if !is_symmetric {
                self.read_rows(rows, left, roots.as_deref(), lefts.subrows_mut(0, rows.len()));
            }
            let a = if is_symmetric { &rights } else { &lefts }.subrows(0, rows.len());
            let (b, out) = (rights.subrows(0, rows.len()), out.as_mut());
            if right.len() <= NARROW {
                self.kernels.add_dots(a.into(), b, out);
            } else if is_symmetric {
                let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
                triangular::matmul(
                    out,
                    lower,
                    Accum::Add,
                    a.transpose(),
                    full,
                    b,
                    full,
                    1.0,
                    Par::Seq,
                );
            } else {
                matmul(out, Accum::Add, a.transpose(), b, 1.0, Par::Seq);
            }
        }
        if unequal.is_none() {
            out *= faer::Scale(top);
        }
        for j in (0..right.len()).filter(|_| is_symmetric) {
            (0..j).for_each(|i| out[(i, j)] = out[(j, i)]);
        }
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        assert_eq!(columns.len(), out.len(), "one output per column");
        out.fill(0.0);
        let roots = roots(weights);
        let mut tile = Mat::zeros(GRAM_ROWS.min(self.n_rows()), columns.len().min(NARROW));
        for (columns, out) in columns.chunks(NARROW).zip(out.chunks_mut(NARROW)) {
            for (first_row, height) in chunks(self.n_rows(), GRAM_ROWS) {
                self.read(first_row, columns, roots.as_deref(), tile.subrows_mut(0, height));
                for (position, out) in out.iter_mut().enumerate() {
                    let line = &column(tile.as_ref(), position)[..height];
                    *out += self.kernels.vectorised(|| dot(line, line));
                }
            }
        }
    }

    fn narrowest_piece(&self, columns: &[usize]) -> Option<usize> {
        (self.matrix.row_stride() == 1 || self.is_run_in_rows(columns)).then_some(MAX_LANES)
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        let shifts = total_shifts(self.shifts.as_deref(), shifts, self.n_cols());
        Box::new(Self { shifts: Some(shifts.into()), ..self.clone() })
    }

    fn swept(
        &self,
        weights: Option<&[f64]>,
        rounding: Option<Rounding>,
    ) -> Box<dyn SweptColumns + '_> {
        match rounding {
            Some(rounding) => Box::new(Rounded::new(self, self.kernels, weights, rounding)),
            None => Box::new(InPlace::new(self, weights)),
        }
    }
}

impl<T: Element> Decode for Strided<'_, T> {
    fn columns_at_once(&self) -> usize {
        // Contiguous columns gain nothing from being read together.
        if self.matrix.row_stride() == 1 { 1 } else { NARROW }
    }

    fn decode(&self, columns: &[usize], row_factors: Option<&[f64]>, out: MatMut<'_, f64>) {
        self.read(0, columns, row_factors, out);
    }
}
