//! Jørgensen 1987, *Exponential dispersion models*: the compound Poisson–Gamma ones, with the log link.

use prox_core::{Facts, Family, Rows};

use super::elementary::{exp, ln, over_tangent};
use super::rowwise;
use crate::Result;

/// Tweedie regression, for a variance proportional to `μᵖ`, with `μ = exp η` and `y ≥ 0`:
///
/// ```text
/// F(η) = Σ wᵢ (μᵢᵃ / a + yᵢ μᵢ⁻ᵇ / b − yᵢᵃ / ab),   a = 2 − p,  b = p − 1
/// ```
///
/// It suits amounts that are often exactly zero, such as insurance claims. The default power is 1.5.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let rows = Rows { y: &[0.0], weights: &[1.0] };
/// assert_eq!(prox_losses::Tweedie::new(1.5)?.evaluate(rows, &[0.0], &mut [0.0], &mut [0.0]), 2.0);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tweedie {
    power: f64,
}

impl Default for Tweedie {
    fn default() -> Self {
        Self { power: 1.5 }
    }
}

impl Tweedie {
    /// The loss with `1 < power < 2`. The ends are Poisson's and Gamma's, and beyond them it is not convex.
    pub fn new(power: f64) -> Result<Self> {
        let allowed = "above 1 (which is poisson) and below 2 (which is gamma)";
        super::check_parameter(power > 1.0 && power < 2.0, "power", power, allowed)?;
        Ok(Self { power })
    }

    /// `a` and `b`.
    #[inline(always)]
    fn exponents(self) -> (f64, f64) {
        (2.0 - self.power, self.power - 1.0)
    }

    /// The slopes of the term that rises with `η` and of the one that falls.
    #[inline(always)]
    fn slopes(self, y: f64, eta: f64) -> (f64, f64) {
        let (a, b) = self.exponents();
        (exp(a * eta), y * exp(-b * eta).min(f64::MAX))
    }
}

impl Family for Tweedie {
    rowwise::evaluate_by_row!(|family, y, eta| {
        // Both slopes are `yᵃ` at a perfect fit, and each term lies over its tangent there.
        let ((a, b), (up, down)) = (family.exponents(), family.slopes(y, eta));
        let ln_y = ln(y.max(f64::MIN_POSITIVE), 0.0);
        let (power, off) = (exp(a * ln_y), eta - ln_y);
        let perfect = if y > 0.0 { power } else { 0.0 };
        let value = a.recip() * over_tangent(up, perfect, a * off)
            + b.recip() * over_tangent(down, perfect, -b * off);
        [value, up - down, a * up + b * down]
    });

    fn name(&self) -> &str {
        "tweedie"
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.power]
    }

    // The link and the range of `y` are Poisson's.
    prox_core::forward! { self => super::Poisson;
        fn mean(&Self, eta: f64) -> f64;
        fn check(&Self, y: f64) -> Result<(), &'static str>;
        fn recession_sign(&Self, y: f64) -> f64;
    }

    fn link(&self, mean: f64) -> Option<f64> {
        (mean > 0.0).then(|| mean.ln())
    }

    // The conjugate has no closed form. But any split of `θ` between the two terms bounds the gap by
    // the sum of their gaps, and the split by their curvatures is the best to second order.
    rowwise::conjugate_gap_by_row!(|family, y, eta, scale| {
        let ((a, b), (up, down)) = (family.exponents(), family.slopes(y, eta));
        let step = (1.0 - scale) * (down - up) / (a * up + b * down).max(f64::MIN_POSITIVE);
        // (1 + x) ln(1 + x) − x ≤ x² / (2 + min(x, 0))
        let (rising, falling) = (2.0 + (a * step).min(0.0), 2.0 - (b * step).max(0.0));
        step * step * (a * up / rising + b * down / falling)
    });

    fn facts(&self) -> Facts {
        Facts { has_dispersion: true, ..Facts::default() }
    }
}
