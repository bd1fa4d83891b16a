//! The prox is that of Cai, Candès and Shen 2010, *A singular value thresholding algorithm for
//! matrix completion*.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::matmul::matmul;
use faer::linalg::svd::{ComputeSvdVectors, svd, svd_scratch};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::parameters::{PenaltyError, check_size};
use crate::thresholding::{indicator, scale_within, soft};
use crate::{Groups, Penalty};

/// The nuclear norm `λ Σᵢ σᵢ(B)`, where `β` holds the matrix `B` column by column.
///
/// It needs the feature `faer`.
///
/// ```
/// use prox_core::{NuclearNorm, Penalty};
///
/// let mut x = [3.0, 0.0, 0.0, 0.5];
/// NuclearNorm::new(1.0, 2, 2)?.prox(&mut x, 1.0);
/// assert!((x[0] - 2.0).abs() < 1e-12 && x[3].abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct NuclearNorm {
    lambda: f64,
    n_rows: usize,
    n_cols: usize,
}

impl NuclearNorm {
    /// The penalty on matrices of this shape, at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, n_rows: usize, n_cols: usize) -> Result<Self, PenaltyError> {
        Groups::from_sizes([n_rows.saturating_mul(n_cols)])?;
        Ok(Self { lambda: check_size("lambda", lambda)?, n_rows, n_cols })
    }

    /// The singular values in descending order, or NaN, and the vectors if there is room for them.
    fn decompose(
        &self,
        x: &[f64],
        vectors: Option<(MatMut<'_, f64>, MatMut<'_, f64>)>,
    ) -> Vec<f64> {
        let (m, n, (left, right)) = (self.n_rows, self.n_cols, vectors.unzip());
        let wanted = if left.is_some() { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
        let scratch = svd_scratch::<f64>(m, n, wanted, wanted, Par::Seq, Default::default());
        let (mut buffer, mut values) = (MemBuffer::new(scratch), Diag::zeros(m.min(n)));
        let (matrix, stack) =
            (MatRef::from_column_major_slice(x, m, n), MemStack::new(&mut buffer));
        let is_done = matrix.is_all_finite()
            && svd(matrix, values.as_mut(), left, right, Par::Seq, stack, Default::default())
                .is_ok();
        values.column_vector().iter().map(|&value| if is_done { value } else { f64::NAN }).collect()
    }
}

impl Penalty for NuclearNorm {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * self.decompose(x, None).iter().sum::<f64>()
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let rank = self.n_rows.min(self.n_cols);
        let (mut left, mut right) = (Mat::zeros(self.n_rows, rank), Mat::zeros(self.n_cols, rank));
        let values = self.decompose(x, Some((left.as_mut(), right.as_mut())));
        for (i, value) in values.into_iter().enumerate() {
            let shrunk = soft(value, step * self.lambda);
            left.col_as_slice_mut(i).iter_mut().for_each(|entry| *entry *= shrunk);
        }
        let out = MatMut::from_column_major_slice_mut(x, self.n_rows, self.n_cols);
        matmul(out, Accum::Replace, &left, right.transpose(), 1.0, Par::Seq);
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.n_rows * self.n_cols)
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then(|| indicator(self.decompose(v, None)[0] <= self.lambda))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then(|| scale_within(self.lambda, self.decompose(v, None)[0]))
    }

    fn with_strength(&self, lambda: f64) -> Option<Box<dyn Penalty + '_>> {
        Some(Box::new(Self { lambda, ..self.clone() }))
    }
}
