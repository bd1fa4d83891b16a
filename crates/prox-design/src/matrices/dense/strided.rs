//! Reading a dense matrix of any layout, with its shifts subtracted.

use std::sync::{Arc, RwLock};

use faer::{Mat, MatMut, MatRef};

use crate::design::is_run;
use crate::element::is_admissible;
use crate::error::{check_not_tiny, check_shape};
use crate::kernels::{CACHE_LINE, Columns, chunks, column_mut, prefetch};
use crate::shifts::Shifts;
use crate::{DesignError, Element, Kernels, Result, vectorised};

/// Entries in a tile, which fits the first cache, and the most columns that it spans.
const TILE: usize = 2048;
pub const TILE_COLUMNS: usize = 256;
/// The side of the squares in which rows become columns: a cache line serves several in turn.
pub const SQUARE: usize = 32;
/// How far ahead rows are fetched, since the processor does not foresee jumps between them.
const ROWS_AHEAD: usize = 2;

/// Ascending columns, and their shifted entries.
pub type Stage = Arc<RwLock<Option<(Vec<usize>, Mat<f64>)>>>;

#[derive(Clone)]
pub struct Strided<'a, T> {
    pub matrix: MatRef<'a, T>,
    pub shifts: Shifts,
    pub kernels: Kernels,
    pub stage: Stage,
}

impl<'m, T: Element> Strided<'m, T> {
    pub fn checked(matrix: MatRef<'m, T>) -> Result<Self> {
        check_shape(matrix.nrows(), matrix.ncols())?;
        let kernels = Kernels::default();
        let by_rows = matrix.row_stride() != 1 && matrix.col_stride() == 1;
        let lines = if by_rows { matrix.transpose() } else { matrix };
        if let Some((along, across)) = first_inadmissible(kernels, lines) {
            let (row, column) = if by_rows { (across, along) } else { (along, across) };
            return Err(DesignError::Entry { row, column, value: matrix[(row, column)].into() });
        }
        check_not_tiny(lines.col_iter().flat_map(|line| line.iter()).map(|&x| x.into()))?;
        Ok(Self::unchecked(matrix))
    }

    pub fn unchecked(matrix: MatRef<'m, T>) -> Self {
        Self { matrix, shifts: Shifts::NONE, kernels: Kernels::default(), stage: Stage::default() }
    }

    pub fn contiguous<'a>(&'a self, picked: &'a [usize]) -> Option<Columns<'a, T>> {
        let (matrix, shifts) = (self.matrix, self.shifts.all());
        (matrix.row_stride() == 1).then_some(Columns { matrix, picked: Some(picked), shifts })
    }

    /// Whether each row has `columns` side by side.
    pub fn is_run_in_rows(&self, columns: &[usize]) -> bool {
        self.matrix.col_stride() == 1 && is_run(columns)
    }

    /// Fills `out` with rows of the shifted `columns` from `first_row` on, each times its factor.
    pub fn read_from(
        &self,
        first_row: usize,
        columns: &[usize],
        row_factors: Option<&[f64]>,
        mut out: MatMut<'_, f64>,
    ) {
        let rows = self.matrix.subrows(first_row, out.nrows());
        let factors = row_factors.map(|factors| &factors[first_row..][..out.nrows()]);
        vectorised!(self.kernels, || {
            let height = if rows.row_stride() == 1 { rows.nrows().max(1) } else { SQUARE };
            for (first, columns) in (0..).step_by(SQUARE).zip(columns.chunks(SQUARE)) {
                for (start, len) in chunks(rows.nrows(), height) {
                    for (position, &j) in (first..).zip(columns) {
                        let out = &mut column_mut(out.as_mut(), position)[start..][..len];
                        let (line, shift) = (rows.col(j).subrows(start, len), self.shifts.of(j));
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
        });
    }

    /// Calls `visit(first row, first position in columns, tile)` with transposed tiles of `X`.
    pub fn for_each_tile(
        &self,
        columns: &[usize],
        mut visit: impl FnMut(usize, usize, MatRef<'_, f64>),
    ) {
        let (mut tile, mut shifts) = ([0.0; TILE], [0.0; TILE_COLUMNS]);
        let height = TILE / columns.len().clamp(1, TILE_COLUMNS);
        for (first, width) in chunks(columns.len(), TILE_COLUMNS) {
            let picked = &columns[first..][..width];
            let is_run = is_run(picked);
            shifts.iter_mut().zip(picked).for_each(|(shift, &j)| *shift = self.shifts.of(j));
            for (first_row, height) in chunks(self.matrix.nrows(), height) {
                let (tile, shifts) = (&mut tile[..height * width], &shifts[..width]);
                vectorised!(self.kernels, || {
                    for (i, out) in (first_row..).zip(tile.chunks_exact_mut(width)) {
                        let [row, ahead] = [i, (i + ROWS_AHEAD).min(self.matrix.nrows() - 1)]
                            .map(|i| self.matrix.row(i));
                        let Some((row, ahead)) =
                            row.try_as_row_major().zip(ahead.try_as_row_major())
                        else {
                            copy_shifted(picked.iter().map(|&j| &row[j]), |l| shifts[l], out);
                            continue;
                        };
                        let (row, ahead) = (row.as_slice(), ahead.as_slice());
                        if is_run {
                            let one_per_line = picked.iter().step_by(CACHE_LINE / size_of::<f64>());
                            one_per_line.for_each(|&j| prefetch(ahead, j));
                            copy_shifted(row[picked[0]..][..width].iter(), |l| shifts[l], out);
                        } else {
                            for ((out, &j), shift) in out.iter_mut().zip(picked).zip(shifts) {
                                prefetch(ahead, j);
                                *out = row[j].into() - shift;
                            }
                        }
                    }
                });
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

fn first_inadmissible<T: Element>(kernels: Kernels, x: MatRef<'_, T>) -> Option<(usize, usize)> {
    x.col_iter().enumerate().find_map(|(j, line)| {
        // Without an early exit, the scan runs at the speed of memory.
        let is_clean = line.try_as_col_major().is_some_and(|line| {
            kernels.vectorised(|| line.as_slice().iter().fold(true, |ok, &x| ok & is_admissible(x)))
        });
        if is_clean { None } else { Some((line.iter().position(|&x| !is_admissible(x))?, j)) }
    })
}
