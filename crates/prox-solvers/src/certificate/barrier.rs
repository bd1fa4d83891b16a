//! A point that has run off along a barrier, until rounding errors stopped it.

use prox_core::Penalty;

use super::rounding::BARRIER_PERTURBATION;

/// The fraction of the objective's size that perturbing such a point may change.
const MAX_OBJECTIVE_CHANGE: f64 = 1e-3;

/// The point of a penalty's domain that is nearest to `x`.
pub fn projection(penalty: &dyn Penalty, x: &[f64]) -> Vec<f64> {
    let mut nearest = x.to_vec();
    penalty.prox(&mut nearest, 0.0);
    nearest
}

/// Whether rounding errors could take `x` out of the penalty's domain, and also change an objective of this
/// `size`. That is so for the log-determinant of a matrix that is singular to rounding, and not for a constraint.
pub fn is_lost_at_barrier(penalty: &dyn Penalty, x: &[f64], size: f64) -> bool {
    let moved = [BARRIER_PERTURBATION, -BARRIER_PERTURBATION].map(|error| {
        let factors = (1..).map(|i| f64::from(i).powi(2).sin());
        Vec::from_iter(x.iter().zip(factors).map(|(x, factor)| x * (1.0 + factor * error)))
    });
    let change = |z: &[f64]| penalty.value(&projection(penalty, z)) - penalty.value(x);
    moved.iter().any(|z| penalty.value(z) == f64::INFINITY)
        && moved.iter().any(|z| change(z).abs() > MAX_OBJECTIVE_CHANGE * size)
}
