mod index;
mod packed;
mod products;

use std::borrow::Cow;
use std::sync::Arc;

use faer::sparse::{SparseColMatRef, SparseRowMatRef};

pub use index::SparseIndex;

use crate::element::is_admissible;
use crate::error::{check_length, check_not_tiny, check_shape};
use crate::{DesignError, Element};

/// A sparse matrix in compressed columns: column `j` has `values[t]` in row `indices[t]`, for `t`
/// in `pointers[j]..pointers[j + 1]`.
///
/// Entries may be unsorted, and repeated ones add up. Compressed columns are borrowed; compressed
/// rows are transposed into a sparse copy. Nothing makes the matrix dense, centring included.
///
/// ```
/// use prox_design::{Design, SparseMatrix};
///
/// // [1 0]
/// // [0 2]
/// // [3 0]
/// let x = SparseMatrix::from_csc(3, 2, &[0, 2, 3], &[0, 2, 1], &[1.0, 3.0, 2.0])?;
/// let mut out = [0.0; 3];
/// x.add_product(&[0, 1], &[1.0, 10.0], &mut out);
/// assert_eq!(out, [1.0, 20.0, 3.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
#[derive(Clone)]
pub struct SparseMatrix<'a, I: SparseIndex = usize, T: Element = f64> {
    n_rows: usize,
    storage: Arc<Compressed<'a, I, T>>,
    shifts: Option<Arc<[f64]>>,
    /// Which columns are shifted entry by entry. Empty if there are no shifts.
    is_full: Arc<[bool]>,
}

/// Lines, which are columns or rows, each a run of indices and values.
struct Compressed<'a, I: SparseIndex, T: Element> {
    spans: Vec<std::ops::Range<usize>>,
    indices: Cow<'a, [I]>,
    values: Cow<'a, [T]>,
}

impl<'a, I: SparseIndex, T: Element> SparseMatrix<'a, I, T> {
    /// Compressed columns, with `n_cols + 1` pointers and a row index per value.
    pub fn from_csc(
        n_rows: usize,
        n_cols: usize,
        pointers: &[I],
        indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self, DesignError> {
        check_shape(n_rows, n_cols)?;
        Self::new(n_rows, Compressed::checked(n_cols, n_rows, pointers, indices, values)?)
    }

    /// Compressed rows, with `n_rows + 1` pointers and a column index per value.
    pub fn from_csr(
        n_rows: usize,
        n_cols: usize,
        pointers: &[I],
        indices: &[I],
        values: &[T],
    ) -> Result<Self, DesignError> {
        check_shape(n_rows, n_cols)?;
        let rows = Compressed::checked(n_rows, n_cols, pointers, indices, values)?;
        Self::new(n_rows, rows.transposed(n_cols)?)
    }

    fn new(n_rows: usize, columns: Compressed<'a, I, T>) -> Result<Self, DesignError> {
        for column in 0..columns.spans.len() {
            let (indices, values) = columns.line(column);
            if let Some(t) = values.iter().position(|&value| !is_admissible(value)) {
                let (row, value) = (indices[t].to_usize(), values[t].into());
                return Err(DesignError::Entry { row, column, value });
            }
        }
        check_not_tiny(
            (0..columns.spans.len()).flat_map(|j| columns.line(j).1).map(|&x| x.into()),
        )?;
        Ok(Self { n_rows, storage: Arc::new(columns), shifts: None, is_full: Arc::default() })
    }
}

impl<'a, I: SparseIndex + faer::Index, T: Element> SparseMatrix<'a, I, T> {
    /// faer's compressed columns.
    pub fn from_faer(matrix: SparseColMatRef<'a, I, T>) -> Result<Self, DesignError> {
        check_shape(matrix.nrows(), matrix.ncols())?;
        Self::new(matrix.nrows(), Compressed::of_faer(matrix))
    }

    /// faer's compressed rows.
    pub fn from_faer_rows(matrix: SparseRowMatRef<'_, I, T>) -> Result<Self, DesignError> {
        check_shape(matrix.nrows(), matrix.ncols())?;
        let rows = Compressed::of_faer(matrix.transpose());
        Self::new(matrix.nrows(), rows.transposed(matrix.ncols())?)
    }
}

impl<I: SparseIndex, T: Element> std::fmt::Debug for SparseMatrix<'_, I, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SparseMatrix({} × {})", self.n_rows, self.storage.spans.len())
    }
}

impl<'a, I: SparseIndex, T: Element> Compressed<'a, I, T> {
    fn checked(
        n_lines: usize,
        line_len: usize,
        pointers: &[I],
        indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self, DesignError> {
        check_length("pointers", n_lines.saturating_add(1), pointers.len())?;
        check_length("values", indices.len(), values.len())?;
        let mut start = index::checked("pointers", 0, pointers[0], 0, 0)?;
        let mut spans = Vec::with_capacity(n_lines);
        for (position, &pointer) in pointers.iter().enumerate().skip(1) {
            let least = if position == n_lines { indices.len() } else { start };
            let end = index::checked("pointers", position, pointer, least, indices.len())?;
            spans.push(std::mem::replace(&mut start, end)..end);
        }
        for (position, &index) in indices.iter().enumerate() {
            index::checked("indices", position, index, 0, line_len - 1)?;
        }
        Ok(Self { spans, indices: indices.into(), values: values.into() })
    }

    fn of_faer(matrix: SparseColMatRef<'a, I, T>) -> Self
    where
        I: faer::Index,
    {
        let (pattern, values) = matrix.parts();
        let spans = (0..matrix.ncols()).map(|j| pattern.col_range(j)).collect();
        Self { spans, indices: pattern.row_idx().into(), values: values.into() }
    }

    #[inline]
    fn line(&self, line: usize) -> (&[I], &[T]) {
        (&self.indices[self.spans[line].clone()], &self.values[self.spans[line].clone()])
    }

    /// Rows to columns, by a counting sort.
    fn transposed(&self, n_cols: usize) -> Result<Compressed<'static, I, T>, DesignError> {
        let n_rows = self.spans.len();
        let mut spans = filled(0..0, n_cols)?;
        for row in 0..n_rows {
            self.line(row).0.iter().for_each(|j| spans[j.to_usize()].end += 1);
        }
        let mut total = 0;
        for span in &mut spans {
            (*span, total) = (total..total, total + span.end);
        }
        let (mut indices, mut values) =
            (filled(I::default(), total)?, filled(T::default(), total)?);
        for row in 0..n_rows {
            let index = I::try_from(row).map_err(|_| DesignError::Shape { n_rows, n_cols })?;
            let (columns, entries) = self.line(row);
            for (j, &value) in columns.iter().zip(entries) {
                let next = &mut spans[j.to_usize()].end;
                (indices[*next], values[*next]) = (index, value);
                *next += 1;
            }
        }
        Ok(Compressed { spans, indices: indices.into(), values: values.into() })
    }
}

fn filled<V: Clone>(value: V, len: usize) -> Result<Vec<V>, DesignError> {
    let mut all = Vec::new();
    all.try_reserve_exact(len).map_err(|_| DesignError::TooLarge)?;
    all.resize(len, value);
    Ok(all)
}
