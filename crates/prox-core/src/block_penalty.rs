use crate::vector::norm_of;
use crate::{BlockProperties, Groups};

/// A penalty that is a sum over groups, `g(β) = Σₖ gₖ(β[Gₖ])`.
///
/// The groups, a block's value and a block's prox are enough for block coordinate descent,
/// working sets and paths, and through [`Separable`](crate::Separable) for FISTA. The provided
/// methods are optional knowledge:
///
/// | Method | It buys | Otherwise |
/// |---|---|---|
/// | `block_conjugate` and `block_dual_scale` | a duality gap | the KKT test |
/// | `block_subdifferential_distance` | the exact KKT violation | the prox-gradient residual |
/// | `radial_slope` | exact block steps, Newton steps | proximal gradient steps |
/// | `support_slope` | Newton steps without `radial_slope` | sweeps alone |
/// | `is_unpenalised` | one exact solve for all such groups | steps like any other group's |
/// | `is_constraint` | a `λ_max` despite groups that are only constrained | the caller's grid |
/// | `concavity` | right steps and reports if it is not convex | it must be convex |
/// | `blocks_with_strength` | paths on which the shape changes | multiples of the penalty |
/// | `block_lambda_max` | a grid at once | bisection on the prox |
/// | `properties` | in a model: bounds in the caller's units, and a default grid for a ridge | neither |
/// | `batches` | few calls, where each is costly | a call for each block |
///
/// A block is a slice with the entries of group `k`, in the order of [`Groups::group`]. Methods
/// may panic on any other length, or if there is no group `k`.
///
/// ```
/// use prox_core::{BlockPenalty, Groups, vector::dot};
///
/// /// ½‖β[Gₖ]‖² on every group.
/// struct Ridge(Groups);
///
/// impl BlockPenalty for Ridge {
///     fn groups(&self) -> &Groups {
///         &self.0
///     }
///     fn block_value(&self, _k: usize, x: &[f64]) -> f64 {
///         dot(x, x) / 2.0
///     }
///     fn block_prox(&self, _k: usize, x: &mut [f64], step: f64) {
///         x.iter_mut().for_each(|x| *x /= 1.0 + step);
///     }
/// }
///
/// let ridge = Ridge(Groups::from_sizes([2])?);
/// assert_eq!(prox_core::block_kkt_violation(&ridge, 0, &[-1.0, 2.0], &[1.0, -2.0]), 0.0);
/// # Ok::<(), prox_core::GroupsError>(())
/// ```
pub trait BlockPenalty: Send + Sync {
    /// The groups. Columns in none of them are unpenalised.
    fn groups(&self) -> &Groups;

    /// `gₖ(x)`, which is `∞` where `x` breaks a constraint.
    fn block_value(&self, k: usize, x: &[f64]) -> f64;

    /// Replaces `x` with `argmin_z gₖ(z) + ‖z − x‖² / (2·step)`, for `step ≥ 0`.
    fn block_prox(&self, k: usize, x: &mut [f64], step: f64);

    /// The convex conjugate `gₖ*(v) = sup_x ⟨v, x⟩ − gₖ(x)`, which may be `∞`.
    fn block_conjugate(&self, _k: usize, _v: &[f64]) -> Option<f64> {
        None
    }

    /// The largest `s ≥ 0` with `gₖ*(s·v) < ∞`, which may be `∞`.
    fn block_dual_scale(&self, _k: usize, _v: &[f64]) -> Option<f64> {
        None
    }

    /// The Euclidean distance from `−gradient` to the subdifferential `∂gₖ(x)`.
    fn block_subdifferential_distance(
        &self,
        _k: usize,
        _gradient: &[f64],
        _x: &[f64],
    ) -> Option<f64> {
        None
    }

    /// If `gₖ(x) = φ(‖x‖₂)`, the derivatives of `φ` at `norm`, from the right at 0.
    fn radial_slope(&self, _k: usize, _norm: f64) -> Option<RadialSlope> {
        None
    }

    /// If, as long as no entry of a non-zero `x` changes its sign or leaves zero, `gₖ` is `φ(‖x‖₂) + ⟨c, x⟩`:
    /// writes `c` to `linear`, and returns the derivatives of `φ`.
    fn support_slope(&self, _k: usize, _x: &[f64], _linear: &mut [f64]) -> Option<RadialSlope> {
        None
    }

