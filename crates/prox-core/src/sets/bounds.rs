use std::sync::Arc;

use crate::parameters::{PenaltyError, check_entries, checked_list};
use crate::thresholding::{DUAL_SLACK, indicator};
use crate::vector::norm_linf;
use crate::{BlockProperties, Penalty};

/// The box constraint `lower ≤ β ≤ upper`. It has a dual scale if all bounds are finite.
///
/// ```
/// use prox_core::{Bounds, Penalty};
///
/// let mut x = [3.0, -4.0];
/// Bounds::new(&[0.0, 0.0], &[1.0, f64::INFINITY])?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bounds {
    pub(crate) lower: Arc<[f64]>,
    pub(crate) upper: Arc<[f64]>,
}

impl Bounds {
    /// The box with two bounds per column, which may be infinite.
    pub fn new(lower: &[f64], upper: &[f64]) -> Result<Self, PenaltyError> {
        Self::checked(lower.len(), lower, upper)
    }

    pub(crate) fn checked(len: usize, lower: &[f64], upper: &[f64]) -> Result<Self, PenaltyError> {
        let lower = checked_list("lower", lower, len, |bound| bound < f64::INFINITY, "below ∞")?;
        let upper =
            checked_list("upper", upper, len, |bound| bound > f64::NEG_INFINITY, "above −∞")?;
        check_entries("upper", &upper, |j| upper[j] < lower[j], "at least its lower bound")?;
        Ok(Self { lower, upper })
    }

    fn ranges(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.lower.iter().copied().zip(self.upper.iter().copied())
    }

    fn is_finite(&self) -> bool {
        self.ranges().all(|(lower, upper)| (upper - lower).is_finite())
    }
}

impl Penalty for Bounds {
    fn value(&self, x: &[f64]) -> f64 {
        let mut entries = x.iter().zip(self.ranges());
        indicator(entries.all(|(x, (lower, upper))| (lower..=upper).contains(x)))
    }

    fn prox(&self, x: &mut [f64], _: f64) {
        x.iter_mut().zip(self.ranges()).for_each(|(x, (lower, upper))| *x = x.clamp(lower, upper));
    }

    fn prox_by_entry(&self, x: &mut [f64], _: &[f64]) -> bool {
        self.prox(x, 1.0);
        true
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.lower.len())
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        let noise = DUAL_SLACK * norm_linf(v);
        let term = |(&v, (lower, upper)): (&f64, (f64, f64))| {
            let bound = if v > 0.0 { upper } else { lower };
            if bound.is_infinite() && v.abs() <= noise { 0.0 } else { v * bound }
        };
        Some(v.iter().zip(self.ranges()).map(term).sum())
    }

    fn dual_scale(&self, _: &[f64]) -> Option<f64> {
        self.is_finite().then_some(f64::INFINITY)
    }

    fn whole_properties(&self) -> BlockProperties {
        BlockProperties::of_box(self.ranges())
    }
}
