//! What a tolerance is relative to. A constant in the objective changes no minimiser, so it must not loosen a test.

use super::rounding::VALUE_RESOLUTION;

/// A tolerance counts for at most this many times what the terms have changed by since the origin.
const MAX_CONSTANT: f64 = 10.0;

/// The size of a loss with this `value`. A negative one counts for no more than its height above its own
/// minimum, which is its part of the `gap` at the dual point zero.
pub fn loss_size(value: f64, gap: impl FnOnce(f64) -> Option<f64>) -> f64 {
    if value < 0.0 { gap(0.0).map_or(-value, |height| height.min(-value)) } else { value }
}

/// The sum of the terms' sizes is `magnitude`, and that of their changes since the origin is `change`.
pub fn objective_scale(objective: f64, magnitude: f64, change: f64, tol: f64) -> f64 {
    let least = magnitude * (VALUE_RESOLUTION / tol).min(1.0);
    objective.abs().min(magnitude).min(MAX_CONSTANT * change).max(least)
}
