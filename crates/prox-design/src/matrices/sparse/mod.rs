mod column;
mod compressed;
mod gram;
mod index;
mod interleaved;
mod products;

use std::marker::PhantomData;

use faer::sparse::{SparseColMatRef, SparseRowMatRef};

use crate::error::check_shape;
use crate::{Design, Element, GenotypeColumns, Result};
pub(super) use column::Csc;
pub(super) use compressed::Compressed;
pub use index::SparseIndex;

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
pub struct SparseMatrix<'a, I: SparseIndex = usize, T: Element = f64>(
    Concrete<'a>,
    PhantomData<(I, T)>,
);

#[derive(Clone)]
enum Concrete<'a> {
    NarrowSingle(Csc<'a, u32, f32>),
    NarrowDouble(Csc<'a, u32, f64>),
    WideSingle(Csc<'a, u64, f32>),
    WideDouble(Csc<'a, u64, f64>),
}

impl Concrete<'_> {
    // Inlined into a caller's crate, this would take the products with it.
    #[inline(never)]
    fn design(&self) -> &dyn Design {
        match self {
            Self::NarrowSingle(x) => x,
            Self::NarrowDouble(x) => x,
            Self::WideSingle(x) => x,
            Self::WideDouble(x) => x,
        }
    }
}

impl<'a, I: SparseIndex, T: Element> SparseMatrix<'a, I, T> {
    /// Compressed columns, with `n_cols + 1` pointers and a row index per value.
    pub fn from_csc(
        n_rows: usize,
        n_cols: usize,
        pointers: &[I],
        indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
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
    ) -> Result<Self> {
        check_shape(n_rows, n_cols)?;
        let rows = Compressed::checked(n_rows, n_cols, pointers, indices, values)?;
        Self::new(n_rows, rows.transposed(n_cols)?)
    }

    fn new(n_rows: usize, columns: Compressed<'a, I, T>) -> Result<Self> {
        columns.check_entries()?;
        let concrete = match (size_of::<I>(), size_of::<T>()) {
            (4, 4) => Concrete::NarrowSingle(Csc::new(n_rows, columns.cast())),
            (4, _) => Concrete::NarrowDouble(Csc::new(n_rows, columns.cast())),
            (_, 4) => Concrete::WideSingle(Csc::new(n_rows, columns.cast())),
            (_, _) => Concrete::WideDouble(Csc::new(n_rows, columns.cast())),
        };
        Ok(Self(concrete, PhantomData))
    }
}

impl<'a, I: SparseIndex + faer::Index, T: Element> SparseMatrix<'a, I, T> {
    /// faer's compressed columns.
    pub fn from_faer(matrix: SparseColMatRef<'a, I, T>) -> Result<Self> {
        check_shape(matrix.nrows(), matrix.ncols())?;
        Self::new(matrix.nrows(), Compressed::of_faer(matrix))
    }

    /// faer's compressed rows.
    pub fn from_faer_rows(matrix: SparseRowMatRef<'_, I, T>) -> Result<Self> {
        check_shape(matrix.nrows(), matrix.ncols())?;
        let rows = Compressed::of_faer(matrix.transpose());
        Self::new(matrix.nrows(), rows.transposed(matrix.ncols())?)
    }
}

#[deny(clippy::missing_trait_methods)]
impl<I: SparseIndex, T: Element> Design for SparseMatrix<'_, I, T> {
    crate::forward::forward_design!(self => self.0.design());
    prox_core::decline! { fn genotypes(&Self) -> Vec<(usize, &dyn GenotypeColumns)>; }
}
