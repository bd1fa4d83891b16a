//! The few eigenpairs above a threshold, by subspace iteration: Rutishauser 1970, *Simultaneous iteration method
//! for symmetric matrices*. A Cholesky factor then proves that none was missed.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use crate::decompose::{eigen, is_below, multiply, product, scaled_columns, symmetric_product};

/// The subspace has one in this many dimensions, so that a step costs a twentieth of a full decomposition.
const DIMENSION_RATIO: usize = 8;
const MIN_WIDTH: usize = 4;
/// It gives up if more steps than this would be needed.
const MAX_STEPS: i32 = 12;
/// The residual of a pair that counts as found, relative to the largest eigenvalue.
const RESIDUAL_TOL: f64 = 1e-13;

/// Gram–Schmidt, twice, since once loses orthogonality.
fn orthonormalise(vectors: &mut Mat<f64>) {
    let mut projections = Mat::zeros(vectors.ncols(), 1);
    for j in 0..vectors.ncols() {
        let (earlier, later) = vectors.split_at_col_mut(j);
        let (mut own, mut projections) = (later.subcols_mut(0, 1), projections.subrows_mut(0, j));
        for _ in 0..2 {
            multiply(projections.as_mut(), earlier.as_ref().transpose(), own.as_ref());
            matmul(&mut own, Accum::Add, &earlier, &projections, -1.0, Par::Seq);
        }
        own /= own.norm_l2().max(f64::MIN_POSITIVE);
    }
}

/// All eigenvalues above `threshold` of a semidefinite matrix, ascending, and their vectors. `None` unless they are
/// few and well apart from the others.
pub fn leading_eigen(matrix: MatRef<'_, f64>, threshold: f64) -> Option<(Vec<f64>, Mat<f64>)> {
    let (len, width) = (matrix.nrows(), (matrix.nrows() / DIMENSION_RATIO).max(MIN_WIDTH));
    let mut images = matrix.subcols(0, Some(width).filter(|_| 4 * width <= len)?).to_owned();
    for step in 0..MAX_STEPS {
        orthonormalise(&mut images);
        let mut basis = product(matrix, images.as_ref());
        orthonormalise(&mut basis);
        images = product(matrix, basis.as_ref());
        let (values, rotation) = eigen(product(basis.transpose(), images.as_ref()).as_ref())?;
        let first =
            Some(values.partition_point(|&value| value <= threshold)).filter(|&first| first > 0)?;
        let (values, rotation, least) =
            (&values[first..], rotation.subcols(first, width - first), values[0]);
        let vectors = product(basis.as_ref(), rotation);
        let scaled = scaled_columns(vectors.as_ref(), values);
        let left = (product(images.as_ref(), rotation) - &scaled).norm_max()
            / values.last().unwrap_or(&1.0);
        if left <= RESIDUAL_TOL {
            let rest = symmetric_product(scaled.as_ref(), vectors.as_ref());
            return is_below(matrix - rest, threshold).then(|| (values.to_vec(), vectors));
        } else if left * (least / values[0]).powi(2 * (MAX_STEPS - step)) > RESIDUAL_TOL {
            break;
        }
    }
    None
}
