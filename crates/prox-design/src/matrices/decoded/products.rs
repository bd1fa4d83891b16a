//! Tiles are decoded into the cache, and the kernels subtract the shifts as they read them.

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};

use super::Decoded;
use crate::design::{is_run, vector_count};
use crate::kernels::{Columns, MAX_LANES, chunks, column_mut};
use crate::matrices::rounded::rounded_or_in_place;
use crate::matrices::tiles::{self, MAX_NARROW_WIDTH, TileRows, Tiles, write_listed};
use crate::{Design, Hints, Kernels, Rounding, SweptStore, vectorised};

/// A tile's rows: enough to repay the adding up of a register at the end of each column.
const HEIGHT: usize = 1024;
/// Its columns: one panel of the kernels, with which it fits the first cache.
const WIDTH: usize = 3;
/// The rows that are read down a column of a matrix stored by rows. Their cache lines serve its neighbours.
const HEIGHT_ACROSS: usize = 256;
/// A tile of rows has a panel of them, and this many columns.
const ROW_PANEL: usize = 16;
const ROW_WIDTH: usize = 1024;
/// How much faster entries are decoded along a row than picked from it.
const ROW_SPEEDUP: usize = 6;

impl Decoded<'_> {
    fn shift(&self, j: usize) -> f64 {
        assert!(j < self.n_cols, "column {j} is out of range");
        self.shifts.of(j)
    }

    fn height(&self) -> usize {
        if self.source.is_by_rows() { HEIGHT_ACROSS } else { HEIGHT }.min(self.n_rows)
    }

    /// The stretch of each row that has all of `columns`, if it is faster to decode that.
    fn span_in_rows(&self, columns: &[usize]) -> Option<Range<usize>> {
        let span = *columns.iter().min()?..columns.iter().max()? + 1;
        assert!(span.end <= self.n_cols, "a column is out of range");
        let pays = (MAX_LANES..=ROW_SPEEDUP * columns.len()).contains(&span.len());
        (self.source.is_by_rows() && pays).then_some(span)
    }

    /// Calls `visit(first row, first position in columns, tile)`.
    fn for_each_tile(
        &self,
        columns: &[usize],
        mut visit: impl FnMut(usize, usize, Columns<'_, f64>),
    ) {
        let (mut tile, mut shifts) =
            (Mat::zeros(self.height(), WIDTH.min(columns.len())), [0.0; WIDTH]);
        for (first_row, height) in chunks(self.n_rows, self.height()) {
            for (first, picked) in (0..).step_by(WIDTH).zip(columns.chunks(WIDTH)) {
                shifts.iter_mut().zip(picked).for_each(|(shift, &j)| *shift = self.shift(j));
                let mut tile = tile.submatrix_mut(0, 0, height, picked.len());
                self.source.columns(self.kernels, first_row, picked, tile.as_mut());
                let shifts = self.shifts.all().is_some().then_some(&shifts[..]);
                visit(first_row, first, Columns { shifts, ..tile.as_ref().into() });
            }
        }
    }

    /// Calls `visit(first row, first position in span, transposed tile, its rows' shifts)`.
    fn for_each_tile_of_rows(
        &self,
        span: Range<usize>,
        mut visit: impl FnMut(usize, usize, MatMut<'_, f64>, Option<&[f64]>),
    ) {
        // Equal widths leave no short tile for the scalar kernel, which rounds differently.
        let n_tiles = span.len().div_ceil(ROW_WIDTH);
        let mut tile = Mat::zeros(span.len().div_ceil(n_tiles), ROW_PANEL);
        for place in 0..n_tiles {
            let [start, end] =
                [place, place + 1].map(|place| span.start + place * span.len() / n_tiles);
            let shifts = self.shifts.all().map(|shifts| &shifts[start..end]);
            for (first_row, height) in chunks(self.n_rows, ROW_PANEL) {
                let mut tile = tile.submatrix_mut(0, 0, end - start, height);
                self.source.rows(self.kernels, first_row, start, tile.as_mut());
                visit(first_row, start - span.start, tile, shifts);
            }
        }
    }

    fn add_by_rows(&self, span: Range<usize>, factors: MatRef<'_, f64>, mut out: MatMut<'_, f64>) {
        self.for_each_tile_of_rows(span, |first_row, first, mut tile, shifts| {
            vectorised!(self.kernels, || {
                for i in 0..tile.ncols() {
                    let line = column_mut(tile.as_mut(), i).iter_mut();
                    line.zip(shifts.unwrap_or_default()).for_each(|(x, shift)| *x -= shift);
                }
            });
            let out = out.as_mut().subrows_mut(first_row, tile.ncols());
            self.kernels.add_dots(tile.as_ref().into(), factors.subrows(first, tile.nrows()), out);
        });
    }

    fn products_by_rows(
        &self,
        span: Range<usize>,
        vectors: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
    ) {
        self.for_each_tile_of_rows(span, |first_row, first, tile, shifts| {
            let vectors = vectors.subrows(first_row, tile.ncols());
            let out = out.as_mut().subrows_mut(first, tile.nrows());
            self.kernels.add_shifted_combination(tile.as_ref(), shifts, vectors, out);
        });
    }
}

impl Design for Decoded<'_> {
    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn n_cols(&self) -> usize {
        self.n_cols
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows, out.len(), columns.len(), coefficients.len());
        let coefficients = MatRef::from_column_major_slice(coefficients, columns.len(), count);
        let mut out = MatMut::from_column_major_slice_mut(out, self.n_rows, count);
        // Columns that add nothing are not decoded.
        let adds = |&t: &usize| coefficients.row(t).iter().any(|&b| b != 0.0);
        let places = Vec::from_iter((0..columns.len()).filter(adds));
        let factors = Mat::from_fn(places.len(), count, |t, v| coefficients[(places[t], v)]);
        let columns = Vec::from_iter(places.iter().map(|&t| columns[t]));
        if let Some(span) = self.span_in_rows(&columns) {
            let mut spread = Mat::zeros(span.len(), count);
            for (t, v) in (0..count).flat_map(|v| (0..columns.len()).map(move |t| (t, v))) {
                spread[(columns[t] - span.start, v)] += factors[(t, v)];
            }
            return self.add_by_rows(span, spread.as_ref(), out);
        }
        self.for_each_tile(&columns, |first_row, first, tile| {
            let out = out.as_mut().subrows_mut(first_row, tile.matrix.nrows());
            self.kernels.add_combination(tile, factors.subrows(first, tile.matrix.ncols()), out);
        });
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows, vectors.len(), columns.len(), out.len());
        out.fill(0.0);
        let vectors = MatRef::from_column_major_slice(vectors, self.n_rows, count);
        let mut out = MatMut::from_column_major_slice_mut(out, columns.len(), count);
        if let Some(span) = self.span_in_rows(columns) {
            if is_run(columns) {
                return self.products_by_rows(span, vectors, out);
            }
            let mut all = Mat::zeros(span.len(), count);
            self.products_by_rows(span.clone(), vectors, all.as_mut());
            return (0..)
                .zip(columns)
                .for_each(|(t, j)| out.as_mut().row_mut(t).copy_from(all.row(j - span.start)));
        }
        // A load across cache lines costs double, so a long pass aligns the vectors.
        let aligned = (columns.len() > MAX_NARROW_WIDTH).then(|| vectors.cloned());
        let vectors = aligned.as_ref().map_or(vectors, Mat::as_ref);
        self.for_each_tile(columns, |first_row, first, tile| {
            let out = out.as_mut().subrows_mut(first, tile.matrix.ncols());
            self.kernels.add_dots(tile, vectors.subrows(first_row, tile.matrix.nrows()), out);
        });
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        tiles::gram(self, weights, left, right, out);
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        tiles::squared_norms(self, weights, columns, out);
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        tiles::hints(self, columns, !self.source.is_by_rows() || is_run(columns))
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        Box::new(Self { shifts: self.shifts.plus(shifts, self.n_cols), ..self.clone() })
    }

    fn swept(&self, weights: Option<&[f64]>, rounding: Option<Rounding>) -> SweptStore<'_> {
        rounded_or_in_place(self, weights, rounding)
    }
}

