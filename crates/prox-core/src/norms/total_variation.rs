//! The prox is that of Johnson 2013, *A dynamic programming algorithm for the fused lasso and
//! L0-segmentation*.

use std::collections::VecDeque;

use crate::parameters::{PenaltyError, check_size};
use crate::thresholding::{DUAL_SLACK, indicator};
use crate::{BlockProperties, Penalty};

/// One-dimensional total variation, `λ Σⱼ |βⱼ₊₁ − βⱼ|`. Its prox is direct and takes linear time.
///
/// ```
/// use prox_core::{Penalty, TotalVariation};
///
/// let mut x = [0.0, 0.0, 4.0, 4.0];
/// TotalVariation::new(1.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.5, 0.5, 3.5, 3.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TotalVariation {
    pub(super) lambda: f64,
}

impl TotalVariation {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64) -> Result<Self, PenaltyError> {
        Ok(Self { lambda: check_size("lambda", lambda)? })
    }
}

/// The line `slope · z + level`, or where a piecewise linear function changes by it.
#[derive(Clone, Copy)]
struct Knot {
    at: f64,
    slope: f64,
    level: f64,
}

impl Penalty for TotalVariation {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * x.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f64>()
    }

    /// Dynamic programming. The derivative of the least cost of a prefix, as a function of its last
    /// entry, is piecewise linear. Clipping it to `±λ` passes it on, and each knot leaves once.
    fn prox(&self, x: &mut [f64], step: f64) {
        let Some(last) = x.len().checked_sub(1).filter(|&last| last > 0) else { return };
        // Beyond this the result is flat, and a larger limit would only cost digits.
        let limit = (step * self.lambda).min(2.0 * x.iter().map(|x| x.abs()).sum::<f64>());
        if limit == 0.0 {
            return;
        }
        let (mut knots, mut ranges) = (VecDeque::<Knot>::new(), Vec::with_capacity(last));
        for (i, &y) in x.iter().enumerate() {
            let (outside, target) =
                (if i == 0 { 0.0 } else { limit }, if i == last { 0.0 } else { -limit });
            let (mut slope, mut level) = (1.0, -y - outside);
            while let Some(knot) = knots.front().filter(|knot| slope * knot.at + level < target) {
                (slope, level) = (slope + knot.slope, level + knot.level);
                knots.pop_front();
            }
            let low = Knot { at: (target - level) / slope, slope, level: level + limit };
            (slope, level) = (1.0, -y + outside);
            while let Some(knot) = knots.back().filter(|knot| slope * knot.at + level > limit) {
                (slope, level) = (slope - knot.slope, level - knot.level);
                knots.pop_back();
            }
            let high = Knot { at: (limit - level) / slope, slope: -slope, level: limit - level };
            knots.push_front(low);
            knots.push_back(high);
            ranges.push((low.at, high.at));
        }
        x[last] = ranges[last].0;
        (0..last).rev().for_each(|i| x[i] = x[i + 1].max(ranges[i].0).min(ranges[i].1));
    }

    /// Its domain is flat, so there is no dual scale.
    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        let (mut sum, slack) = (0.0, DUAL_SLACK * self.lambda);
        let is_within = v.iter().all(|v| {
            sum += v;
            sum.abs() <= self.lambda + slack
        });
        (self.lambda > 0.0).then(|| indicator(is_within && sum.abs() <= slack))
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties::UNCONSTRAINED);
}
