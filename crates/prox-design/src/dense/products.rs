//! Contiguous columns go straight to the kernels. Any other layout goes through small tiles.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use prox_core::vector::dot;

use super::DenseMatrix;
use crate::design::vector_count;
use crate::kernels::{Columns, chunks, column, column_mut, prefetch};
use crate::{Design, Element};

/// Entries in a tile on the stack, and the most columns that it spans.
const TILE: usize = 2048;
const TILE_COLUMNS: usize = 256;
/// Rows copied at a time for a Gram matrix.
const GRAM_ROWS: usize = 512;

impl<T: Element> DenseMatrix<'_, T> {
    fn contiguous<'a>(&'a self, picked: &'a [usize]) -> Option<Columns<'a, T>> {
        let (matrix, shifts) = (self.matrix, self.shifts.as_deref());
        (matrix.row_stride() == 1).then_some(Columns {
            matrix,
            picked: Some(picked),
            shifts,
            next: None,
        })
    }

    /// Whether each row has `columns` side by side.
    pub(super) fn is_run_in_rows(&self, columns: &[usize]) -> bool {
        self.matrix.col_stride() == 1 && columns.is_sorted_by(|a, b| a + 1 == *b)
    }

    fn shift(&self, j: usize) -> f64 {
        self.shifts.as_ref().map_or(0.0, |shifts| shifts[j])
    }

    /// Fills `out` with rows of the shifted `columns` from `first_row` on, each times its factor.
    pub(super) fn read(
        &self,
        first_row: usize,
        columns: &[usize],
        row_factors: Option<&[f64]>,
        mut out: MatMut<'_, f64>,
    ) {
        let rows = self.matrix.subrows(first_row, out.nrows());
        let factors = row_factors.map(|factors| &factors[first_row..][..out.nrows()]);
        self.kernels.vectorised(
            #[inline(always)]
            || {
                // Across rows, a few cache lines serve several columns in turn.
                let height = if rows.row_stride() == 1 { rows.nrows().max(1) } else { 32 };
                for (first, columns) in (0..).step_by(32).zip(columns.chunks(32)) {
                    for (start, len) in chunks(rows.nrows(), height) {
                        for (position, &j) in (first..).zip(columns) {
                            let (out, shift) = (
                                &mut column_mut(out.as_mut(), position)[start..][..len],
                                self.shift(j),
                            );
                            let line = rows.col(j).subrows(start, len);
                            match line.try_as_col_major() {
                                Some(line) => copy_shifted(line.as_slice().iter(), |_| shift, out),
                                None => copy_shifted(line.iter(), |_| shift, out),
                            }
                            if let Some(factors) = factors {
                                out.iter_mut()
                                    .zip(&factors[start..])
                                    .for_each(|(x, factor)| *x *= factor);
                            }
                        }
                    }
                }
            },
        );
    }

    /// The same for ascending `rows`.
    fn read_rows(
        &self,
        rows: &[usize],
        columns: &[usize],
        row_factors: Option<&[f64]>,
        mut out: MatMut<'_, f64>,
    ) {
        if rows[rows.len() - 1] - rows[0] < rows.len() {
            return self.read(rows[0], columns, row_factors, out);
        }
        let factors: Vec<f64> =
            rows.iter().map(|&i| row_factors.map_or(1.0, |all| all[i])).collect();
        for (position, &j) in columns.iter().enumerate() {
            let (line, shift) = (self.matrix.col(j), self.shift(j));
            for ((out, &i), factor) in
                column_mut(out.as_mut(), position).iter_mut().zip(rows).zip(&factors)
            {
                *out = (line[i].into() - shift) * factor;
            }
        }
    }

    /// Calls `visit(first row, first position in columns, tile)` with transposed tiles of `X`.
    fn for_each_tile(
        &self,
        columns: &[usize],
        mut visit: impl FnMut(usize, usize, MatRef<'_, f64>),
    ) {
        let (mut tile, mut shifts) = ([0.0; TILE], [0.0; TILE_COLUMNS]);
        let height = TILE / columns.len().clamp(1, TILE_COLUMNS);
        for (first, width) in chunks(columns.len(), TILE_COLUMNS) {
            let picked = &columns[first..][..width];
            let is_run = picked.is_sorted_by(|a, b| a + 1 == *b);
            shifts.iter_mut().zip(picked).for_each(|(shift, &j)| *shift = self.shift(j));
            for (first_row, height) in chunks(self.n_rows(), height) {
                let (tile, shifts) = (&mut tile[..height * width], &shifts[..width]);
                self.kernels.vectorised(
                    #[inline(always)]
                    || {
                        for (i, out) in (first_row..).zip(tile.chunks_exact_mut(width)) {
                            let [row, ahead] =
                                [i, (i + 2).min(self.n_rows() - 1)].map(|i| self.matrix.row(i));
                            let Some((row, ahead)) =
                                row.try_as_row_major().zip(ahead.try_as_row_major())
                            else {
                                copy_shifted(picked.iter().map(|&j| &row[j]), |l| shifts[l], out);
                                continue;
                            };
                            let (row, ahead) = (row.as_slice(), ahead.as_slice());
                            if is_run {
                                picked.iter().step_by(8).for_each(|&j| prefetch(ahead, j));
                                copy_shifted(row[picked[0]..][..width].iter(), |l| shifts[l], out);
                            } else {
                                for ((out, &j), shift) in out.iter_mut().zip(picked).zip(shifts) {
                                    prefetch(ahead, j);
                                    *out = row[j].into() - shift;
                                }
                            }
                        }
                    },
                );
                visit(first_row, first, MatRef::from_column_major_slice(tile, width, height));
            }
        }
    }
}

