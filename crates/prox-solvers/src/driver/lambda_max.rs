use prox_core::vector::{gather, is_zero};
use prox_core::{BlockPenalty, Groups, RadialSlope, at_strength};

use crate::results::{Result, SolveError};

/// A group that is not zero at this multiple of its gradient never is. Much further, and the prox's
/// step would underflow.
const MAX_STRENGTH_RATIO: f64 = 1e50;

/// The limit of a penalty at infinite strength: every penalised group is zero.
pub struct HeldAtZero<'a>(pub &'a dyn BlockPenalty);

impl BlockPenalty for HeldAtZero<'_> {
    fn groups(&self) -> &Groups {
        self.0.groups()
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        if self.0.is_constraint(k) {
            self.0.block_value(k, x)
        } else if is_zero(x) {
            0.0
        } else {
            f64::INFINITY
        }
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        if self.0.is_constraint(k) { self.0.block_prox(k, x, step) } else { x.fill(0.0) }
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        if self.0.is_constraint(k) { self.0.block_conjugate(k, v) } else { Some(0.0) }
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        if self.0.is_constraint(k) { self.0.block_dual_scale(k, v) } else { Some(f64::INFINITY) }
    }

    fn radial_slope(&self, k: usize, _: f64) -> Option<RadialSlope> {
        (!self.0.is_constraint(k)).then_some(RadialSlope { first: f64::INFINITY, second: 0.0 })
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.0.is_unpenalised(k)
    }
}

/// The smallest strength at which every penalised group is optimal at zero, given `gradient`.
pub fn smallest_strength_for_zero(penalty: &dyn BlockPenalty, gradient: &[f64]) -> Result<f64> {
    let (unit, mut block, mut largest) = (at_strength(penalty, 1.0), Vec::new(), 0f64);
    for (k, columns) in penalty.groups().iter().enumerate() {
        if !unit.is_constraint(k) {
            let block = gather(gradient, columns, &mut block);
            let lambda = penalty.block_lambda_max(k, block);
            let lambda = lambda.unwrap_or_else(|| by_bisection(penalty, k, block, largest));
            if !(lambda < f64::INFINITY) {
                return Err(SolveError::NoLambdaMax { group: k });
            }
            largest = largest.max(lambda);
        }
    }
    Ok(largest)
}

/// Group `k`'s own `λ_max`, or `least` if that is larger.
fn by_bisection(penalty: &dyn BlockPenalty, k: usize, gradient: &[f64], least: f64) -> f64 {
    let stays_zero = |lambda: f64| {
        // Any step tells that keeps the prox convex. Under a long one, a penalty that is smooth at zero would reach zero by rounding.
        let penalty = at_strength(penalty, lambda);
        let step = lambda.max(2.0 * penalty.concavity()).recip().min(1.0);
        let mut moved: Vec<f64> = gradient.iter().map(|g| -step * g).collect();
        penalty.block_prox(k, &mut moved, step);
        is_zero(&moved)
    };
    let most = MAX_STRENGTH_RATIO * prox_core::vector::norm(gradient).max(1.0);
    if at_strength(penalty, 1.0).concavity() == f64::INFINITY {
        // Whether such a prox leaves zero depends on the step, and so on the loss.
        return f64::INFINITY;
    } else if stays_zero(least) {
        return least;
    } else if !stays_zero(most) {
        return f64::INFINITY;
    }
    // Positive floats are ordered as their bits are.
    let (mut low, mut high) = (least.to_bits(), most.to_bits());
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if stays_zero(f64::from_bits(middle)) { &mut high } else { &mut low }) = middle;
    }
    f64::from_bits(high)
}
