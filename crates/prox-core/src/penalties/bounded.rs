use super::group_norm_l2::GroupNormL2;
use crate::parameters::PenaltyError;
use crate::separable::impl_penalty_by_blocks;
use crate::sets::Bounds;
use crate::strength::times;
use crate::thresholding::least_float_where;
use crate::vector::norm_of;
use crate::{BlockPenalty, BlockProperties, Groups};

/// A prox that shrinks by more gives zero. The square of this is still a normal number.
const LEAST_FACTOR: f64 = 1e-150;

/// The group lasso within a box: `λ Σₖ wₖ ‖β[Gₖ]‖ + δ(lower ≤ β ≤ upper)`.
///
/// On [single columns](Groups::singletons) it is the bounded lasso, which has a duality gap.
///
/// ```
/// use prox_core::{BoundedGroupNormL2, GroupNormL2, Groups, Penalty};
///
/// let mut x = [4.0, -3.0];
/// BoundedGroupNormL2::new(GroupNormL2::new(1.0, Groups::singletons(2)?)?, &[0.0; 2], &[2.0; 2])?.prox(&mut x, 1.0);
/// assert_eq!(x, [2.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct BoundedGroupNormL2 {
    penalty: GroupNormL2,
    bounds: Bounds,
}

impl BoundedGroupNormL2 {
    /// `penalty` with two bounds per column, which may be infinite. Columns in no group stay free.
    pub fn new(penalty: GroupNormL2, lower: &[f64], upper: &[f64]) -> Result<Self, PenaltyError> {
        Ok(Self { bounds: Bounds::checked(penalty.groups().n_features(), lower, upper)?, penalty })
    }

    fn ranges(&self, k: usize) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.groups().group(k).iter().map(|&j| (self.bounds.lower[j], self.bounds.upper[j]))
    }

    /// The range and the level of a single column, if a rescaled gradient can be feasible for it.
    fn single(&self, k: usize) -> Option<(f64, f64, f64)> {
        let ((lower, upper), level) = (self.ranges(k).next()?, self.penalty.level(k));
        let has_room = level > 0.0 || (upper - lower).is_finite();
        let is_single = self.groups().group(k).len() == 1;
        (is_single && has_room && level.is_finite()).then_some((lower, upper, level))
    }
}

impl BlockPenalty for BoundedGroupNormL2 {
    fn groups(&self) -> &Groups {
        self.penalty.groups()
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        let is_inside =
            x.iter().zip(self.ranges(k)).all(|(x, (lower, upper))| (lower..=upper).contains(x));
        if is_inside { self.penalty.block_value(k, x) } else { f64::INFINITY }
    }

    /// The prox is `z = clip(c·x)`, at the one `c` with `(1 − c)‖z‖ / c = step · λw`.
    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        let shrinkage = times(step, self.penalty.level(k));
        let is_large_enough = |c: f64| {
            let entries = x.iter().zip(self.ranges(k));
            let clipped = entries.map(|(x, (lower, upper))| x.clamp(lower / c, upper / c));
            (1.0 - c) * norm_of(clipped) <= shrinkage
        };
        let c = match shrinkage {
            0.0 => 1.0,
            _ if is_large_enough(LEAST_FACTOR) => 0.0,
            _ => least_float_where(LEAST_FACTOR, 1.0, is_large_enough),
        };
        for (x, (lower, upper)) in x.iter_mut().zip(self.ranges(k)) {
            *x = (c * *x).clamp(lower, upper);
        }
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        let (lower, upper, level) = self.single(k)?;
        let best = if v[0] > level {
            upper
        } else if v[0] < -level {
            lower
        } else {
            0f64.clamp(lower, upper)
        };
        Some((v[0] - level.copysign(best)) * best)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        let (lower, upper, level) = self.single(k)?;
        let is_open = (v[0] > 0.0 && upper.is_infinite()) || (v[0] < 0.0 && lower.is_infinite());
        Some(if is_open { level / v[0].abs() } else { f64::INFINITY })
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.is_constraint(k)
            && self.ranges(k).all(|(lower, upper)| lower.is_infinite() && upper.is_infinite())
    }

    fn is_constraint(&self, k: usize) -> bool {
        self.penalty.is_unpenalised(k)
    }

    fn properties(&self, k: usize) -> BlockProperties {
        BlockProperties::of_box(self.ranges(k))
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        Some(Box::new(Self { penalty: self.penalty.with_lambda(lambda), ..self.clone() }))
    }
}

impl_penalty_by_blocks!(BoundedGroupNormL2);
