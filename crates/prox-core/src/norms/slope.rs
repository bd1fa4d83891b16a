//! Bogdan, van den Berg, Sabatti, Su and Candès 2015, *SLOPE: adaptive variable selection via
//! convex optimization*, with their stack-based prox.

use std::sync::Arc;

use crate::parameters::{PenaltyError, check_entries, check_size, checked_sizes};
use crate::thresholding::{descending, indicator, pooled, scale_within};
use crate::vector::norm_linf;
use crate::{BlockProperties, Penalty};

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
#[derive(Clone, Debug, PartialEq)]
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

    /// The strength `λ`.
    pub fn lambda(&self) -> f64 {
        self.lambda
    }

    /// The weights `wᵢ`.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The least strength at which `v` is a subgradient at zero.
    pub fn dual_norm(&self, v: &[f64]) -> f64 {
        // An entry can only raise the ratio if it is above that times its weight.
        let least = self.weights.first().map_or(0.0, |first| norm_linf(v) / first);
        let sizes = self.candidates(v, least * (1.0 - 4.0 * f64::EPSILON));
        let (mut sum, mut weights) = (0.0, 0.0);
        let ratios = sizes.into_iter().zip(&self.weights[..]).map(|((size, _), weight)| {
            (sum, weights) = (sum + size, weights + weight);
            sum / weights
        });
        ratios.fold(0.0, f64::max)
    }

    pub(crate) fn at(&self, lambda: f64) -> Self {
        Self { lambda, ..self.clone() }
    }

    /// The largest magnitudes with their places, descending. All others are under `level` times their own
    /// weights, and are never sorted.
    fn candidates(&self, x: &[f64], level: f64) -> Vec<(f64, usize)> {
        // Of so many entries, none has a smaller weight than the last.
        let least = |count: usize| self.weights[..count].last().map_or(0.0, |last| level * last);
        let (mut count, floor) = (x.len(), least(x.len()));
        let sizes = x.iter().map(|x| x.abs()).zip(0..);
        let mut found = Vec::from_iter(sizes.filter(|&(size, _)| !(size < floor) && size != 0.0));
        // Another round pays while the last has dropped more than an eighth.
        while found.len() < count - count / 8 {
            count = found.len();
            let floor = least(count);
            found.retain(|&(size, _)| !(size < floor));
        }
        found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        found
    }
}

impl Penalty for Slope {
    fn value(&self, x: &[f64]) -> f64 {
        let sizes = descending(x.iter().filter(|x| **x != 0.0).map(|x| x.abs()));
        let terms = sizes.iter().zip(&*self.weights).map(|((size, _), weight)| size * weight);
        self.lambda * terms.sum::<f64>()
    }

    /// Neighbours in the order of size are pooled while shrinking would swap them.
    fn prox(&self, x: &mut [f64], step: f64) {
        let amount = step * self.lambda;
        let order = self.candidates(x, amount);
        let shrunk = order.iter().zip(&*self.weights).map(|((size, _), w)| size - amount * w);
        let mut sizes = pooled(shrunk);
        for (&(_, j), size) in order.iter().zip(&mut sizes) {
            *size = if *size <= 0.0 { 0.0 } else { size.copysign(x[j]) };
        }
        x.fill(0.0);
        order.iter().zip(sizes).for_each(|(&(_, j), entry)| x[j] = entry);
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

    crate::penalty::proportional_to_lambda!(self => BlockProperties::SYMMETRIC);
}