    /// Whether `gₖ` is zero everywhere.
    fn is_unpenalised(&self, _k: usize) -> bool {
        false
    }

    /// Whether `gₖ` is only 0 or `∞`, so that no strength changes it.
    fn is_constraint(&self, k: usize) -> bool {
        self.is_unpenalised(k)
    }

    /// The least `c ≥ 0` that makes `g(β) + c‖β‖²/2` convex. If it is positive, `block_prox` must be a
    /// global minimiser, a radial `φ` must be concave, and solvers report a stationary point.
    fn concavity(&self) -> f64 {
        0.0
    }

    /// This penalty at strength `lambda`, on the same groups.
    fn blocks_with_strength(&self, _lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        None
    }

    /// The smallest strength at which a zero block with this gradient is optimal.
    fn block_lambda_max(&self, _k: usize, _gradient: &[f64]) -> Option<f64> {
        None
    }

    /// What it declares about block `k`.
    fn properties(&self, _k: usize) -> BlockProperties {
        BlockProperties::default()
    }

    /// Itself, if it is much faster on many blocks at once.
    fn batches(&self) -> Option<&dyn BatchPenalty> {
        None
    }
}

/// A penalty for which a call is so costly, as one into another language is, that the block solver should ask
/// about many blocks at once. The solver then also moves them at once, which takes more steps.
///
/// A penalty offers it by returning `Some(self)` from [`BlockPenalty::batches`]. The blocks of `groups` stand one
/// after another in `x`.
pub trait BatchPenalty: BlockPenalty {
    /// Writes the value of each block.
    fn batch_values(&self, groups: &[usize], mut x: &[f64], out: &mut [f64]) {
        for (&k, out) in groups.iter().zip(out) {
            let block = x.split_off(..self.groups().group(k).len());
            *out = self.block_value(k, block.expect("a block for each group"));
        }
    }

    /// Replaces each block with its prox, at a step of its own.
    fn batch_prox(&self, groups: &[usize], x: &mut [f64], steps: &[f64]);
}

/// Whether block `k` is a function of its Euclidean norm alone. A penalty says so by having a
/// [`radial_slope`](BlockPenalty::radial_slope).
#[inline]
pub fn is_radial(penalty: &dyn BlockPenalty, k: usize) -> bool {
    penalty.radial_slope(k, 0.0).is_some()
}

/// How far block `k` is from optimal, given its part of the loss's gradient.
///
/// This is the [distance to the subdifferential](BlockPenalty::block_subdifferential_distance)
/// where the penalty knows it, and otherwise `‖x − prox(x − gradient, 1)‖`.
pub fn block_kkt_violation(
    penalty: &dyn BlockPenalty,
    k: usize,
    gradient: &[f64],
    x: &[f64],
) -> f64 {
    let exact = penalty.block_subdifferential_distance(k, gradient, x);
    exact.unwrap_or_else(|| prox_residual(gradient, x, |z| penalty.block_prox(k, z, 1.0)))
}

/// The derivatives `φ′(t)` and `φ″(t)` of a block penalty `φ(‖x‖₂)` at `t = ‖x‖₂`.
///
/// ```
/// use prox_core::{BlockPenalty, GroupNormL2, Groups, RadialSlope};
///
/// let penalty = GroupNormL2::new(3.0, Groups::from_sizes([4])?)?; // φ(t) = 3·√4·t
/// assert_eq!(penalty.radial_slope(0, 1.0), Some(RadialSlope { first: 6.0, second: 0.0 }));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RadialSlope {
    /// `φ′(t) ≥ 0`.
    pub first: f64,
    /// `φ″(t)`.
    pub second: f64,
}

pub(crate) fn prox_residual(gradient: &[f64], x: &[f64], prox: impl Fn(&mut [f64])) -> f64 {
    assert_eq!(gradient.len(), x.len(), "the gradient and the point differ in length");
    let mut moved: Vec<f64> = x.iter().zip(gradient).map(|(x, g)| x - g).collect();
    prox(&mut moved);
    norm_of(x.iter().zip(&moved).map(|(x, z)| x - z))
}
