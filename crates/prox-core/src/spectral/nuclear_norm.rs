//! The prox is that of Cai, Candès and Shen 2010, *A singular value thresholding algorithm for
//! matrix completion*.

use faer::{Mat, MatMut, MatRef};

use super::leading::leading_eigen;
use crate::decompose::{
    change_singular_values, eigen, eigenvalues, is_below, multiply, product, scaled_columns,
    singular_values, symmetric_product,
};
use crate::parameters::{PenaltyError, check_count, check_size};
use crate::thresholding::{PRIMAL_SLACK, indicator, scale_within, soft};
use crate::{BlockProperties, Penalty};

/// The prox comes from `BᵀB`, at a third of the cost, if the threshold is at least this fraction of `B`'s norm. Squaring
/// then costs it at most three digits.
const MIN_RELATIVE_THRESHOLD: f64 = 1e-3;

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
        check_count("the number of entries", n_rows.saturating_mul(n_cols))?;
        Ok(Self { lambda: check_size("lambda", lambda)?, n_rows, n_cols })
    }

    fn matrix<'x>(&self, x: &'x [f64]) -> MatRef<'x, f64> {
        MatRef::from_column_major_slice(x, self.n_rows, self.n_cols)
    }

    /// The smaller of `BᵀB` and `BBᵀ`.
    fn gram(&self, x: &[f64]) -> Mat<f64> {
        let wide =
            if self.n_rows < self.n_cols { self.matrix(x) } else { self.matrix(x).transpose() };
        symmetric_product(wide, wide)
    }

    fn dual_norm(&self, v: &[f64]) -> Option<f64> {
        let largest = || eigenvalues(self.gram(v).as_ref(), None)?.pop();
        (self.lambda > 0.0).then(|| largest().unwrap_or(f64::NAN).abs().sqrt())
    }
}

impl Penalty for NuclearNorm {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * singular_values(self.matrix(x), None).iter().sum::<f64>()
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let amount = step * self.lambda;
        let is_squarable = amount >= MIN_RELATIVE_THRESHOLD * crate::vector::norm(x)
            && (amount * amount).is_normal();
        let squared = is_squarable.then(|| self.gram(x)).and_then(|gram| {
            leading_eigen(gram.as_ref(), amount * amount).or_else(|| eigen(gram.as_ref()))
        });
        let matrix = MatMut::from_column_major_slice_mut(x, self.n_rows, self.n_cols);
        let Some((squares, vectors)) = squared else {
            return change_singular_values(matrix, |all| {
                all.iter_mut().for_each(|value| *value = soft(*value, amount))
            });
        };
        let first = squares.partition_point(|&square| square <= amount * amount);
        let factors =
            Vec::from_iter(squares[first..].iter().map(|square| 1.0 - amount / square.sqrt()));
        let tall = if self.n_rows < self.n_cols { matrix.transpose_mut() } else { matrix };
        let kept = vectors.subcols(first, factors.len());
        let left = product(tall.as_ref(), scaled_columns(kept, &factors).as_ref());
        multiply(tall, left.as_ref(), kept.transpose());
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.n_rows * self.n_cols)
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0)
            .then(|| indicator(is_below(self.gram(v), self.lambda.powi(2) * (1.0 + PRIMAL_SLACK))))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        Some(scale_within(self.lambda, self.dual_norm(v)?))
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties::UNCONSTRAINED);
}
