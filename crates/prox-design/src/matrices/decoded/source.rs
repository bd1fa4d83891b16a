use faer::MatMut;

use crate::kernels::column_mut;
use crate::{Kernels, vectorised};

/// A matrix in a compact form, such as small integers. [`Decoded`](crate::Decoded) makes it a design.
///
/// It is only asked for entries within its shape, and must always give the same ones. With `#[inline]`,
/// a plain loop is compiled for the widest instructions that the processor has.
pub trait Decode: Send + Sync {
    /// The numbers of rows and of columns.
    fn shape(&self) -> (usize, usize);

    /// Fills `out` with the entries of `column` from `first_row` on.
    fn decode(&self, column: usize, first_row: usize, out: &mut [f64]);

    /// Whether the entries of a row lie together, so that long passes should use
    /// [`decode_row`](Self::decode_row).
    fn is_by_rows(&self) -> bool {
        false
    }

    /// Fills `out` with the entries of `row` from `first_column` on.
    fn decode_row(&self, row: usize, first_column: usize, out: &mut [f64]) {
        for (column, out) in (first_column..).zip(out) {
            self.decode(column, row, std::slice::from_mut(out));
        }
    }
}

/// The loops around a [`Decode`], which are all that is compiled in the crate that implements it.
pub trait Source: Decode {
    fn columns(&self, kernels: Kernels, first_row: usize, columns: &[usize], out: MatMut<'_, f64>);

    /// Each column of `out` gets a stretch of one row.
    fn rows(&self, kernels: Kernels, first_row: usize, first_column: usize, out: MatMut<'_, f64>);
}

impl<D: Decode> Source for D {
    fn columns(
        &self,
        kernels: Kernels,
        first_row: usize,
        columns: &[usize],
        mut out: MatMut<'_, f64>,
    ) {
        vectorised!(kernels, || {
            for (position, &j) in columns.iter().enumerate() {
                self.decode(j, first_row, column_mut(out.as_mut(), position));
            }
        });
    }

    fn rows(
        &self,
        kernels: Kernels,
        first_row: usize,
        first_column: usize,
        mut out: MatMut<'_, f64>,
    ) {
        vectorised!(kernels, || {
            for position in 0..out.ncols() {
                let line = column_mut(out.as_mut(), position);
                self.decode_row(first_row + position, first_column, line);
            }
        });
    }
}
