//! Simon, Friedman, Hastie and Tibshirani 2013, *A sparse-group lasso*. Here entries have weights
//! too.

use std::sync::Arc;

use super::group_norm_l2::GroupNormL2;
use crate::parameters::{PenaltyError, check_ratio, checked_sizes};
use crate::separable::impl_penalty_by_blocks;
use crate::strength::times;
use crate::thresholding::{indicator, shrink, soft};
use crate::vector::{norm, norm_of};
use crate::{BlockPenalty, BlockProperties, Groups, RadialSlope};

/// The sparse group lasso, `λ (s Σⱼ vⱼ|βⱼ| + (1 − s) Σₖ wₖ‖β[Gₖ]‖)`, with `s = l1_ratio`.
///
/// By default `vⱼ = 1` and `wₖ = √|Gₖ|`. Columns in no group are unpenalised.
///
/// ```
/// use prox_core::{Groups, Penalty, SparseGroupLasso};
///
/// let mut x = [5.0, 0.5, 0.0, -1.0];
/// SparseGroupLasso::new(2.0, 0.5, Groups::from_sizes([4])?)?.prox(&mut x, 1.0);
/// assert_eq!(x, [2.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct SparseGroupLasso {
    /// The penalty at an `l1_ratio` of 0.
    norms: GroupNormL2,
    entry_weights: Arc<[f64]>,
    l1_ratio: f64,
}

impl SparseGroupLasso {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, l1_ratio: f64, groups: Groups) -> Result<Self, PenaltyError> {
        let norms = GroupNormL2::new(lambda, groups)?;
        let entry_weights = vec![1.0; norms.groups().n_features()].into();
        Ok(Self { norms, entry_weights, l1_ratio: check_ratio(l1_ratio)? })
    }

    /// Replaces `w`: one per group, each in `[0, ∞]`.
    pub fn with_weights(self, weights: impl AsRef<[f64]>) -> Result<Self, PenaltyError> {
        Ok(Self { norms: self.norms.with_weights(weights)?, ..self })
    }

    /// Replaces `v`: one per column, each finite and at least 0.
    pub fn with_entry_weights(self, weights: impl AsRef<[f64]>) -> Result<Self, PenaltyError> {
        let weights = checked_sizes("entry_weights", weights.as_ref(), self.entry_weights.len())?;
        Ok(Self { entry_weights: weights, ..self })
    }

    /// The thresholds of the group's entries and of its norm, at the strength `lambda`.
    fn thresholds(&self, k: usize, lambda: f64) -> (impl Iterator<Item = f64> + Clone, f64) {
        let (of_entries, of_norm) = (lambda * self.l1_ratio, lambda * (1.0 - self.l1_ratio));
        let weights = self.groups().group(k).iter().map(|&j| self.entry_weights[j]);
        (weights.map(move |v| of_entries * v), times(of_norm, self.norms.weights()[k]))
    }

    fn own(&self, k: usize) -> (impl Iterator<Item = f64> + Clone, f64) {
        self.thresholds(k, self.norms.lambda())
    }

    /// No multiple of a gradient is feasible if the group leaves some entries free, but not all.
    fn has_dual(&self, k: usize) -> bool {
        let (mut entries, level) = self.own(k);
        level > 0.0 || entries.all(|entry| entry > 0.0) || self.is_unpenalised(k)
    }
}

/// The largest `s` with `‖soft(s·v, entries)‖ ≤ level`, by Newton's method from above.
fn largest_scale(v: &[f64], (entries, level): (impl Iterator<Item = f64> + Clone, f64)) -> f64 {
    let pairs = || v.iter().map(|v| v.abs()).zip(entries.clone()).filter(|pair| pair.0 > 0.0);
    let mut scale = pairs().map(|(v, entry)| (entry + level) / v).fold(f64::INFINITY, f64::min);
    while scale.is_finite() && level > 0.0 {
        let excesses = pairs().map(|(v, entry)| (scale * v - entry).max(0.0));
        let length = norm_of(excesses.clone());
        let rate: f64 = excesses.zip(pairs()).map(|(excess, (v, _))| excess / length * v).sum();
        let next = scale - (length - level) / rate;
        if !(next < scale) {
            break;
        }
        scale = next;
    }
    scale
}

impl BlockPenalty for SparseGroupLasso {
    fn groups(&self) -> &Groups {
        self.norms.groups()
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        let ((entries, level), length) = (self.own(k), norm(x));
        let of_norm = if length == 0.0 { 0.0 } else { level * length };
        of_norm + x.iter().zip(entries).map(|(x, entry)| entry * x.abs()).sum::<f64>()
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        let (entries, level) = self.own(k);
        x.iter_mut().zip(entries).for_each(|(x, entry)| *x = soft(*x, step * entry));
        shrink(x, times(step, level));
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        let (entries, level) = self.own(k);
        let is_inside = norm_of(v.iter().zip(entries).map(|(&v, entry)| soft(v, entry))) <= level;
        self.has_dual(k).then_some(indicator(is_inside))
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.has_dual(k).then(|| largest_scale(v, self.own(k)))
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        let ((entries, level), length) = (self.own(k), norm(x));
        let left = norm_of(gradient.iter().zip(x).zip(entries).map(|((&g, &x), entry)| {
            if x == 0.0 { soft(g, entry) } else { g + entry.copysign(x) + level * (x / length) }
        }));
        Some(if length == 0.0 { soft(left, level) } else { left })
    }

    fn support_slope(&self, k: usize, x: &[f64], linear: &mut [f64]) -> Option<RadialSlope> {
        let (entries, level) = self.own(k);
        linear.iter_mut().zip(x).zip(entries).for_each(|((c, &x), entry)| *c = entry.copysign(x));
        Some(RadialSlope { first: level, second: 0.0 })
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        let (mut entries, level) = self.own(k);
        level == 0.0 && entries.all(|entry| entry == 0.0)
    }

    fn properties(&self, _: usize) -> BlockProperties {
        BlockProperties::ABSOLUTE
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        Some(Box::new(Self { norms: self.norms.with_lambda(lambda), ..self.clone() }))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        Some(largest_scale(gradient, self.thresholds(k, 1.0)).recip())
    }
}

impl_penalty_by_blocks!(SparseGroupLasso);
