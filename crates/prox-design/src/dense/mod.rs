pub(crate) mod packed;
mod products;

use std::sync::Arc;

use faer::MatRef;

use crate::design::total_shifts;
use crate::element::is_admissible;
use crate::error::{check_length, check_not_tiny, check_shape};
use crate::kernels::MAX_LANES;
use crate::{Design, DesignError, Element, InPlace, Kernels, Rounding, SweptColumns};

/// A borrowed dense matrix of `f64` or `f32`, with `X[i, j]` anywhere in memory that faer allows.
///
/// Column-major storage is the fastest.
///
/// ```
/// use prox_design::{DenseMatrix, Design};
///
/// let x = DenseMatrix::from_row_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
/// let mut out = [0.0; 2];
/// x.transpose_product(&[0, 1], &[1.0, 1.0], &mut out);
/// assert_eq!(out, [4.0, 6.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
#[derive(Clone)]
pub struct DenseMatrix<'a, T: Element = f64> {
    matrix: MatRef<'a, T>,
    shifts: Option<Arc<[f64]>>,
    kernels: Kernels,
}

impl<'a, T: Element> DenseMatrix<'a, T> {
    /// `X[i, j] = data[i + j·n_rows]`.
    pub fn from_column_major(
        data: &'a [T],
        n_rows: usize,
        n_cols: usize,
    ) -> Result<Self, DesignError> {
        check_slice(data, n_rows, n_cols)?;
        Self::from_faer(MatRef::from_column_major_slice(data, n_rows, n_cols))
    }

    /// `X[i, j] = data[i·n_cols + j]`.
    pub fn from_row_major(
        data: &'a [T],
        n_rows: usize,
        n_cols: usize,
    ) -> Result<Self, DesignError> {
        check_slice(data, n_rows, n_cols)?;
        Self::from_faer(MatRef::from_row_major_slice(data, n_rows, n_cols))
    }

    /// A faer view, with any strides.
    pub fn from_faer(matrix: MatRef<'a, T>) -> Result<Self, DesignError> {
        check_shape(matrix.nrows(), matrix.ncols())?;
        let kernels = Kernels::default();
        let by_rows = matrix.row_stride() != 1 && matrix.col_stride() == 1;
        let lines = if by_rows { matrix.transpose() } else { matrix };
        if let Some((along, across)) = first_inadmissible(kernels, lines) {
            let (row, column) = if by_rows { (across, along) } else { (along, across) };
            return Err(DesignError::Entry { row, column, value: matrix[(row, column)].into() });
        }
        check_not_tiny(lines.col_iter().flat_map(|line| line.iter()).map(|&x| x.into()))?;
        Ok(Self { matrix, shifts: None, kernels })
    }

    /// Uses `kernels` in place of the widest that the processor has.
    pub fn with_kernels(self, kernels: Kernels) -> Self {
        Self { kernels, ..self }
    }
}

fn check_slice<T>(data: &[T], n_rows: usize, n_cols: usize) -> Result<(), DesignError> {
    check_shape(n_rows, n_cols)?;
    check_length("data", n_rows.saturating_mul(n_cols), data.len())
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

impl<T: Element> std::fmt::Debug for DenseMatrix<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "DenseMatrix({} × {})", self.n_rows(), self.n_cols())
    }
}

impl<T: Element> Design for DenseMatrix<'_, T> {
    fn n_rows(&self) -> usize {
        self.matrix.nrows()
    }

    fn n_cols(&self) -> usize {
        self.matrix.ncols()
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        products::add_product(self, columns, coefficients, out);
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        products::transpose_product(self, columns, vectors, out);
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        products::gram(self, weights, left, right, out);
    }

    fn narrowest_piece(&self, columns: &[usize]) -> Option<usize> {
        (self.matrix.row_stride() == 1 || self.is_run_in_rows(columns)).then_some(MAX_LANES)
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        products::squared_norms(self, weights, columns, out);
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
            Some(rounding) => Box::new(packed::Packed::new(self, weights, rounding)),
            None => Box::new(InPlace::new(self, weights)),
        }
    }
}
