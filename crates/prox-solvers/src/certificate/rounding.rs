//! Every allowance for rounding errors that a certificate makes, and every floor below which it asks no more.

/// The relative error of one operation, at most.
pub const EPSILON: f64 = f64::EPSILON;
/// A generous bound on the relative rounding error of a gradient or a step.
pub const ROUNDING: f64 = 256.0 * EPSILON;
/// The relative error of a gap's own terms, and of a residual's.
pub const TERM_ERROR: f64 = 4.0 * EPSILON;
/// The relative error of a column's product with the residual, or of an entry of `Dβ`.
pub(crate) const PRODUCT_ERROR: f64 = 8.0 * EPSILON;
/// The typical relative error of one rounding: half of its bound.
pub(crate) const TYPICAL_ROUNDING: f64 = EPSILON / 4.0;
/// On the boundary, rounding may put a dual point just outside the conjugate's domain. It is then
/// shrunk by these fractions in turn.
pub const DUAL_MARGINS: [f64; 3] = [4.0 * EPSILON, 64.0 * EPSILON, 4096.0 * EPSILON];
/// A KKT violation of this many rounding errors promises no gain.
pub(crate) const KKT_NOISE_FACTOR: f64 = 16.0;
/// A residual of this many rounding errors is a perfect fit.
pub(crate) const PERFECT_FIT_FACTOR: f64 = 4.0;
/// The relative error with which a point is perturbed, to see whether it is lost at a barrier.
pub(crate) const BARRIER_PERTURBATION: f64 = 1024.0 * EPSILON;
/// An error below this fraction of the terms' sizes is about the rounding error of their values.
pub const VALUE_RESOLUTION: f64 = 1e-13;
/// The relative error of a splitting method's residual that is allowed at first, and at most.
pub const RESIDUAL_ROUNDINGS: [f64; 2] = [16.0 * EPSILON, 1024.0 * EPSILON];
/// What that allowance grows by, while the residuals do not fall.
pub const RESIDUAL_ROUNDING_GROWTH: f64 = 4.0;
/// The allowance for what that residual costs in the objective.
pub const RESIDUAL_COST_ROUNDING: f64 = 2.0 * EPSILON;
/// An entry of such a residual passes for rounding error only below this fraction of its peak. Otherwise the
/// rounding of one huge entry would excuse all the others.
pub const PEAK_FRACTION: f64 = 1e-4;
/// An entry of a dual residual promises no gain below this fraction of its size at the start. A perfect fit leaves no
/// objective to compare with.
pub const IMBALANCE_RESOLUTION: f64 = 1e-12;

/// Only a loss below this fraction of the null model's can be at the rounding floor.
pub(crate) const FLOOR_LOSS_FRACTION: f64 = 1e-2;
/// At the rounding floor no looser tolerance counts, so that the floor is never a shortcut.
const FLOOR_TOL: f64 = 1e-12;

/// The tolerance that counts at the rounding floor.
pub(crate) fn floor_tol(tol: f64) -> f64 {
    tol.min(FLOOR_TOL)
}

/// What summaries with the relative `error` can do to a gap, if the norms of the residual's terms add up to `size`.
pub(crate) fn summary_gap(error: f64, size: f64) -> f64 {
    3.0 * error * size * size
}

/// Whether the `slope` along a column with this `norm` is only the rounding error of terms of this `size`.
pub(crate) fn is_noise(slope: f64, norm: f64, size: f64) -> bool {
    slope.abs() <= ROUNDING * norm * size
}
