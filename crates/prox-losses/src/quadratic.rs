use std::sync::Arc;

use prox_core::vector::{add_scaled, distance, dot, norm, norm_linf};
use prox_core::{LinearOperator, SmoothLoss};
use prox_design::faer::{Mat, MatRef};
use prox_design::linalg::eigen;
use prox_design::{DenseMatrix, Design, DesignRef, IntoDesign};

use crate::error::require;
use crate::{BlockLoss, Curvature, Evaluation, LossError, Result};

/// Eigenvalues below this fraction of the largest are rounding errors.
const RANK_TOL: f64 = 1e-13;
/// A negative eigenvalue beyond this fraction is not a rounding error, even if `Q` itself was rounded.
const NEGATIVITY_TOL: f64 = 1e3 * RANK_TOL;
/// The columns' norms are their units, unless they would make the slopes this much more uneven than they are.
const MAX_SPREAD: f64 = 100.0;

/// The loss `½ βᵀQβ − cᵀβ`, for a positive semidefinite `Q`.
///
/// If `c` is in the range of `Q`, FISTA has a duality gap, and the block solver takes the loss too.
/// Only the symmetric part of `Q` counts. It is decomposed once, in cubic time.
///
/// ```
/// use prox_core::SmoothLoss;
/// use prox_design::faer::mat;
///
/// let q = mat![[2.0, 0.0], [0.0, 1.0]];
/// let loss = prox_losses::QuadraticLoss::new(q.as_ref(), &[2.0, 3.0])?;
/// assert!((loss.value(&[1.0, 4.0]) + 5.0).abs() < 1e-12);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Clone, Debug)]
pub struct QuadraticLoss {
    /// `R`, with `RᵀR = Q`.
    root: Arc<DesignRef<'static>>,
    linear: Vec<f64>,
    /// The median of `|cⱼ| / ‖Rⱼ‖`. The largest has no bound as a column loses its curvature.
    typical_slope: f64,
    /// `y`, with `Rᵀy = c`, if there is one.
    target: Option<Vec<f64>>,
}

impl QuadraticLoss {
    /// The loss of a square matrix and a vector of its size.
    pub fn new(q: MatRef<'_, f64>, c: &[f64]) -> Result<Self> {
        let len = DenseMatrix::from_faer(q)?.n_rows();
        crate::checks::check_finite("c", c, len)?;
        require!(q.ncols() == len, "q is {len} × {}, but must be square", q.ncols());
        // Scaled to a unit diagonal, so that the units of β do not decide the rank.
        let sizes: Vec<f64> =
            (0..len).map(|j| if q[(j, j)] > 0.0 { q[(j, j)].sqrt() } else { 1.0 }).collect();
        let scaled =
            Mat::from_fn(len, len, |i, j| (q[(i, j)] + q[(j, i)]) / (2.0 * sizes[i] * sizes[j]));
        let (values, vectors) = eigen(scaled.as_ref())
            .filter(|(values, _)| values[0] >= -NEGATIVITY_TOL * values[len - 1])
            .ok_or(LossError::Invalid("q must be positive semidefinite".into()))?;
        let root_of = |&v: &f64| if v > RANK_TOL * values[len - 1] { v.sqrt() } else { 0.0 };
        let roots = Vec::from_iter(values.iter().map(root_of));
        let scaled: Vec<f64> = c.iter().zip(&sizes).map(|(c, size)| c / size).collect();
        let along = |i: usize| dot(vectors.col_as_slice(i), &scaled);
        let is_bounded = (0..len).all(|j| q[(j, j)] > 0.0 || c[j] == 0.0)
            && (0..len).all(|i| roots[i] > 0.0 || along(i).abs() <= RANK_TOL * norm(&scaled));
        let y = || (0..len).map(|i| if roots[i] > 0.0 { along(i) / roots[i] } else { 0.0 });
        // A zero on the diagonal must stay a column of zeros, and not become one of rounding errors.
        let length = |j: usize| q[(j, j)].max(0.0).sqrt();
        let root = Mat::from_fn(len, len, |i, j| roots[i] * vectors[(j, i)] * length(j));

        let slopes = (0..len).map(|j| c[j].abs() / length(j));
        let mut slopes = Vec::from_iter(slopes.filter(|slope| slope.is_normal()));
        slopes.sort_by(f64::total_cmp);
        Ok(Self {
            root: Arc::new(root.into_design()?),
            linear: c.to_vec(),
            typical_slope: slopes.get(slopes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0),
            target: is_bounded.then(|| y().collect()),
        })
    }

