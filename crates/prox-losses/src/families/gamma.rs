//! McCullagh and Nelder 1989, *Generalized linear models*, with the log link. Steps here use the
//! observed curvature `y / μ`, where their Fisher scoring uses its expectation, 1.

use prox_core::{Facts, Family, Rows};

use super::elementary::{divergence, exp, ln};
use super::rowwise;

/// Gamma regression: `F(η) = Σ wᵢ (yᵢ / μᵢ − 1 − ln(yᵢ / μᵢ))`, with `μ = exp η` and `y > 0`.
///
/// It suits amounts whose spread is proportional to their mean. Every row's loss is unbounded
/// on both sides, so a minimiser always exists.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let rows = Rows { y: &[2.0], weights: &[1.0] };
/// let value = prox_losses::Gamma.evaluate(rows, &[0.0], &mut [0.0], &mut [0.0]);
/// assert!((value - (1.0 - 2f64.ln())).abs() < 1e-15);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Gamma;

/// `y / μ` and its logarithm.
#[inline(always)]
fn ratio(y: f64, eta: f64) -> (f64, f64) {
    (y * exp(-eta), ln(y.max(f64::MIN_POSITIVE), 0.0) - eta)
}

impl Family for Gamma {
    rowwise::evaluate_by_row!(|_, y, eta| {
        let (ratio, ln_ratio) = ratio(y, eta);
        let value = divergence(ratio, ln_ratio, 1.0 - ratio);
        [if ratio.is_finite() { value } else { ratio }, 1.0 - ratio, ratio]
    });

    fn name(&self) -> &str {
        "gamma"
    }

    fn mean(&self, eta: f64) -> f64 {
        exp(eta)
    }

    fn link(&self, mean: f64) -> Option<f64> {
        Some(mean.ln())
    }

    fn check(&self, y: f64) -> Result<(), &'static str> {
        if y > 0.0 { Ok(()) } else { Err("above 0") }
    }

    fn conjugate_gap(&self, rows: Rows<'_>, eta: &[f64], scale: f64) -> Option<f64> {
        Some(rowwise::total_divergence(
            rows,
            eta,
            #[inline(always)]
            |y, eta| {
                let (ratio, ln_ratio) = ratio(y, eta);
                [ratio, ln_ratio, (1.0 - scale) * (1.0 - ratio), 0.0]
            },
        ))
    }

    fn facts(&self) -> Facts {
        Facts { has_dispersion: true, ..Facts::default() }
    }
}
