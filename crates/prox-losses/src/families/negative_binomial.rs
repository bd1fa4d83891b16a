//! Lawless 1987, *Negative binomial and mixed Poisson regression*, with a known shape.

use prox_core::{Family, Rows};

use super::elementary::divergence;
use super::logistic::Probabilities;
use super::rowwise;
use crate::Result;

/// Negative binomial regression, for counts `y ≥ 0` with the mean `μ = exp η` and the variance `μ + μ²/θ`:
///
/// ```text
/// F(η) = Σ wᵢ (yᵢ ln(yᵢ / μᵢ) − (yᵢ + θ) ln((yᵢ + θ) / (μᵢ + θ)))
/// ```
///
/// The default `θ` is 1. A large one gives Poisson's loss.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let (family, rows) = (prox_losses::NegativeBinomial::new(1.0)?, Rows { y: &[0.0], weights: &[1.0] });
/// assert!((family.evaluate(rows, &[0.0], &mut [0.0], &mut [0.0]) - 2f64.ln()).abs() < 1e-15);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NegativeBinomial {
    theta: f64,
    ln_theta: f64,
}

impl Default for NegativeBinomial {
    fn default() -> Self {
        Self { theta: 1.0, ln_theta: 0.0 }
    }
}

impl NegativeBinomial {
    /// The loss with a finite `theta > 0`.
    pub fn new(theta: f64) -> Result<Self> {
        super::check_positive("theta", theta)?;
        Ok(Self { theta, ln_theta: theta.ln() })
    }

    /// A row is a logistic one of `y` successes and `θ` failures. This gives its divergence from itself
    /// moved by a `fraction` of the residual, and its two derivatives.
    #[inline(always)]
    fn at(self, y: f64, eta: f64, fraction: f64) -> [f64; 3] {
        let Probabilities { p, q, ln_p, ln_q } = Probabilities::at(eta - self.ln_theta);
        let (trials, slope) = (y + self.theta, self.theta * p - y * q);
        let moved = fraction * slope / trials;
        [trials * (divergence(p, ln_p, -moved) + divergence(q, ln_q, moved)), slope, trials * p * q]
    }
}

impl Family for NegativeBinomial {
    rowwise::evaluate_by_row!(|family, y, eta| family.at(y, eta, 1.0));

    fn name(&self) -> &str {
        "negative_binomial"
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.theta]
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

    rowwise::conjugate_gap_by_row!(|family, y, eta, scale| family.at(y, eta, 1.0 - scale)[0]);
}