    /// The same loss, checked for the block solver: `c` must be in the range of `Q`.
    pub fn least_squares(&self) -> Result<Self> {
        self.check_range().map(|()| self.clone())
    }

    fn check_range(&self) -> Result<()> {
        require!(self.target.is_some(), "c is outside the range of q, so take Fista, Pd3o or Admm");
        Ok(())
    }

    /// The loss's part of the gap at the `image` `Rβ`, which is that of `½‖Rβ − y‖²`.
    fn gap_at(&self, image: &[f64], scale: f64) -> Option<f64> {
        Some(((1.0 - scale) * distance(image, self.target.as_ref()?)).powi(2) / 2.0)
    }
}

/// The ratio of the largest magnitude to the least that is not zero.
fn spread(entries: impl Iterator<Item = f64> + Clone) -> f64 {
    let sizes = entries.map(f64::abs).filter(|&size| size > 0.0);
    sizes.clone().fold(0.0, f64::max) / sizes.fold(f64::INFINITY, f64::min)
}

impl SmoothLoss for QuadraticLoss {
    fn n_features(&self) -> usize {
        self.linear.len()
    }

    // Not from `½‖Rβ − y‖²`, whose constant has no bound as `Q` nears a singular matrix.
    fn value(&self, beta: &[f64]) -> f64 {
        norm(&self.root.image(beta)).powi(2) / 2.0 - dot(&self.linear, beta)
    }

    fn gradient(&self, beta: &[f64], out: &mut [f64]) {
        self.root.adjoint(&self.root.image(beta), out);
        add_scaled(out, -1.0, &self.linear);
    }

    fn conjugate_gap(&self, beta: &[f64], _: f64, scale: f64) -> Option<f64> {
        self.gap_at(&self.root.image(beta), scale)
    }

    fn column_norms(&self) -> Option<Vec<f64>> {
        let norms = self.curvature().column_norms(&Vec::from_iter(0..self.n_features()));
        // A column with next to no curvature may still have a slope, which its norm would magnify.
        let slopes = self.linear.iter().zip(&norms).map(|(c, norm)| c / norm);
        let is_linear = !(spread(slopes) <= MAX_SPREAD * spread(self.linear.iter().copied()));
        let largest = norm_linf(&norms);
        (largest > 0.0).then(|| if is_linear { vec![largest; norms.len()] } else { norms })
    }

    fn hessian_products(&self, _: &[f64], columns: &[usize], vectors: &[f64]) -> Option<Vec<f64>> {
        Some(self.curvature().product(columns, vectors))
    }
}

/// `predictors` holds each point's `Rβ`, and after those each point's `cᵀβ`.
impl BlockLoss for QuadraticLoss {
    fn reset(&self, count: usize, at: &mut Evaluation) {
        at.predictors.clear();
        at.predictors.resize(count * (self.n_features() + 1), 0.0);
    }

    fn advance(&self, columns: &[usize], steps: &[f64], at: &mut Evaluation) -> Result<()> {
        self.check_range()?;
        let len = self.n_features();
        let count = at.predictors.len() / (len + 1);
        let (images, linear) = at.predictors.split_at_mut(count * len);
        self.root.add_product(columns, steps, images);
        for (sum, step) in linear.iter_mut().zip(steps.chunks(columns.len().max(1))) {
            *sum += columns.iter().zip(step).map(|(&j, s)| self.linear[j] * s).sum::<f64>();
        }
        at.values = images.chunks(len).zip(linear).map(|(r, c)| dot(r, r) / 2.0 - *c).collect();
        at.rounding_scales = images.chunks(len).map(|r| norm(r).max(self.typical_slope)).collect();
        Ok(())
    }

    fn gradients(&self, at: &Evaluation, columns: &[usize], out: &mut [f64]) -> Result<()> {
        let images = &at.predictors[..at.values.len() * self.n_features()];
        self.root.transpose_product(columns, images, out);
        out.iter_mut().zip(columns.iter().cycle()).for_each(|(g, &j)| *g -= self.linear[j]);
        Ok(())
    }

    fn conjugate_gap_at(&self, at: &Evaluation, point: usize, scale: f64) -> Option<f64> {
        self.gap_at(at.predictors.chunks(self.n_features()).nth(point)?, scale)
    }

    fn curvature(&self) -> Curvature<'_> {
        Curvature { design: &**self.root, weights: None, coupling: None }
    }
}
