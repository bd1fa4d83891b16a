/// What `y` holds, which decides the loss of a row with the predictor `η`.
///
/// ```
/// use prox_bench::{Outcome, Simulation};
///
/// let data = Simulation { outcome: Outcome::Logistic, ..Default::default() }.draw()?;
/// assert!(data.y.iter().all(|&y| y == 0.0 || y == 1.0));
/// # Ok::<(), prox_bench::BenchError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Any numbers, with the loss `(y − η)² / 2`.
    Gaussian,
    /// 0 or 1, with the loss `ln(1 + exp η) − yη`.
    Logistic,
}

impl Outcome {
    pub(crate) fn loss(self, y: f64, eta: f64) -> f64 {
        match self {
            Self::Gaussian => (y - eta).powi(2) / 2.0,
            Self::Logistic => (eta.max(0.0) - y * eta) + (-eta.abs()).exp().ln_1p(),
        }
    }

    /// The loss's derivative in `eta`.
    pub(crate) fn slope(self, y: f64, eta: f64) -> f64 {
        match self {
            Self::Gaussian => eta - y,
            Self::Logistic => 1.0 / (1.0 + (-eta).exp()) - y,
        }
    }

    /// The loss's convex conjugate, at a slope that it can have.
    pub(crate) fn conjugate(self, y: f64, slope: f64) -> f64 {
        let x_ln_x = |x: f64| if x == 0.0 { 0.0 } else { x * x.ln() };
        match self {
            Self::Gaussian => slope * (slope / 2.0 + y),
            Self::Logistic => x_ln_x(y + slope) + x_ln_x(1.0 - y - slope),
        }
    }
}
