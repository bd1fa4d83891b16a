use prox_core::{Facts, Family, Rows, SumOfSquares};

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
    fn evaluate(
        &self,
        rows: Rows<'_>,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        let terms = rows.iter().enumerate().map(|(i, (y, w))| {
            (gradient[i], curvature[i]) = (w * (eta[i] - y), w);
            gradient[i] * (eta[i] - y) / 2.0
        });
        terms.sum()
    }

    fn name(&self) -> &str {
        "gaussian"
    }

    fn conjugate_gap(&self, rows: Rows<'_>, eta: &[f64], scale: f64) -> Option<f64> {
        let residuals = rows.iter().zip(eta).map(|((y, w), eta)| (w, eta - y));
        Some(residuals.map(|(w, r)| w * ((1.0 - scale) * r).powi(2) / 2.0).sum())
    }

    fn facts(&self) -> Facts {
        Facts {
            sum_of_squares: Some(SumOfSquares::Half),
            is_of_residuals: true,
            has_dispersion: true,
            ..Facts::default()
        }
    }
}
