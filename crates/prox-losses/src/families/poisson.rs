use prox_core::{Family, Rows};

use super::elementary::{divergence, exp};
use super::rowwise;

/// Poisson regression: `F(η) = Σ wᵢ (yᵢ ln(yᵢ / μᵢ) − yᵢ + μᵢ)`, with `μ = exp η` and `y ≥ 0`.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let rows = Rows { y: &[0.0, 1.0], weights: &[1.0, 1.0] };
/// assert_eq!(prox_losses::Poisson.evaluate(rows, &[0.0; 2], &mut [0.0; 2], &mut [0.0; 2]), 1.0);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Poisson;

impl Family for Poisson {
    rowwise::evaluate_by_row!(|_, y, eta| {
        let mean = exp(eta);
        let value = divergence(mean, eta, y - mean);
        [if mean.is_finite() { value } else { mean }, mean - y, mean]
    });

    fn name(&self) -> &str {
        "poisson"
    }

    fn mean(&self, eta: f64) -> f64 {
        exp(eta)
    }

    fn check(&self, y: f64) -> Result<(), &'static str> {
        if y >= 0.0 { Ok(()) } else { Err("at least 0") }
    }

    rowwise::conjugate_gap_by_row!(|_, y, eta, scale| {
        let mean = exp(eta);
        divergence(mean, eta, (1.0 - scale) * (y - mean))
    });

    fn recession_sign(&self, y: f64) -> f64 {
        if y == 0.0 { -1.0 } else { 0.0 }
    }
}
