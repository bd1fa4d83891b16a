//! Bogdan, van den Berg, Sabatti, Su and Candès 2015, *SLOPE: adaptive variable selection via
//! convex optimization*, with their stack-based prox.

use std::sync::Arc;

use crate::Penalty;
use crate::parameters::{PenaltyError, check_entries, check_size, checked_sizes};
use crate::thresholding::{indicator, scale_within};
use crate::vector::dot;

/// The sorted ℓ1 norm, `λ Σᵢ wᵢ |β|₍ᵢ₎`, where `|β|₍₁₎` is the largest magnitude.
///
/// ```
/// use prox_core::{Penalty, Slope};
///
/// let mut x = [-3.0, 3.5];
/// Slope::new(1.0, &[2.0, 1.0])?.prox(&mut x, 1.0);
/// assert_eq!(x, [-1.75, 1.75]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Slope {
    lambda: f64,
    weights: Arc<[f64]>,
}

impl Slope {
    /// The penalty with one weight per column. They must not rise, and the first must be positive.
    pub fn new(lambda: f64, weights: &[f64]) -> Result<Self, PenaltyError> {
        let weights = checked_sizes("weights", weights, weights.len())?;
        let is_wrong = |i| if i == 0 { weights[0] == 0.0 } else { weights[i] > weights[i - 1] };
        check_entries("weights", &weights, is_wrong, "in descending order from a positive one")?;
        Ok(Self { lambda: check_size("lambda", lambda)?, weights })
    }

    fn dual_norm(&self, v: &[f64]) -> f64 {
        let (mut sizes, mut weights) = (0.0, 0.0);
        let ratios = by_size(v).into_iter().zip(&self.weights[..]).map(|(j, weight)| {
            (sizes, weights) = (sizes + v[j].abs(), weights + weight);
            sizes / weights
        });
        ratios.fold(0.0, f64::max)
    }
}

fn by_size(x: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..x.len()).collect();
    order.sort_by(|&a, &b| x[b].abs().total_cmp(&x[a].abs()));
    order
}

impl Penalty for Slope {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda
            * dot(&Vec::from_iter(by_size(x).into_iter().map(|j| x[j].abs())), &self.weights)
    }

    /// Neighbours in the order of size are pooled while shrinking would swap them.
    fn prox(&self, x: &mut [f64], step: f64) {
        let (order, mut pools) = (by_size(x), Vec::<(f64, usize)>::new());
        for (&j, weight) in order.iter().zip(&self.weights[..]) {
            let (mut sum, mut count) = (x[j].abs() - step * self.lambda * weight, 1);
            while let Some(last) = pools.pop_if(|last| last.0 * count as f64 <= sum * last.1 as f64)
            {
                (sum, count) = (sum + last.0, count + last.1);
            }
            pools.push((sum, count));
        }
        let sizes = pools
            .into_iter()
            .flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count));
        order.into_iter().zip(sizes).for_each(|(j, size)| x[j] = size.max(0.0).copysign(x[j]));
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.weights.len())
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then(|| indicator(self.dual_norm(v) <= self.lambda))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0).then(|| scale_within(self.lambda, self.dual_norm(v)))
    }

    fn with_strength(&self, lambda: f64) -> Option<Box<dyn Penalty + '_>> {
        Some(Box::new(Self { lambda, ..self.clone() }))
    }
}
