use crate::parameters::{PenaltyError, check_length, checked_numbers};
use crate::vector::{add_scaled, dot, gather, scatter};
use crate::{LinearOperator, SmoothLoss, rough_column_norms};

/// The loss `½‖Ax − b‖²` of an operator, which needs no matrix.
///
/// ```
/// use prox_core::{Differences, SmoothLoss, SquaredError};
///
/// assert_eq!(SquaredError::to(&[1.0, 2.0])?.value(&[1.0, 4.0]), 2.0);
/// assert_eq!(SquaredError::new(Differences::line(2, 1)?, &[1.0])?.value(&[1.0, 4.0]), 2.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub struct SquaredError<'a> {
    /// `None` for the identity.
    operator: Option<Box<dyn LinearOperator + 'a>>,
    target: std::sync::Arc<[f64]>,
}

impl<'a> SquaredError<'a> {
    /// With one finite `target` for each of the operator's outputs.
    pub fn new(operator: impl LinearOperator + 'a, target: &[f64]) -> Result<Self, PenaltyError> {
        check_length("target", operator.n_outputs(), target.len())?;
        Ok(Self { operator: Some(Box::new(operator)), ..Self::to(target)? })
    }

    /// `½‖x − target‖²`.
    pub fn to(target: &[f64]) -> Result<Self, PenaltyError> {
        Ok(Self { operator: None, target: checked_numbers("target", target)? })
    }

    fn residual(&self, x: &[f64]) -> Vec<f64> {
        let mut residual = self.operator.as_ref().map_or_else(|| x.to_vec(), |a| a.image(x));
        add_scaled(&mut residual, -1.0, &self.target);
        residual
    }
}

impl SmoothLoss for SquaredError<'_> {
    fn n_features(&self) -> usize {
        self.operator.as_ref().map_or(self.target.len(), |a| a.n_inputs())
    }

    fn value(&self, x: &[f64]) -> f64 {
        let residual = self.residual(x);
        dot(&residual, &residual) / 2.0
    }

    fn gradient(&self, x: &[f64], out: &mut [f64]) {
        self.value_and_gradient(x, out);
    }

    fn value_and_gradient(&self, x: &[f64], out: &mut [f64]) -> f64 {
        let residual = self.residual(x);
        match &self.operator {
            Some(operator) => operator.adjoint(&residual, out),
            None => out.copy_from_slice(&residual),
        }
        dot(&residual, &residual) / 2.0
    }

    fn conjugate_gap(&self, _: &[f64], value: f64, scale: f64) -> Option<f64> {
        Some((1.0 - scale).powi(2) * value)
    }

    fn strong_convexity(&self) -> f64 {
        if self.operator.is_none() { 1.0 } else { 0.0 }
    }

    fn column_norms(&self) -> Option<Vec<f64>> {
        let mut norms = vec![self.strong_convexity(); self.n_features()];
        if let Some(operator) = &self.operator {
            let Some(entries) = operator.entries() else {
                return Some(rough_column_norms(operator.as_ref()));
            };
            entries.triplets().for_each(|(_, j, x)| norms[j] = norms[j].hypot(x));
        }
        Some(norms)
    }

    fn hessian_products(&self, _: &[f64], columns: &[usize], vectors: &[f64]) -> Option<Vec<f64>> {
        let Some(operator) = &self.operator else { return Some(vectors.to_vec()) };
        let (mut whole, mut own, mut all) = (vec![0.0; self.n_features()], Vec::new(), Vec::new());
        for vector in vectors.chunks(columns.len().max(1)) {
            scatter(vector, columns, &mut whole);
            let product = operator.adjoint_image(&operator.image(&whole));
            all.extend_from_slice(gather(&product, columns, &mut own));
        }
        Some(all)
    }
}
