use prox_core::{Facts, Family, Rows, Target};

use super::elementary::{divergence, exp, inverse_and_ln_1p};
use super::rowwise;

/// Logistic regression: `F(η) = Σ wᵢ (ln(1 + exp ηᵢ) − yᵢηᵢ)`, for `y` of 0 or 1.
///
/// A `y` in between is a proportion of successes. Its entropy is subtracted, so that a perfect fit
/// scores 0.
///
/// ```
/// use prox_core::{Family, Rows};
/// use prox_losses::Logistic;
///
/// let rows = Rows { y: &[1.0], weights: &[1.0] };
/// assert_eq!(Logistic.evaluate(rows, &[0.0], &mut [0.0], &mut [0.0]), 2f64.ln());
/// assert_eq!(Logistic.mean(0.0), 0.5);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Logistic;

/// The probabilities of success and failure and their logarithms, each to full relative accuracy.
pub(super) struct Probabilities {
    pub p: f64,
    pub q: f64,
    pub ln_p: f64,
    pub ln_q: f64,
}

impl Probabilities {
    #[inline(always)]
    pub fn at(eta: f64) -> Self {
        let odds = exp(-eta.abs());
        let (likely, ln_total) = inverse_and_ln_1p(odds);
        let (p, q) = if eta >= 0.0 { (likely, odds * likely) } else { (odds * likely, likely) };
        Self { p, q, ln_p: eta.min(0.0) - ln_total, ln_q: -eta.max(0.0) - ln_total }
    }

    #[inline(always)]
    fn residual(&self, y: f64) -> f64 {
        y * self.q - (1.0 - y) * self.p
    }
}

/// The Kullback–Leibler divergence of the probabilities from themselves moved by a `fraction` of the
/// residuals.
fn divergences(rows: Rows<'_>, eta: &[f64], fraction: f64) -> f64 {
    let side = |sign: f64| {
        rowwise::total_divergence(
            rows,
            eta,
            #[inline(always)]
            |y, eta| {
                let at = Probabilities::at(sign * eta);
                let y = if sign > 0.0 { y } else { 1.0 - y };
                [at.p, at.ln_p, fraction * at.residual(y), 0.0]
            },
        )
    };
    if has_proportions(rows) {
        return side(1.0) + side(-1.0);
    }
    // The probability of the wrong class shrinks by the same factor in every row.
    let per_probability = divergence(1.0, 0.0, -fraction);
    rowwise::total_divergence(
        rows,
        eta,
        #[inline(always)]
        |y, eta| {
            let at = Probabilities::at((2.0 * y - 1.0) * eta);
            [at.p, at.ln_p, fraction * at.q, per_probability * at.q]
        },
    )
}

fn has_proportions(rows: Rows<'_>) -> bool {
    rows.y.iter().fold(false, |any, &y| any | (y * (1.0 - y) != 0.0))
}

impl Family for Logistic {
    fn evaluate(
        &self,
        rows: Rows<'_>,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        let value = rowwise::evaluate(
            rows,
            eta,
            gradient,
            curvature,
            #[inline(always)]
            |y, eta| {
                let at = Probabilities::at(eta);
                [-y * at.ln_p - (1.0 - y) * at.ln_q, -at.residual(y), at.p * at.q]
            },
        );
        if has_proportions(rows) { divergences(rows, eta, 1.0) } else { value }
    }

    fn name(&self) -> &str {
        "logistic"
    }

    fn mean(&self, eta: f64) -> f64 {
        Probabilities::at(eta).p
    }

    fn check(&self, y: f64) -> Result<(), &'static str> {
        if (0.0..=1.0).contains(&y) { Ok(()) } else { Err("from 0 to 1") }
    }

    fn conjugate_gap(&self, rows: Rows<'_>, eta: &[f64], scale: f64) -> Option<f64> {
        Some(divergences(rows, eta, 1.0 - scale))
    }

    fn recession_sign(&self, y: f64) -> f64 {
        if y == 0.0 || y == 1.0 { 2.0 * y - 1.0 } else { 0.0 }
    }

    fn facts(&self) -> Facts {
        Facts { target: Target::Binary, ..Facts::default() }
    }
}
