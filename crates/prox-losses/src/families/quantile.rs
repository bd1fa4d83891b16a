//! Koenker and Bassett 1978, *Regression quantiles*.

use std::hint::select_unpredictable;

use prox_core::vector::sum;
use prox_core::{Facts, Family, NonSmooth, Rows};

use super::{huber, rowwise};
use crate::Result;

/// Quantile regression: the pinball loss `F(η) = Σ wᵢ max(q rᵢ, (q − 1) rᵢ)`, with `r = y − η`.
///
/// The default `q` is 0.5, the median.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let rows = Rows { y: &[4.0, -4.0], weights: &[1.0, 2.0] };
/// let value = prox_losses::Quantile::new(0.75)?.evaluate(rows, &[0.0; 2], &mut [0.0; 2], &mut [0.0; 2]);
/// assert_eq!(value, 3.0 + 2.0);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Quantile {
    q: f64,
}

impl Default for Quantile {
    fn default() -> Self {
        Self { q: 0.5 }
    }
}

impl Quantile {
    /// The loss with `0 < q < 1`.
    pub fn new(q: f64) -> Result<Self> {
        super::check_parameter(q > 0.0 && q < 1.0, "q", q, "above 0 and below 1")?;
        Ok(Self { q })
    }
}

impl Family for Quantile {
    /// Rows that are fitted exactly get the slope that best cancels the others', as at the best constant.
    fn evaluate(
        &self,
        rows: Rows<'_>,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        let (above, below) = (1.0 - self.q, -self.q);
        let slope = move |y: f64, eta: f64| {
            select_unpredictable(eta == y, 0.0, select_unpredictable(eta > y, above, below))
        };
        let exact = rowwise::total(rows, eta, |y, eta| if eta == y { 1.0 } else { 0.0 });
        let rest = if exact > 0.0 { -rowwise::total(rows, eta, slope) / exact } else { 0.0 };
        let rest = rest.clamp(below, above);
        rowwise::evaluate(rows, eta, gradient, curvature, move |y, eta| {
            [slope(y, eta) * (eta - y), if eta == y { rest } else { slope(y, eta) }, 0.0]
        })
    }

    fn name(&self) -> &str {
        "quantile"
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.q]
    }

    fn nonsmooth(&self) -> Option<&dyn NonSmooth> {
        Some(self)
    }

    fn facts(&self) -> Facts {
        Facts { is_of_residuals: true, is_robust: true, ..Facts::default() }
    }
}

impl NonSmooth for Quantile {
    fn smoothed(&self, width: f64, damping: f64) -> Box<dyn Family> {
        Box::new(Smoothed { q: self.q, width, damping })
    }

    fn slopes(&self) -> Option<[f64; 2]> {
        Some([-self.q, 1.0 - self.q])
    }

    fn best_constant(&self, rows: Rows<'_>) -> f64 {
        let mut counted = Vec::from_iter(rows.iter().filter(|row| row.1 > 0.0));
        counted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut left = self.q * sum(rows.weights);
        let found = counted.iter().find(|(_, weight)| {
            left -= weight;
            left <= 0.0
        });
        found.or(counted.last()).map_or(0.0, |row| row.0)
    }
}

/// Huber's function with a threshold for each side, divided by the width.
#[derive(Clone, Copy)]
struct Smoothed {
    q: f64,
    width: f64,
    damping: f64,
}

impl Smoothed {
    #[inline(always)]
    fn clip(self, r: f64) -> f64 {
        r.max(-self.q * self.width).min((1.0 - self.q) * self.width)
    }
}

impl Family for Smoothed {
    rowwise::evaluate_by_row!(|family, y, eta| {
        let (r, clipped, factor) = (eta - y, family.clip(eta - y), family.width.recip());
        let curvature = if r == clipped { 1.0 } else { family.damping * clipped / r };
        [factor * clipped * (r - clipped / 2.0), factor * clipped, factor * curvature]
    });

    fn conjugate_gap(&self, rows: Rows<'_>, eta: &[f64], scale: f64) -> Option<f64> {
        let family = *self;
        let term = move |y: f64, eta: f64| huber::gap(eta - y, family.clip(eta - y), scale);
        Some(rowwise::total(rows, eta, term) / self.width)
    }

    fn facts(&self) -> Facts {
        Facts { is_of_residuals: true, ..Facts::default() }
    }
}
