use crate::{Curvature, Result};

/// A loss `f(β) = F(Xβ) ≥ 0` as the block solver sees it: exact values and gradients on lists of
/// columns, and a weighted least-squares model of its curvature.
///
/// Calls serve several points in one pass over `X`; their vectors stand one after another in one
/// slice. Calls may fail, as a loss that reads a file might. They panic if a column is out
/// of range or a slice has the wrong length.
///
/// ```
/// use prox_design::faer::mat;
/// use prox_losses::{BlockLoss, Evaluation, LeastSquaresLoss};
///
/// let x = mat![[1.0, 0.0], [0.0, 2.0]];
/// let loss = LeastSquaresLoss::new(&x, &[1.0, 4.0])?;
///
/// // The two points (0, 1) and (0, 2).
/// let mut at = Evaluation::default();
/// loss.evaluate(2, &[1], &[1.0, 2.0], &mut at)?;
/// assert_eq!(at.values, [2.5, 0.5]);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
pub trait BlockLoss: Send + Sync {
    /// Prepares `at` to be [advanced](Self::advance) from `count` points at zero.
    fn reset(&self, count: usize, at: &mut Evaluation);

    /// Moves each point of `at` by a step on `columns`, and evaluates the loss there.
    fn advance(&self, columns: &[usize], steps: &[f64], at: &mut Evaluation) -> Result<()>;

    /// Sets `at` to `count` points, which are zero outside `columns`.
    fn evaluate(
        &self,
        count: usize,
        columns: &[usize],
        points: &[f64],
        at: &mut Evaluation,
    ) -> Result<()> {
        self.reset(count, at);
        self.advance(columns, points, at)
    }

    /// Moves the one point of `at` by a change in `Xβ`, and returns true, if it has the rows at hand.
    fn displace(&self, _change: &[f64], _at: &mut Evaluation) -> bool {
        false
    }

    /// For a loss made from summaries, the `η` such that their `xᵢᵀxⱼ` is within `η‖xᵢ‖‖xⱼ‖` of the
    /// true one, `y` counting as a column. Certificates allow for it.
    fn summary_error(&self) -> f64 {
        0.0
    }

    /// Writes `∇f[columns]` at each point.
    fn gradients(&self, at: &Evaluation, columns: &[usize], out: &mut [f64]) -> Result<()>;

    /// The loss's part of the duality gap at one point, as in
    /// [`SmoothLoss::conjugate_gap`](prox_core::SmoothLoss::conjugate_gap).
    fn conjugate_gap_at(&self, at: &Evaluation, point: usize, scale: f64) -> Option<f64>;

    /// The Hessian `XᵀWX`, or a typical one if it varies.
    fn curvature(&self) -> Curvature<'_>;

    /// The Hessian at one point of `at`, if it depends on the point.
    fn curvature_at(&self, _at: &Evaluation, _point: usize) -> Option<Curvature<'_>> {
        None
    }

    /// As [`SmoothLoss::recedes`](prox_core::SmoothLoss::recedes), from one point of `at`.
    fn recedes(&self, _at: &Evaluation, _point: usize, _columns: &[usize], _step: &[f64]) -> bool {
        false
    }
}

/// A [`BlockLoss`] at some points `β`. Its buffers are reused from call to call.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    /// `f(β)` at each point.
    pub values: Vec<f64>,
    /// The loss's own record of `Xβ`.
    pub predictors: Vec<f64>,
    /// The loss's own record of `∇F(Xβ)`.
    pub derivatives: Vec<f64>,
    /// The diagonal of `∇²F(Xβ)` at each point. Empty if the loss is quadratic.
    pub curvatures: Vec<f64>,
    /// At each point, the size of the terms in the gradient of a normalised column, which sets its
    /// rounding error. For least squares it is the residual's norm.
    pub rounding_scales: Vec<f64>,
}
