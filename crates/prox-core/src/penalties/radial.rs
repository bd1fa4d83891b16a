//! Penalties that are a function of each group's norm. Each is a [`Profile`] under an alias of [`Radial`].

use std::sync::Arc;

use crate::parameters::{PenaltyError, check_size, checked_list};
use crate::separable::impl_penalty_by_blocks;
use crate::strength::times;
use crate::thresholding::{indicator, scale_within, soft};
use crate::vector::{norm, norm_of};
use crate::{BlockPenalty, BlockProperties, Groups, RadialSlope};

/// A function `φ(t)` of a group's norm, for a finite `level = λwₖ > 0`.
pub trait Profile: Copy + Send + Sync + 'static {
    fn value(self, level: f64, t: f64) -> f64;

    fn slope(self, level: f64, t: f64) -> RadialSlope;

    /// The global minimiser of `φ(z) + (z − t)² / (2·step)`, for `step > 0`.
    fn prox(self, level: f64, t: f64, step: f64) -> f64;

    /// `φ*(s)`, and where it stops being finite.
    fn conjugate(self, _level: f64, _s: f64) -> Option<(f64, f64)> {
        None
    }

    fn concavity(self) -> f64 {
        0.0
    }
}

/// A profile that has one parameter.
pub trait Shaped: Profile {
    fn new(shape: f64) -> Result<Self, PenaltyError>;
}

/// `φ(t) = level · t`. It also takes levels of 0 and `∞`, where it stands in for every other profile.
#[derive(Clone, Copy, Debug)]
pub struct Linear;

impl Profile for Linear {
    #[inline]
    fn value(self, level: f64, t: f64) -> f64 {
        if t == 0.0 { 0.0 } else { level * t }
    }

    fn slope(self, level: f64, _: f64) -> RadialSlope {
        RadialSlope { first: level, second: 0.0 }
    }

    #[inline]
    fn prox(self, level: f64, t: f64, step: f64) -> f64 {
        soft(t, times(step, level))
    }

    fn conjugate(self, level: f64, s: f64) -> Option<(f64, f64)> {
        Some((indicator(s <= level), level))
    }
}

/// `Σₖ φ(‖β[Gₖ]‖; λwₖ)`, on groups or on `SINGLE` columns. It is made through an alias such as
/// [`GroupNormL2`](crate::GroupNormL2) or [`Mcp`](crate::Mcp), which names `φ`.
///
/// A weight of 0 leaves a group unpenalised. A weight of `∞` holds it at zero, whatever `λ` is.
#[derive(Clone, Debug)]
pub struct Radial<P, const SINGLE: bool = false> {
    groups: Groups,
    lambda: f64,
    weights: Arc<[f64]>,
    profile: P,
}

impl<P: Shaped> Radial<P> {
    /// The penalty at the finite strength `lambda ≥ 0`, with `wₖ = √|Gₖ|`. `shape` is its `γ` or `l1_ratio`.
    pub fn new(lambda: f64, shape: f64, groups: Groups) -> Result<Self, PenaltyError> {
        Ok(Self::of(check_size("lambda", lambda)?, P::new(shape)?, groups))
    }
}

impl<P: Shaped> Radial<P, true> {
    /// The penalty on `n_features` columns at the finite strength `lambda ≥ 0`, with `wⱼ = 1`. `shape`
    /// is its `γ` or `l1_ratio`.
    pub fn new(lambda: f64, shape: f64, n_features: usize) -> Result<Self, PenaltyError> {
        let groups = Groups::singletons(n_features)?;
        Ok(Self::of(check_size("lambda", lambda)?, P::new(shape)?, groups))
    }
}

impl<P: Profile, const SINGLE: bool> Radial<P, SINGLE> {
    pub(super) fn of(lambda: f64, profile: P, groups: Groups) -> Self {
        let weights = groups.iter().map(|columns| (columns.len() as f64).sqrt()).collect();
        Self { groups, lambda, weights, profile }
    }

