//! Columns of a large matrix that is stored by rows, copied together. Read one block at a time, each
//! would touch a page in every row, and a mapped file would be read again for each.

use std::sync::PoisonError;

use faer::Mat;

use super::strided::{SQUARE, Strided};
use crate::Element;
use crate::design::MAX_FETCHED;
use crate::kernels::chunks;

/// Shorter rows share their pages, and a matrix of fewer entries stays in memory.
const MIN_ROW_LEN: usize = 1 << 10;
const MIN_ENTRIES: usize = 1 << 25;

impl<T: Element> Strided<'_, T> {
    fn is_scattered(&self) -> bool {
        let (n_rows, n_cols) = self.matrix.shape();
        self.matrix.row_stride() != 1 && n_cols >= MIN_ROW_LEN && n_rows * n_cols >= MIN_ENTRIES
    }

    pub fn stage(&self, columns: &[usize]) {
        let n_rows = self.matrix.nrows();
        if !self.is_scattered() {
            return;
        }
        let staged = (n_rows * columns.len() <= MAX_FETCHED).then(|| {
            let (mut columns, mut entries) = (columns.to_vec(), Mat::zeros(n_rows, columns.len()));
            columns.sort_unstable();
            for (first, len) in chunks(n_rows, SQUARE) {
                self.read_from(first, &columns, None, entries.subrows_mut(first, len));
            }
            (columns, entries)
        });
        *self.stage.write().unwrap_or_else(PoisonError::into_inner) = staged;
    }

    /// Has `read` work on the staged copy and the places of `columns` in it, if it has them all.
    pub fn read_staged(
        &self,
        columns: &[usize],
        read: impl FnOnce(&Strided<'_, f64>, &[usize]),
    ) -> Option<()> {
        let stage = self.is_scattered().then(|| self.stage.read().ok())??;
        let (staged, entries) = stage.as_ref()?;
        let places: Option<Vec<usize>> =
            columns.iter().map(|j| staged.binary_search(j).ok()).collect();
        places.map(|places| read(&Strided::unchecked(entries.as_ref()), &places))
    }
}
