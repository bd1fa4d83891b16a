use prox_core::SmoothLoss;
use prox_core::vector::dot;
use prox_design::{Design, DesignRef, IntoDesign};

use crate::checks::{check_response, check_weights};
use crate::families::Gaussian;
use crate::{BlockLoss, Curvature, Evaluation, Result};

/// The loss `½ Σᵢ wᵢ (yᵢ − xᵢᵀβ)²`, with `wᵢ = 1` by default: a sum, not a mean.
///
/// `X` is borrowed. There is no intercept, unless `X` has a column of ones.
///
/// ```
/// use prox_core::SmoothLoss;
/// use prox_design::faer::mat;
/// use prox_losses::LeastSquaresLoss;
///
/// let x = mat![[1.0, 0.0], [0.0, 2.0]];
/// let loss = LeastSquaresLoss::new(&x, &[1.0, 4.0])?;
///
/// let mut gradient = [0.0; 2];
/// assert_eq!(loss.value_and_gradient(&[0.0, 1.0], &mut gradient), 2.5);
/// assert_eq!(gradient, [-1.0, -4.0]);
/// assert!((loss.lipschitz() - 4.0).abs() < 1e-8);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
pub struct LeastSquaresLoss<'a> {
    design: DesignRef<'a>,
    y: Vec<f64>,
    weights: Option<std::sync::Arc<[f64]>>,
    all_columns: Vec<usize>,
    summary_error: f64,
}

impl<'a> LeastSquaresLoss<'a> {
    /// The loss of a faer matrix, dense or sparse, or of any [`Design`].
    pub fn new(x: impl IntoDesign<'a>, y: &[f64]) -> Result<Self> {
        let design = x.into_design()?;
        check_response(y, design.n_rows(), &Gaussian)?;
        let all_columns = (0..design.n_cols()).collect();
        Ok(Self { design, y: y.to_vec(), weights: None, all_columns, summary_error: 0.0 })
    }

    /// Sets the row weights: none negative, and not all zero.
    pub fn with_weights(self, weights: &[f64]) -> Result<Self> {
        check_weights(weights, self.y.len())?;
        Ok(Self { weights: Some(weights.into()), ..self })
    }

    /// Says that the rows stand for others, with this [`summary_error`](BlockLoss::summary_error).
    pub fn with_summary_error(self, summary_error: f64) -> Self {
        Self { summary_error, ..self }
    }

    /// `X`.
    pub fn design(&self) -> &dyn Design {
        &*self.design
    }

    /// `y`.
    pub fn response(&self) -> &[f64] {
        &self.y
    }

    /// The gradient's Lipschitz constant, `‖√W X‖₂²`, by [`prox_design::largest_eigenvalue`].
    pub fn lipschitz(&self) -> f64 {
        self.block_lipschitz(&self.all_columns)
    }

    /// The Lipschitz constant of the gradient on `columns` alone, `‖√W X[:, columns]‖₂²`.
    ///
    /// # Panics
    /// If a column is out of range.
    pub fn block_lipschitz(&self, columns: &[usize]) -> f64 {
        self.curvature().largest_eigenvalue(columns)
    }

    fn at(&self, beta: &[f64]) -> Evaluation {
        let mut at = Evaluation::default();
        self.reset(1, &mut at);
        self.shift(&self.all_columns, beta, &mut at);
        at
    }

    fn shift(&self, columns: &[usize], steps: &[f64], at: &mut Evaluation) {
        self.design.add_product(columns, steps, &mut at.predictors);
        at.values.clear();
        at.derivatives.clear();
        for residual in at.predictors.chunks(self.y.len()) {
            let start = at.derivatives.len();
            let weighted = match &self.weights {
                None => residual,
                Some(weights) => {
                    at.derivatives.extend(residual.iter().zip(&weights[..]).map(|(r, w)| r * w));
                    &at.derivatives[start..]
                }
            };
            at.values.push(dot(residual, weighted) / 2.0);
        }
        at.rounding_scales = at.values.iter().map(|value| (2.0 * value).sqrt()).collect();
    }

    fn correlate(&self, at: &Evaluation, columns: &[usize], out: &mut [f64]) {
        let weighted = if self.weights.is_some() { &at.derivatives } else { &at.predictors };
        self.design.transpose_product(columns, weighted, out);
    }
}

impl std::fmt::Debug for LeastSquaresLoss<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "LeastSquaresLoss({} × {})", self.y.len(), self.all_columns.len())
    }
}

impl SmoothLoss for LeastSquaresLoss<'_> {
    fn n_features(&self) -> usize {
        self.all_columns.len()
    }

    fn value(&self, beta: &[f64]) -> f64 {
        self.at(beta).values[0]
    }

    fn gradient(&self, beta: &[f64], out: &mut [f64]) {
        self.value_and_gradient(beta, out);
    }

    fn value_and_gradient(&self, beta: &[f64], out: &mut [f64]) -> f64 {
        let at = self.at(beta);
        self.correlate(&at, &self.all_columns, out);
        at.values[0]
    }

    fn conjugate_gap(&self, _: &[f64], value: f64, scale: f64) -> Option<f64> {
        Some((1.0 - scale).powi(2) * value)
    }

    fn column_norms(&self) -> Option<Vec<f64>> {
        Some(self.curvature().column_norms(&self.all_columns))
    }

    fn hessian_products(&self, _: &[f64], columns: &[usize], vectors: &[f64]) -> Option<Vec<f64>> {
        Some(self.curvature().product(columns, vectors))
    }
}

/// `predictors` holds the residuals `Xβ − y`.
impl BlockLoss for LeastSquaresLoss<'_> {
    fn reset(&self, count: usize, at: &mut Evaluation) {
        at.predictors.clear();
        (0..count).for_each(|_| at.predictors.extend(self.y.iter().map(|y| -y)));
    }

    fn advance(&self, columns: &[usize], steps: &[f64], at: &mut Evaluation) -> Result<()> {
        self.shift(columns, steps, at);
        Ok(())
    }

    fn gradients(&self, at: &Evaluation, columns: &[usize], out: &mut [f64]) -> Result<()> {
        self.correlate(at, columns, out);
        Ok(())
    }

    fn summary_error(&self) -> f64 {
        self.summary_error
    }

    fn conjugate_gap_at(&self, at: &Evaluation, point: usize, scale: f64) -> Option<f64> {
        self.conjugate_gap(&[], at.values[point], scale)
    }

    fn curvature(&self) -> Curvature<'_> {
        Curvature { design: self.design(), weights: self.weights.clone(), coupling: None }
    }
}