#[inline(always)]
fn copy_shifted<'a, T: Element>(
    entries: impl Iterator<Item = &'a T>,
    shift: impl Fn(usize) -> f64,
    out: &mut [f64],
) {
    for (position, (out, &x)) in out.iter_mut().zip(entries).enumerate() {
        *out = x.into() - shift(position);
    }
}

pub fn add_product<T: Element>(
    x: &DenseMatrix<'_, T>,
    columns: &[usize],
    coefficients: &[f64],
    out: &mut [f64],
) {
    let count = vector_count(x.n_rows(), out.len(), columns.len(), coefficients.len());
    let coefficients = MatRef::from_column_major_slice(coefficients, columns.len(), count);
    let mut out = MatMut::from_column_major_slice_mut(out, x.n_rows(), count);
    if let Some(picked) = x.contiguous(columns) {
        return x.kernels.add_combination(picked, coefficients, out);
    }
    let mut add = |columns: &[usize], coefficients: MatRef<'_, f64>| {
        x.for_each_tile(columns, |first_row, first, tile| {
            let out = out.as_mut().subrows_mut(first_row, tile.ncols());
            x.kernels.add_dots(tile.into(), coefficients.subrows(first, tile.nrows()), out);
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

pub fn transpose_product<T: Element>(
    x: &DenseMatrix<'_, T>,
    columns: &[usize],
    vectors: &[f64],
    out: &mut [f64],
) {
    let count = vector_count(x.n_rows(), vectors.len(), columns.len(), out.len());
    out.fill(0.0);
    let vectors = MatRef::from_column_major_slice(vectors, x.n_rows(), count);
    let mut out = MatMut::from_column_major_slice_mut(out, columns.len(), count);
    if let Some(picked) = x.contiguous(columns) {
        // Loads that straddle cache lines cost double, so a long pass gets aligned vectors.
        let aligned = (count > 1 && columns.len() > 64).then(|| vectors.cloned());
        return x.kernels.add_dots(picked, aligned.as_ref().map_or(vectors, Mat::as_ref), out);
    }
    if let Some(&first) = columns.first().filter(|_| x.is_run_in_rows(columns)) {
        let along = x.shifts.as_deref().map(|shifts| &shifts[first..][..columns.len()]);
        let rows = x.matrix.subcols(first, columns.len()).transpose();
        return x.kernels.add_shifted_combination(rows, along, vectors, out);
    }
    x.for_each_tile(columns, |first_row, first, tile| {
        let out = out.as_mut().subrows_mut(first, tile.nrows());
        x.kernels.add_combination(tile.into(), vectors.subrows(first_row, tile.ncols()), out);
    });
}

pub fn gram<T: Element>(
    x: &DenseMatrix<'_, T>,
    weights: Option<&[f64]>,
    left: &[usize],
    right: &[usize],
    out: &mut [f64],
) {
    out.fill(0.0);
    let mut out = MatMut::from_column_major_slice_mut(out, left.len(), right.len());
    let is_symmetric = left == right;
    // Equal weights are one factor at the end.
    let top =
        weights.map_or(1.0, |weights| weights.iter().copied().find(|&w| w > 0.0).unwrap_or(0.0));
    let unequal = weights.filter(|weights| weights.iter().any(|&w| w != top && w != 0.0));
    let (roots, height) = (crate::swept::roots(unequal), GRAM_ROWS.min(x.n_rows()));
    let mut rights = Mat::zeros(height, right.len());
    let mut lefts = Mat::zeros(height, if is_symmetric { 0 } else { left.len() });
    let counted: Vec<usize> =
        (0..x.n_rows()).filter(|&i| weights.is_none_or(|weights| weights[i] != 0.0)).collect();
    for rows in counted.chunks(height) {
        x.read_rows(rows, right, roots.as_deref(), rights.subrows_mut(0, rows.len()));
        if !is_symmetric {
            x.read_rows(rows, left, roots.as_deref(), lefts.subrows_mut(0, rows.len()));
        }
        let a = if is_symmetric { &rights } else { &lefts }.subrows(0, rows.len());
        let (b, out) = (rights.subrows(0, rows.len()), out.as_mut());
        if right.len() <= 16 {
            x.kernels.add_dots(a.into(), b, out);
        } else if is_symmetric {
            let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            triangular::matmul(out, lower, Accum::Add, a.transpose(), full, b, full, 1.0, Par::Seq);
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

pub fn squared_norms<T: Element>(
    x: &DenseMatrix<'_, T>,
    weights: Option<&[f64]>,
    columns: &[usize],
    out: &mut [f64],
) {
    assert_eq!(columns.len(), out.len(), "one output per column");
    out.fill(0.0);
    let roots = crate::swept::roots(weights);
    let mut tile = Mat::zeros(GRAM_ROWS.min(x.n_rows()), columns.len().min(16));
    for (columns, out) in columns.chunks(16).zip(out.chunks_mut(16)) {
        for (first_row, height) in chunks(x.n_rows(), GRAM_ROWS) {
            x.read(first_row, columns, roots.as_deref(), tile.subrows_mut(0, height));
            for (position, out) in out.iter_mut().enumerate() {
                let line = &column(tile.as_ref(), position)[..height];
                *out += x.kernels.vectorised(|| dot(line, line));
            }
        }
    }
}
