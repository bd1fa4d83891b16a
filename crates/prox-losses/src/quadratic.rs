use prox_core::SmoothLoss;
use prox_core::vector::{dot, norm};
use prox_design::faer::{Mat, MatRef};
use prox_design::linalg::eigen;
use prox_design::{DenseMatrix, Design};

use crate::{LeastSquaresLoss, LossError};

/// Eigenvalues below this share of the largest are rounding errors.
const RESOLVED: f64 = 1e-13;
/// A negative one beyond this share is none, even if `Q` was rounded on its way here.
const INDEFINITE: f64 = 1e3 * RESOLVED;

/// The loss `½ βᵀQβ − cᵀβ + constant`, for a positive semidefinite `Q`.
///
/// If `c` is in the range of `Q`, the constant makes the least value 0. Then there is a duality gap,
/// and [`least_squares`](Self::least_squares) gives the same loss to the block solver. Otherwise the
/// constant is 0. Only the symmetric part of `Q` counts. It is decomposed once, in cubic time.
///
/// ```
/// use prox_core::SmoothLoss;
/// use prox_design::faer::mat;
///
/// let q = mat![[2.0, 0.0], [0.0, 1.0]];
/// let loss = prox_losses::QuadraticLoss::new(q.as_ref(), &[2.0, 3.0])?;
/// assert!((loss.value(&[1.0, 4.0]) - 0.5).abs() < 1e-12);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Clone, Debug)]
pub struct QuadraticLoss {
    /// `R`, with `RᵀR = Q`.
    root: Mat<f64>,
    /// `y`, with `Rᵀy = c`, or else `c` itself.
    target: Vec<f64>,
    is_bounded: bool,
}

impl QuadraticLoss {
    /// The loss of a square matrix and a vector of its size.
    pub fn new(q: MatRef<'_, f64>, c: &[f64]) -> Result<Self, LossError> {
        let len = DenseMatrix::from_faer(q)?.n_rows();
        crate::checks::check_finite("c", c, len)?;
        if q.ncols() != len {
            return Err(LossError::Invalid(format!(
                "q is {len} × {}, but must be square",
                q.ncols()
            )));
        }
        // Scaled to a unit diagonal, so that the units of β do not decide the rank.
        let sizes: Vec<f64> =
            (0..len).map(|j| if q[(j, j)] > 0.0 { q[(j, j)].sqrt() } else { 1.0 }).collect();
        let scaled =
            Mat::from_fn(len, len, |i, j| (q[(i, j)] + q[(j, i)]) / (2.0 * sizes[i] * sizes[j]));
        let (values, vectors) = eigen(scaled.as_ref())
            .filter(|(values, _)| values[0] >= -INDEFINITE * values[len - 1])
            .ok_or(LossError::Invalid("q must be positive semidefinite".into()))?;
        let roots: Vec<f64> = values
            .iter()
            .map(|&v| if v > RESOLVED * values[len - 1] { v.sqrt() } else { 0.0 })
            .collect();
        let scaled: Vec<f64> = c.iter().zip(&sizes).map(|(c, size)| c / size).collect();
        let along = |i: usize| dot(vectors.col_as_slice(i), &scaled);
        let is_bounded =
            (0..len).all(|i| roots[i] > 0.0 || along(i).abs() <= RESOLVED * norm(&scaled));
        let y = (0..len).map(|i| if roots[i] > 0.0 { along(i) / roots[i] } else { 0.0 });
        Ok(Self {
            root: Mat::from_fn(len, len, |i, j| roots[i] * vectors[(j, i)] * sizes[j]),
            target: if is_bounded { y.collect() } else { c.to_vec() },
            is_bounded,
        })
    }

    /// The same loss as `½‖y − Rβ‖²`, unless `c` is outside the range of `Q`.
    pub fn least_squares(&self) -> Result<LeastSquaresLoss<'_>, LossError> {
        if !self.is_bounded {
            return Err(LossError::Invalid(
                "c is outside the range of q, so only FISTA applies".into(),
            ));
        }
        LeastSquaresLoss::new(&self.root, &self.target)
    }

    /// `Rβ`, less `y` if there is one.
    fn residual(&self, beta: &[f64]) -> Vec<f64> {
        let mut residual: Vec<f64> =
            self.target.iter().map(|y| if self.is_bounded { -y } else { 0.0 }).collect();
        for (j, &b) in beta.iter().enumerate() {
            prox_core::vector::add_scaled(&mut residual, b, self.root.col_as_slice(j));
        }
        residual
    }
}

impl SmoothLoss for QuadraticLoss {
    fn n_features(&self) -> usize {
        self.target.len()
    }

    fn value(&self, beta: &[f64]) -> f64 {
        norm(&self.residual(beta)).powi(2) / 2.0
            - if self.is_bounded { 0.0 } else { dot(&self.target, beta) }
    }

    fn gradient(&self, beta: &[f64], out: &mut [f64]) {
        let residual = self.residual(beta);
        for (j, out) in out.iter_mut().enumerate() {
            *out = dot(self.root.col_as_slice(j), &residual)
                - if self.is_bounded { 0.0 } else { self.target[j] };
        }
    }

    fn conjugate_gap(&self, _: &[f64], value: f64, scale: f64) -> Option<f64> {
        self.is_bounded.then_some((1.0 - scale).powi(2) * value)
    }

    fn column_norms(&self) -> Option<Vec<f64>> {
        let norms: Vec<f64> =
            (0..self.n_features()).map(|j| norm(self.root.col_as_slice(j))).collect();
        // A column without curvature may still have a slope, which a norm of 0 would magnify.
        (self.is_bounded || !norms.contains(&0.0)).then_some(norms)
    }

    fn hessian_products(
        &self,
        beta: &[f64],
        columns: &[usize],
        vectors: &[f64],
    ) -> Option<Vec<f64>> {
        self.least_squares().ok()?.hessian_products(beta, columns, vectors)
    }
}
