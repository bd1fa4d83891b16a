use prox_core::{Facts, Family, Rows, SumOfSquares};

use super::rowwise;

/// Least squares: `F(η) = ½ Σ wᵢ (yᵢ − ηᵢ)²`, with the identity link.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let rows = Rows { y: &[3.0], weights: &[1.0] };
/// assert_eq!(prox_losses::Gaussian.evaluate(rows, &[1.0], &mut [0.0], &mut [0.0]), 2.0);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Gaussian;

impl Family for Gaussian {
    rowwise::evaluate_by_row!(|_, y, eta| [(eta - y).powi(2) / 2.0, eta - y, 1.0]);

    fn name(&self) -> &str {
        "gaussian"
    }

    rowwise::conjugate_gap_by_row!(|_, y, eta, scale| ((1.0 - scale) * (eta - y)).powi(2) / 2.0);

    fn facts(&self) -> Facts {
        Facts {
            sum_of_squares: Some(SumOfSquares::Half),
            is_of_residuals: true,
            has_dispersion: true,
            ..Facts::default()
        }
    }
}
