use std::sync::Arc;

use crate::separable::impl_penalty_by_blocks;
use crate::{BlockPenalty, Groups, RadialSlope, at_strength};

/// A penalty with the constraint `β ≥ 0` on its groups: `g(β) + δ(β ≥ 0)`.
///
/// `g` must not change with the sign of an entry, as no built-in block penalty but the bounded one
/// does. Then its prox after clipping is exact; the other order would be wrong.
///
/// ```
/// use prox_core::{GroupNormL2, Groups, NonNegative, Penalty};
///
/// let mut x = [4.0, -3.0, 0.0, 0.0];
/// NonNegative::new(GroupNormL2::new(1.0, Groups::from_sizes([4])?)?).prox(&mut x, 1.0);
/// assert_eq!(x, [2.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct NonNegative<'a>(Arc<dyn BlockPenalty + 'a>);

impl<'a> NonNegative<'a> {
    /// `penalty` with the constraint. Columns in no group stay free.
    pub fn new(penalty: impl BlockPenalty + 'a) -> Self {
        Self(Arc::new(penalty))
    }

    /// The constraint alone has a cone for a dual domain, which no rescaling reaches.
    fn dual(&self, k: usize, v: &[f64]) -> Option<Vec<f64>> {
        (!self.is_constraint(k)).then(|| v.iter().map(|v| v.max(0.0)).collect())
    }
}

impl<'a> From<Box<dyn BlockPenalty + 'a>> for NonNegative<'a> {
    fn from(penalty: Box<dyn BlockPenalty + 'a>) -> Self {
        Self(penalty.into())
    }
}

impl BlockPenalty for NonNegative<'_> {
    fn groups(&self) -> &Groups {
        self.0.groups()
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        if x.iter().all(|&x| x >= 0.0) { self.0.block_value(k, x) } else { f64::INFINITY }
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        x.iter_mut().for_each(|x| *x = x.max(0.0));
        self.0.block_prox(k, x, step);
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.0.block_conjugate(k, &self.dual(k, v)?)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.0.block_dual_scale(k, &self.dual(k, v)?)
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        if x.iter().any(|&x| x < 0.0) {
            return Some(f64::INFINITY);
        }
        let left = gradient.iter().zip(x).map(|(&g, &x)| if x == 0.0 { g.min(0.0) } else { g });
        self.0.block_subdifferential_distance(k, &left.collect::<Vec<_>>(), x)
    }

    fn support_slope(&self, k: usize, x: &[f64], linear: &mut [f64]) -> Option<RadialSlope> {
        linear.fill(0.0);
        self.0
            .radial_slope(k, crate::vector::norm(x))
            .or_else(|| self.0.support_slope(k, x, linear))
    }

    fn is_constraint(&self, k: usize) -> bool {
        self.0.is_constraint(k)
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        Some(Box::new(NonNegative::from(at_strength(self.0.as_ref(), lambda))))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        self.0.block_lambda_max(k, &gradient.iter().map(|g| g.min(0.0)).collect::<Vec<_>>())
    }

    fn concavity(&self) -> f64 {
        self.0.concavity()
    }
}

impl_penalty_by_blocks!(NonNegative<'_>);
