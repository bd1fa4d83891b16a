use crate::{Family, Rows};

/// What solvers need of a loss without a gradient, such as the quantile loss. See [`Family::nonsmooth`].
///
/// The loss must be a function of the residuals that is positively homogeneous, as a norm is. Its
/// [`evaluate`](Family::evaluate) gives a subgradient.
pub trait NonSmooth {
    /// The Moreau envelope `min_z F(z) + Σ wᵢ (zᵢ − ηᵢ)² / (2·width)`.
    ///
    /// Where the envelope is linear, it reports the curvature `damping · |gradient / residual|` instead of 0.
    fn smoothed(&self, width: f64, damping: f64) -> Box<dyn Family>;

    /// A constant predictor with the least loss.
    fn best_constant(&self, rows: Rows<'_>) -> f64;
}
