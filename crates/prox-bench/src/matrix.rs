use faer::Mat;
use faer::sparse::SparseColMat;
use prox_design::{DesignError, DesignRef, IntoDesign};

/// The `X` of a problem. Its products are plain loops, which share nothing with the solvers' kernels.
///
/// ```
/// let x = prox_bench::Matrix::from(faer::mat![[1.0, 2.0], [0.0, 3.0]]);
/// assert_eq!(x.product(&[1.0, 1.0]), [3.0, 3.0]);
/// assert_eq!(x.transpose_product(&[1.0, 1.0]), [1.0, 5.0]);
/// ```
#[derive(Clone, Debug)]
pub enum Matrix {
    /// Every entry, by columns.
    Dense(Mat<f64>),
    /// Compressed columns.
    Sparse(SparseColMat<usize, f64>),
}

impl From<Mat<f64>> for Matrix {
    fn from(x: Mat<f64>) -> Self {
        Self::Dense(x)
    }
}

impl From<SparseColMat<usize, f64>> for Matrix {
    fn from(x: SparseColMat<usize, f64>) -> Self {
        Self::Sparse(x)
    }
}

impl Matrix {
    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(x) => x.shape(),
            Self::Sparse(x) => x.shape(),
        }
    }

    /// Checks the entries, and lends them to a loss or to the library's fast products.
    pub fn design(&self) -> Result<DesignRef<'_>, DesignError> {
        match self {
            Self::Dense(x) => x.into_design(),
            Self::Sparse(x) => x.into_design(),
        }
    }

    /// `Xβ`.
    ///
    /// # Panics
    /// If `beta` has not one entry per column.
    pub fn product(&self, beta: &[f64]) -> Vec<f64> {
        assert_eq!(beta.len(), self.shape().1, "one entry per column");
        let mut out = vec![0.0; self.shape().0];
        for (j, beta) in beta.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
            self.for_each_entry(j, |i, x| out[i] += x * beta);
        }
        out
    }

    /// `Xᵀv`.
    ///
    /// # Panics
    /// If `v` has not one entry per row.
    pub fn transpose_product(&self, v: &[f64]) -> Vec<f64> {
        assert_eq!(v.len(), self.shape().0, "one entry per row");
        let mut out = vec![0.0; self.shape().1];
        for (j, out) in out.iter_mut().enumerate() {
            self.for_each_entry(j, |i, x| *out += x * v[i]);
        }
        out
    }

    /// Visits each `(row, value)` that column `j` stores.
    pub(crate) fn for_each_entry(&self, j: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(x) => x.col_as_slice(j).iter().enumerate().for_each(|(i, &x)| visit(i, x)),
            Self::Sparse(x) => {
                x.row_idx_of_col(j).zip(x.val_of_col(j)).for_each(|(i, &x)| visit(i, x));
            }
        }
    }
}
