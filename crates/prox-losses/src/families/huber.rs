//! Huber 1964, *Robust estimation of a location parameter*.

use prox_core::{Facts, Family, Rows, Scalable};

use super::rowwise;
use crate::Result;

/// The threshold, in standard deviations, that is 95% efficient under normal errors.
const DEFAULT_DELTA: f64 = 1.345;
/// Beyond the threshold the loss is linear. A row there reports this fraction of `|gradient / residual|` as its
/// curvature, so that Newton steps stay finite even if every row is an outlier.
const OUTLIER_DAMPING: f64 = 0.03;

/// Huber's robust loss `F(η) = Σ wᵢ h(yᵢ − ηᵢ)`, where `h(r) = r²/2` up to `|r| = δ`, and
/// `δ(|r| − δ/2)` beyond. `δ` is in the units of `y`.
///
/// The default has `δ = 1.345 σ`, which keeps 95% of the efficiency of least squares under normal
/// errors. A model sets `σ` to a robust scale of its residuals; elsewhere it is 1.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let rows = Rows { y: &[1.0, 10.0], weights: &[1.0, 1.0] };
/// let value = prox_losses::Huber::new(2.0)?.evaluate(rows, &[0.0; 2], &mut [0.0; 2], &mut [0.0; 2]);
/// assert_eq!(value, 0.5 + 18.0);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Huber {
    delta: f64,
    follows_scale: bool,
}

impl Default for Huber {
    fn default() -> Self {
        Self { delta: DEFAULT_DELTA, follows_scale: true }
    }
}

impl Huber {
    /// The loss with a finite `delta > 0`.
    pub fn new(delta: f64) -> Result<Self> {
        super::check_positive("delta", delta)?;
        Ok(Self { delta, follows_scale: false })
    }
}

impl Family for Huber {
    rowwise::evaluate_by_row!(|Huber { delta, .. }, y, eta| {
        let (r, slope) = (eta - y, (eta - y).max(-delta).min(delta));
        let curvature = if r == slope { 1.0 } else { OUTLIER_DAMPING * slope / r };
        [slope * (r - slope / 2.0), slope, curvature]
    });

    fn name(&self) -> &str {
        "huber"
    }

    fn facts(&self) -> Facts {
        Facts { is_of_residuals: true, is_robust: true, has_dispersion: true, ..Facts::default() }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.delta]
    }

    fn scalable(&self) -> Option<&dyn Scalable> {
        self.follows_scale.then_some(self)
    }

    rowwise::conjugate_gap_by_row!(|Huber { delta, .. }, y, eta, scale| {
        gap(eta - y, (eta - y).max(-delta).min(delta), scale)
    });
}

impl Scalable for Huber {
    fn at_scale(&self, scale: f64) -> Box<dyn Family> {
        Box::new(Self { delta: self.delta * scale, follows_scale: false })
    }
}

/// One row's term of the duality gap, where `slope` is its residual `r` clipped to the threshold.
#[inline(always)]
pub(super) fn gap(r: f64, slope: f64, scale: f64) -> f64 {
    (1.0 - scale) * slope * ((1.0 - scale) * slope / 2.0 + (r - slope))
}