    /// Replaces the weights: one per group, in the groups' order, each in `[0, ∞]`.
    pub fn with_weights(self, weights: impl AsRef<[f64]>) -> Result<Self, PenaltyError> {
        let (weights, len) = (weights.as_ref(), self.groups.len());
        let weights = checked_list("weights", weights, len, |w| w >= 0.0, "at least 0")?;
        Ok(Self { weights, ..self })
    }

    /// The strength `λ`.
    pub fn lambda(&self) -> f64 {
        self.lambda
    }

    /// The weights `wₖ`.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub(super) fn with_lambda(&self, lambda: f64) -> Self {
        Self { lambda, ..self.clone() }
    }

    /// `λwₖ`.
    pub(super) fn level(&self, k: usize) -> f64 {
        times(self.lambda, self.weights[k])
    }

    fn slope(&self, k: usize, t: f64) -> RadialSlope {
        let level = self.level(k);
        if is_regular(level) { self.profile.slope(level, t) } else { Linear.slope(level, t) }
    }

    fn dual(&self, k: usize, s: f64) -> Option<(f64, f64)> {
        let level = self.level(k);
        if is_regular(level) {
            self.profile.conjugate(level, s)
        } else {
            Linear.conjugate(level, s)
        }
    }
}

/// The norm, without a square root for a single column.
#[inline(always)]
fn size(x: &[f64]) -> f64 {
    if let [x] = x { x.abs() } else { norm(x) }
}

#[inline]
fn is_regular(level: f64) -> bool {
    level > 0.0 && level.is_finite()
}

impl<P: Profile, const SINGLE: bool> BlockPenalty for Radial<P, SINGLE> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        let (level, t) = (self.level(k), size(x));
        if is_regular(level) { self.profile.value(level, t) } else { Linear.value(level, t) }
    }

    #[inline]
    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        let (level, t) = (self.level(k), size(x));
        let shrunk = if is_regular(level) && step > 0.0 {
            self.profile.prox(level, t, step)
        } else {
            Linear.prox(level, t, step)
        };
        if SINGLE {
            // Adding zero drops the sign of a zero.
            x[0] = shrunk.copysign(x[0]) + 0.0;
        } else if shrunk == 0.0 {
            x.fill(0.0);
        } else {
            x.iter_mut().for_each(|x| *x *= shrunk / t);
        }
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        Some(self.dual(k, size(v))?.0)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        Some(scale_within(self.dual(k, 0.0)?.1, size(v)))
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        assert_eq!(gradient.len(), x.len(), "the gradient and the block differ in length");
        let t = size(x);
        Some(match self.slope(k, t).first {
            slope if t == 0.0 => soft(size(gradient), slope),
            f64::INFINITY => f64::INFINITY,
            slope => norm_of(gradient.iter().zip(x).map(|(g, x)| g + slope * (x / t))),
        })
    }

    fn radial_slope(&self, k: usize, norm: f64) -> Option<RadialSlope> {
        Some(self.slope(k, norm))
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.level(k) == 0.0
    }

    fn properties(&self, k: usize) -> BlockProperties {
        // A profile's curvature at zero is positive only if it has a ridge.
        BlockProperties { ridge: self.slope(k, 0.0).second.max(0.0), ..BlockProperties::SYMMETRIC }
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        Some(Box::new(self.with_lambda(lambda)))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        // 0 / 0 must count as 0.
        let over = |a: f64, b: f64| if a == 0.0 { 0.0 } else { a / b };
        Some(over(over(size(gradient), self.weights[k]), self.profile.slope(1.0, 0.0).first))
    }

    fn concavity(&self) -> f64 {
        self.profile.concavity()
    }
}

impl_penalty_by_blocks!(Radial<P, SINGLE>, P: Profile, const SINGLE: bool);

/// Of two candidates for a prox that is not convex, the better; and of equal ones the first.
pub(super) fn best_of(profile: impl Profile, level: f64, t: f64, step: f64, z: [f64; 2]) -> f64 {
    let cost = |z: &f64| profile.value(level, *z) + (z - t).powi(2) / (2.0 * step);
    std::cmp::min_by(z[0], z[1], |a, b| cost(a).total_cmp(&cost(b)))
}
