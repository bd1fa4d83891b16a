use prox_core::{Family, Rows};
use prox_design::{Design, DesignRef, IntoDesign};
use prox_losses::LossError;
use prox_losses::checks::{check_response, check_weights};

/// The loss `F(Xβ)` of a family that is [not smooth](prox_core::NonSmooth): a weighted sum, not a mean.
///
/// `X` is borrowed. There is no intercept, unless `X` has a column of ones. Take offsets out of `y`.
///
/// See [`ProximalNewton`](crate::ProximalNewton) for an example.
pub struct NonSmoothLoss<'a> {
    design: DesignRef<'a>,
    pub(super) family: &'a dyn Family,
    y: Vec<f64>,
    weights: Vec<f64>,
    summary_error: f64,
}

impl<'a> NonSmoothLoss<'a> {
    /// The loss of a faer matrix, dense or sparse, or of any [`Design`].
    pub fn new(
        x: impl IntoDesign<'a>,
        y: &[f64],
        family: &'a dyn Family,
    ) -> Result<Self, LossError> {
        let design = x.into_design()?;
        check_response(y, design.n_rows(), family)?;
        if family.nonsmooth().is_none() {
            return Err(LossError::Invalid(format!("{} has no smoothed form", family.name())));
        }
        Ok(Self { design, family, y: y.to_vec(), weights: vec![1.0; y.len()], summary_error: 0.0 })
    }

    /// Sets the row weights: none negative, and not all zero.
    pub fn with_weights(self, weights: &[f64]) -> Result<Self, LossError> {
        check_weights(weights, self.y.len())?;
        Ok(Self { weights: weights.to_vec(), ..self })
    }

    /// Says that the rows of a square-root loss stand for others, with this
    /// [`summary_error`](prox_losses::BlockLoss::summary_error).
    pub fn with_summary_error(self, summary_error: f64) -> Self {
        Self { summary_error, ..self }
    }

    /// That error, or 0.
    pub fn summary_error(&self) -> f64 {
        self.summary_error
    }

    /// `X`.
    pub fn design(&self) -> &dyn Design {
        &*self.design
    }

    /// `y` and the weights.
    pub fn rows(&self) -> Rows<'_> {
        Rows { y: &self.y, weights: &self.weights }
    }

    /// The loss at `β = 0`.
    pub fn at_zero(&self) -> f64 {
        self.evaluate(self.family, &self.y, &vec![0.0; self.y.len()]).0
    }

    /// The weighted squared norm of each of `columns`.
    ///
    /// # Panics
    /// If a column is out of range.
    pub fn squared_norms(&self, columns: &[usize]) -> Vec<f64> {
        let mut squares = vec![0.0; columns.len()];
        self.design.squared_norms(Some(&self.weights), columns, &mut squares);
        squares
    }

    /// The value and the gradient of a `family` under these weights.
    pub(super) fn evaluate(&self, family: &dyn Family, y: &[f64], eta: &[f64]) -> (f64, Vec<f64>) {
        let (rows, mut gradient) = (Rows { y, weights: &self.weights }, vec![0.0; y.len()]);
        (family.evaluate(rows, eta, &mut gradient, &mut vec![0.0; y.len()]), gradient)
    }
}

impl std::fmt::Debug for NonSmoothLoss<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (name, n_rows, n_cols) = (self.family.name(), self.y.len(), self.design.n_cols());
        write!(f, "NonSmoothLoss({name}, {n_rows} × {n_cols})")
    }
}
