mod products;
mod staged;
mod strided;

use std::marker::PhantomData;

use faer::MatRef;

use crate::element::sealed::Entries;
use crate::error::check_slice;
use crate::{Design, Element, GenotypeColumns, Kernels, Result};
pub(super) use strided::Strided;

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
pub struct DenseMatrix<'a, T: Element = f64>(Concrete<'a>, PhantomData<T>);

#[derive(Clone)]
enum Concrete<'a> {
    Double(Strided<'a, f64>),
    Single(Strided<'a, f32>),
}

// Inlined into a caller's crate, these would take the kernels with them.
impl<'a> Concrete<'a> {
    #[inline(never)]
    fn checked(entries: Entries<'a>) -> Result<Self> {
        match entries {
            Entries::Double(matrix) => Strided::checked(matrix).map(Self::Double),
            Entries::Single(matrix) => Strided::checked(matrix).map(Self::Single),
        }
    }

    #[inline(never)]
    fn design(&self) -> &dyn Design {
        match self {
            Self::Double(x) => x,
            Self::Single(x) => x,
        }
    }
}

impl<'a, T: Element> DenseMatrix<'a, T> {
    /// `X[i, j] = data[i + j·n_rows]`.
    pub fn from_column_major(data: &'a [T], n_rows: usize, n_cols: usize) -> Result<Self> {
        check_slice(data, n_rows, n_cols)?;
        Self::from_faer(MatRef::from_column_major_slice(data, n_rows, n_cols))
    }

    /// `X[i, j] = data[i·n_cols + j]`.
    pub fn from_row_major(data: &'a [T], n_rows: usize, n_cols: usize) -> Result<Self> {
        check_slice(data, n_rows, n_cols)?;
        Self::from_faer(MatRef::from_row_major_slice(data, n_rows, n_cols))
    }

    /// A faer view, with any strides.
    pub fn from_faer(matrix: MatRef<'a, T>) -> Result<Self> {
        Ok(Self(Concrete::checked(T::entries(matrix))?, PhantomData))
    }

    /// Uses `kernels` in place of the widest that the processor has.
    pub fn with_kernels(mut self, kernels: Kernels) -> Self {
        match &mut self.0 {
            Concrete::Double(x) => x.kernels = kernels,
            Concrete::Single(x) => x.kernels = kernels,
        }
        self
    }
}

#[deny(clippy::missing_trait_methods)]
impl<T: Element> Design for DenseMatrix<'_, T> {
    crate::forward::forward_design!(self => self.0.design());
    prox_core::decline! { fn genotypes(&Self) -> Vec<(usize, &dyn GenotypeColumns)>; }
}
