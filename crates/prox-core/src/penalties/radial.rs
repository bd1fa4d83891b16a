use super::thresholds::Thresholds;
use crate::vector::{norm, norm_of};
use crate::{BlockPenalty, Groups, RadialSlope};

/// A function `φ(t)` of a group's norm, for a finite `level = λwₖ > 0`.
pub(super) trait Profile: Copy + Send + Sync + 'static {
    fn value(self, level: f64, t: f64) -> f64;

    fn slope(self, level: f64, t: f64) -> RadialSlope;

    /// The global minimiser of `φ(z) + (z − t)² / (2·step)`.
    fn prox(self, level: f64, t: f64, step: f64) -> f64;

    /// `φ*(s)`, and where it stops being finite.
    fn conjugate(self, _level: f64, _s: f64) -> Option<(f64, f64)> {
        None
    }

    fn concavity(self) -> f64 {
        0.0
    }
}

/// `Σₖ φ(‖β[Gₖ]‖)`, which also sees to levels of 0 and `∞`.
#[derive(Clone, Debug)]
pub(super) struct Radial<P> {
    pub groups: Groups,
    pub levels: Thresholds,
    pub profile: P,
}

impl<P: Profile> Radial<P> {
    fn level(&self, k: usize) -> Option<f64> {
        Some(self.levels.of(k)).filter(|&level| level > 0.0 && level.is_finite())
    }

    fn slope(&self, k: usize, t: f64) -> RadialSlope {
        self.level(k).map_or(self.levels.slope(k), |level| self.profile.slope(level, t))
    }

    fn conjugate(&self, k: usize, s: f64) -> Option<(f64, f64)> {
        let degenerate = (self.levels.conjugate(k, s), self.levels.of(k));
        self.level(k).map_or(Some(degenerate), |level| self.profile.conjugate(level, s))
    }
}

impl<P: Profile> BlockPenalty for Radial<P> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        let t = norm(x);
        self.level(k).map_or(self.levels.value(k, t), |level| self.profile.value(level, t))
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        let t = norm(x);
        let shrunk = match self.level(k) {
            Some(level) if step > 0.0 => self.profile.prox(level, t, step),
            _ => t - self.levels.shrinkage(k, step),
        };
        x.iter_mut().for_each(|x| *x = if shrunk > 0.0 { *x * (shrunk / t) } else { 0.0 });
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        Some(self.conjugate(k, norm(v))?.0)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        let (s, reach) = (norm(v), self.conjugate(k, 0.0)?.1);
        Some(if s == 0.0 { f64::INFINITY } else { reach / s })
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        let t = norm(x);
        Some(match self.slope(k, t).first {
            slope if t == 0.0 && norm(gradient) <= slope => 0.0,
            slope if t == 0.0 => norm(gradient) - slope,
            f64::INFINITY => f64::INFINITY,
            slope => norm_of(gradient.iter().zip(x).map(|(g, x)| g + slope * (x / t))),
        })
    }

    fn radial_slope(&self, k: usize, norm: f64) -> Option<RadialSlope> {
        Some(self.slope(k, norm))
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.levels.of(k) == 0.0
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        Some(Box::new(Self { levels: self.levels.with_lambda(lambda), ..self.clone() }))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        let (at_weight, share) =
            (self.levels.lambda_max(k, norm(gradient)), self.profile.slope(1.0, 0.0).first);
        Some(if at_weight == 0.0 { 0.0 } else { at_weight / share })
    }

    fn concavity(&self) -> f64 {
        self.profile.concavity()
    }
}

/// Of a few candidates for a prox that is not convex, the best; and of equal ones the first.
pub(super) fn best_of<const N: usize>(
    profile: impl Profile,
    level: f64,
    t: f64,
    step: f64,
    candidates: [f64; N],
) -> f64 {
    let cost = |z: &f64| profile.value(level, *z) + (z - t).powi(2) / (2.0 * step);
    candidates.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(t)
}

/// A public penalty on groups and its form on single columns, from a [`Profile`] of one parameter.
macro_rules! radial_penalties {
    (
        $(#[$group_doc:meta])* $group:ident,
        $(#[$single_doc:meta])* $single:ident,
        $profile:ident, $parameter:ident
    ) => {
        $(#[$group_doc])*
        #[derive(Clone, Debug)]
        pub struct $group(super::radial::Radial<$profile>);

        $(#[$single_doc])*
        #[derive(Clone, Debug)]
        pub struct $single(super::radial::Radial<$profile>);

        impl $group {
            /// The penalty at the finite strength `lambda ≥ 0`, with `wₖ = √|Gₖ|`.
            pub fn new(
                lambda: f64,
                $parameter: f64,
                groups: $crate::Groups,
            ) -> Result<Self, $crate::PenaltyError> {
                let levels = super::thresholds::Thresholds::by_size(lambda, &groups)?;
                let profile = $profile::new($parameter)?;
                Ok(Self(super::radial::Radial { groups, levels, profile }))
            }
        }

        impl $single {
            /// The penalty on `n_features` columns at the finite strength `lambda ≥ 0`, with `wⱼ = 1`.
            pub fn new(
                lambda: f64,
                $parameter: f64,
                n_features: usize,
            ) -> Result<Self, $crate::PenaltyError> {
                let groups = $crate::Groups::singletons(n_features)?;
                Ok(Self($group::new(lambda, $parameter, groups)?.0))
            }
        }

        super::radial::radial_penalties!(@methods $group);
        super::radial::radial_penalties!(@methods $single);
    };
    (@methods $name:ident) => {
        impl $name {
            /// Replaces the weights: one per group, each in `[0, ∞]`.
            pub fn with_weights(
                mut self,
                weights: impl AsRef<[f64]>,
            ) -> Result<Self, $crate::PenaltyError> {
                self.0.levels = self.0.levels.with_weights(weights.as_ref())?;
                Ok(self)
            }
        }

        impl $crate::BlockPenalty for $name {
            fn groups(&self) -> &$crate::Groups {
                &self.0.groups
            }
            fn block_value(&self, k: usize, x: &[f64]) -> f64 {
                self.0.block_value(k, x)
            }
            fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
                self.0.block_prox(k, x, step)
            }
            fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
                self.0.block_conjugate(k, v)
            }
            fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
                self.0.block_dual_scale(k, v)
            }
            fn block_subdifferential_distance(&self, k: usize, g: &[f64], x: &[f64]) -> Option<f64> {
                self.0.block_subdifferential_distance(k, g, x)
            }
            fn radial_slope(&self, k: usize, norm: f64) -> Option<$crate::RadialSlope> {
                self.0.radial_slope(k, norm)
            }
            fn is_unpenalised(&self, k: usize) -> bool {
                self.0.is_unpenalised(k)
            }
            fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn $crate::BlockPenalty + '_>> {
                self.0.blocks_with_strength(lambda)
            }
            fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
                self.0.block_lambda_max(k, gradient)
            }
            fn concavity(&self) -> f64 {
                self.0.concavity()
            }
        }

        $crate::separable::impl_penalty_by_blocks!($name);
    };
}
pub(super) use radial_penalties;
