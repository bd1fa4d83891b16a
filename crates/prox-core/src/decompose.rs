//! Calls of faer's dense decompositions that always run on the calling thread. Its own short forms read a
//! global setting of parallelism.
//!
//! The spectral penalties and `prox_design::linalg` are both built on these. Other crates use that module.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::evd::{
    ComputeEigenvectors, SelfAdjointEvdParams, self_adjoint_evd, self_adjoint_evd_scratch,
};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::svd::{ComputeSvdVectors, svd, svd_scratch};
use faer::{Accum, Mat, MatMut, MatRef, Par, Spec};

/// Beyond this size, divide and conquer is faster than rotations.
const MAX_ROTATION_SIZE: usize = 32;

/// The eigenvalues of a symmetric matrix, ascending, and its eigenvectors, unless it is empty or not finite.
/// Only the lower triangle is read.
pub fn eigen(matrix: MatRef<'_, f64>) -> Option<(Vec<f64>, Mat<f64>)> {
    let mut vectors = Mat::zeros(matrix.nrows(), matrix.nrows());
    Some((eigenvalues(matrix, Some(vectors.as_mut()))?, vectors))
}

pub(crate) fn eigenvalues(
    matrix: MatRef<'_, f64>,
    vectors: Option<MatMut<'_, f64>>,
) -> Option<Vec<f64>> {
    let (len, size) = (matrix.nrows(), matrix.norm_max().max(f64::MIN_POSITIVE));
    let scaled = Mat::from_fn(len, len, |i, j| matrix[(i.max(j), i.min(j))] / size);
    if len == 0 || !scaled.is_all_finite() {
        return None;
    }
    let wanted = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let mut params = Spec::<SelfAdjointEvdParams, f64>::default();
    params.recursion_threshold = MAX_ROTATION_SIZE;
    let scratch = self_adjoint_evd_scratch::<f64>(len, wanted, Par::Seq, params);
    let (buffer, mut values) = (&mut MemBuffer::new(scratch), Diag::zeros(len));
    let stack = MemStack::new(buffer);
    self_adjoint_evd(scaled.as_ref(), values.as_mut(), vectors, Par::Seq, stack, params).ok()?;
    Some(values.column_vector().iter().map(|value| value * size).collect())
}

/// The lower triangle `L` with `LLᵀ = matrix`, unless that is not positive definite.
pub fn cholesky(mut matrix: Mat<f64>) -> Option<Mat<f64>> {
    let (params, no_regularisation) = (Default::default(), Default::default());
    let buffer =
        &mut MemBuffer::new(cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, params));
    let stack = MemStack::new(buffer);
    cholesky_in_place(matrix.as_mut(), no_regularisation, Par::Seq, stack, params).ok()?;
    (0..matrix.ncols()).for_each(|j| matrix.col_as_slice_mut(j)[..j].fill(0.0));
    Some(matrix)
}

/// Whether all eigenvalues of a symmetric matrix are below `limit`, at a fraction of their cost.
pub(crate) fn is_below(mut matrix: Mat<f64>, limit: f64) -> bool {
    matrix *= -1.0;
    (0..matrix.ncols()).for_each(|j| matrix[(j, j)] += limit);
    cholesky(matrix).is_some()
}

/// In descending order, or NaN; and the vectors if there is room for them.
pub(crate) fn singular_values(
    matrix: MatRef<'_, f64>,
    vectors: Option<(MatMut<'_, f64>, MatMut<'_, f64>)>,
) -> Vec<f64> {
    let ((m, n), (left, right)) = (matrix.shape(), vectors.unzip());
    let wanted = if left.is_some() { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
    let scratch = svd_scratch::<f64>(m, n, wanted, wanted, Par::Seq, Default::default());
    let (buffer, mut values) = (&mut MemBuffer::new(scratch), Diag::zeros(m.min(n)));
    let stack = MemStack::new(buffer);
    let is_done = matrix.is_all_finite()
        && svd(matrix, values.as_mut(), left, right, Par::Seq, stack, Default::default()).is_ok();
    values.column_vector().iter().map(|&value| if is_done { value } else { f64::NAN }).collect()
}

/// Replaces the singular values of `matrix` with what `change` makes of them.
pub(crate) fn change_singular_values(matrix: MatMut<'_, f64>, change: impl FnOnce(&mut [f64])) {
    let rank = matrix.nrows().min(matrix.ncols());
    let (mut left, mut right) =
        (Mat::zeros(matrix.nrows(), rank), Mat::zeros(matrix.ncols(), rank));
    let mut values = singular_values(matrix.as_ref(), Some((left.as_mut(), right.as_mut())));
    let before = values.clone();
    change(&mut values);
    if values == before {
        return;
    }
    multiply(matrix, scaled_columns(left.as_ref(), &values).as_ref(), right.transpose());
}

/// `out = a · b`.
pub fn multiply(out: MatMut<'_, f64>, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    matmul(out, Accum::Replace, a, b, 1.0, Par::Seq);
}

/// `a · b`.
pub fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    multiply(out.as_mut(), a, b);
    out
}

pub(crate) fn scaled_columns(matrix: MatRef<'_, f64>, factors: &[f64]) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)] * factors[j])
}

/// `a · bᵀ`, which is known to be symmetric, and so is exactly.
pub(crate) fn symmetric_product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), a.nrows());
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(&mut out, lower, Accum::Add, a, full, b.transpose(), full, 1.0, Par::Seq);
    (0..out.ncols()).for_each(|j| (0..j).for_each(|i| out[(i, j)] = out[(j, i)]));
    out
}