impl Tiles for Decoded<'_> {
    fn kernels(&self) -> Kernels {
        self.kernels
    }

    fn compact_shift(&self, j: usize) -> Option<f64> {
        Some(self.shift(j))
    }

    fn columns_at_once(&self) -> usize {
        if self.source.is_by_rows() { MAX_NARROW_WIDTH } else { 1 }
    }

    fn read(&self, rows: TileRows<'_>, columns: &[usize], mut out: MatMut<'_, f64>) {
        let (first_row, row_factors) = match rows {
            TileRows::From(first, factors) => (first, factors),
            TileRows::Listed(rows, factors) => {
                let mut span = Mat::zeros(rows[rows.len() - 1] + 1 - rows[0], 1);
                for (position, &j) in columns.iter().enumerate() {
                    let (out, shift) = (column_mut(out.as_mut(), position), self.shift(j));
                    self.source.columns(self.kernels, rows[0], &[j], span.as_mut());
                    let (line, first) = (span.col_as_slice(0), rows[0]);
                    write_listed(out, rows, factors, |i| line[i - first] - shift);
                }
                return;
            }
        };
        for (start, height) in chunks(out.nrows(), self.height()) {
            let factors = row_factors.map(|all| &all[first_row + start..][..height]);
            for (position, &j) in columns.iter().enumerate() {
                let (mut line, shift) =
                    (out.as_mut().submatrix_mut(start, position, height, 1), self.shift(j));
                self.source.columns(self.kernels, first_row + start, &[j], line.as_mut());
                let line = column_mut(line, 0).iter_mut();
                vectorised!(self.kernels, || match factors {
                    Some(all) => {
                        line.zip(all).for_each(|(x, factor)| *x = (*x - shift) * factor)
                    }
                    None => line.for_each(|x| *x -= shift),
                });
            }
        }
    }
}
