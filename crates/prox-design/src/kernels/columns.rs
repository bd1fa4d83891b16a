use faer::{MatMut, MatRef};

/// Columns `xⱼ − μⱼ` picked from a matrix whose columns are contiguous.
#[derive(Clone, Copy)]
pub struct Columns<'a, T> {
    /// The matrix.
    pub matrix: MatRef<'a, T>,
    /// The columns picked, or `None` for all.
    pub picked: Option<&'a [usize]>,
    /// `μ`, one per column of the matrix.
    pub shifts: Option<&'a [f64]>,
}

impl<'a, T> From<MatRef<'a, T>> for Columns<'a, T> {
    fn from(matrix: MatRef<'a, T>) -> Self {
        Self { matrix, picked: None, shifts: None }
    }
}

impl<'a, T> Columns<'a, T> {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.picked.map_or(self.matrix.ncols(), <[usize]>::len)
    }

    pub(super) fn rows(self, start: usize, len: usize) -> Self {
        Self { matrix: self.matrix.subrows(start, len), ..self }
    }

    /// The column to fetch while the one at `position` is read, in a panel of `width`.
    #[inline(always)]
    pub(super) fn ahead(&self, position: usize, width: usize) -> &'a [T] {
        self.line((position + width).min(self.len() - 1)).entries
    }

    #[inline(always)]
    pub(super) fn line(&self, position: usize) -> Line<'a, T> {
        let j = self.picked.map_or(position, |picked| picked[position]);
        Line { entries: column(self.matrix, j), shift: self.shifts.map_or(0.0, |shifts| shifts[j]) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Line<'a, T> {
    pub entries: &'a [T],
    pub shift: f64,
}

#[inline(always)]
pub(crate) fn column<T>(matrix: MatRef<'_, T>, j: usize) -> &[T] {
    matrix.col(j).try_as_col_major().expect("columns must be contiguous").as_slice()
}

#[inline(always)]
pub(crate) fn column_mut<T>(matrix: MatMut<'_, T>, j: usize) -> &mut [T] {
    matrix.col_mut(j).try_as_col_major_mut().expect("columns must be contiguous").as_slice_mut()
}
