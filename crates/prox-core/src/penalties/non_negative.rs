use std::ops::Range;
use std::sync::Arc;

use crate::probes::{probes, sign_changes};
use crate::separable::impl_penalty_by_blocks;
use crate::vector::{norm, norm_of};
use crate::{
    BatchPenalty, BlockPenalty, BlockProperties, Constraint, Groups, RadialSlope, at_strength,
    decline, forward, is_radial,
};

/// The most rounds of alternating proxes. They converge linearly, and usually in a few.
const MAX_ROUNDS: usize = 100_000;
/// They end when the relative change is only rounding.
const ROUND_TOL: f64 = 4.0 * f64::EPSILON;

/// A penalty with the constraint `β ≥ 0` on its groups: `g(β) + δ(β ≥ 0)`.
///
/// If `g` ignores the signs of entries, as most do, the prox is `g`'s after clipping. Any other `g`
/// must be convex. It has no duality gap, and its prox alternates the two until they agree (Bauschke
/// and Combettes 2008, *A Dykstra-like algorithm for two monotone operators*).
///
/// ```
/// use prox_core::{GroupNormL2, Groups, NonNegative, Penalty};
///
/// let mut x = [4.0, -3.0, 0.0, 0.0];
/// NonNegative::new(GroupNormL2::new(1.0, Groups::from_sizes([4])?)?).prox(&mut x, 1.0);
/// assert_eq!(x, [2.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct NonNegative<'a> {
    penalty: Arc<dyn BlockPenalty + 'a>,
    /// Only speed rests on this: what is forwarded for such a penalty is a safe bound for any other.
    ignores_signs: bool,
}

impl<'a> NonNegative<'a> {
    /// `penalty` with the constraint. Columns in no group stay free.
    pub fn new(penalty: impl BlockPenalty + 'a) -> Self {
        Self::from(Box::new(penalty) as Box<dyn BlockPenalty + 'a>)
    }

    /// The constraint alone has a cone for a dual domain, which no rescaling reaches.
    fn dual(&self, k: usize, v: &[f64]) -> Option<Vec<f64>> {
        (self.ignores_signs && !self.is_constraint(k))
            .then(|| v.iter().map(|v| v.max(0.0)).collect())
    }

    /// Where each of `groups` stands in a batch.
    fn spans(&self, groups: &[usize]) -> impl Iterator<Item = Range<usize>> {
        groups.iter().scan(0, |end, &k| {
            let start = *end;
            *end += self.groups().group(k).len();
            Some(start..*end)
        })
    }

    fn alternate(&self, k: usize, x: &mut [f64], step: f64) {
        // `x` is the prox of `g` at `target − clipped`, where `clipped` is what the constraint takes.
        let (target, size) = (x.to_vec(), norm(x));
        let mut clipped: Vec<f64> = x.iter().map(|x| x.min(0.0)).collect();
        for _ in 0..MAX_ROUNDS {
            x.iter_mut().zip(&target).zip(&clipped).for_each(|((x, t), clipped)| *x = t - clipped);
            self.penalty.block_prox(k, x, step);
            let changes = x.iter().zip(&clipped).map(|(x, clipped)| x.min(-clipped));
            let has_settled = !(norm_of(changes) > ROUND_TOL * size);
            for (x, clipped) in x.iter_mut().zip(&mut clipped) {
                (*x, *clipped) = ((*x + *clipped).max(0.0), (*x + *clipped).min(0.0));
            }
            if has_settled {
                break;
            }
        }
    }
}

/// Whether block `k` is zero at zero, and keeps its value when entries change sign.
fn ignores_signs(penalty: &dyn BlockPenalty, k: usize) -> bool {
    let (len, value) = (penalty.groups().group(k).len(), |x: &[f64]| penalty.block_value(k, x));
    let is_even_at = |mut x: Vec<f64>| {
        let before = value(&x);
        sign_changes().iter().all(|change| {
            change(&mut x);
            value(&x) == before
        })
    };
    let declared = penalty.properties(k).ignores_signs;
    is_radial(penalty, k)
        || (value(&vec![0.0; len]) == 0.0
            && declared.unwrap_or_else(|| probes(len).all(is_even_at)))
}

impl<'a> From<Box<dyn BlockPenalty + 'a>> for NonNegative<'a> {
    fn from(penalty: Box<dyn BlockPenalty + 'a>) -> Self {
        let unit = at_strength(penalty.as_ref(), 1.0);
        let ignores_signs = (0..unit.groups().len()).all(|k| ignores_signs(unit.as_ref(), k));
        drop(unit);
        Self { penalty: penalty.into(), ignores_signs }
    }
}

#[deny(clippy::missing_trait_methods)]
impl BlockPenalty for NonNegative<'_> {
    forward! { self => self.penalty;
        fn groups(&Self) -> &Groups;
        fn is_constraint(&Self, k: usize) -> bool;
        fn concavity(&Self) -> f64;
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        if x.iter().all(|&x| x >= 0.0) { self.penalty.block_value(k, x) } else { f64::INFINITY }
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        if !is_radial(self.penalty.as_ref(), k) {
            return self.alternate(k, x, step);
        }
        x.iter_mut().for_each(|x| *x = x.max(0.0));
        self.penalty.block_prox(k, x, step);
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.penalty.block_conjugate(k, &self.dual(k, v)?)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.penalty.block_dual_scale(k, &self.dual(k, v)?)
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        if x.iter().any(|&x| x < 0.0) {
            return Some(f64::INFINITY);
        } else if !self.ignores_signs {
            return None;
        }
        let left = gradient.iter().zip(x).map(|(&g, &x)| if x == 0.0 { g.min(0.0) } else { g });
        self.penalty.block_subdifferential_distance(k, &left.collect::<Vec<_>>(), x)
    }

    // The constraint is neither radial nor zero.
    decline! {
        fn radial_slope(&Self, usize, f64) -> Option<RadialSlope>;
        fn is_unpenalised(&Self, usize) -> bool;
    }

    fn support_slope(&self, k: usize, x: &[f64], linear: &mut [f64]) -> Option<RadialSlope> {
        linear.fill(0.0);
        self.penalty.radial_slope(k, norm(x)).or_else(|| self.penalty.support_slope(k, x, linear))
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let penalty = at_strength(self.penalty.as_ref(), lambda).into();
        Some(Box::new(NonNegative { penalty, ignores_signs: self.ignores_signs }))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        let clipped: Vec<f64> = gradient.iter().map(|g| g.min(0.0)).collect();
        self.penalty.block_lambda_max(k, &clipped).filter(|_| self.ignores_signs)
    }

    fn properties(&self, k: usize) -> BlockProperties {
        let own = self.penalty.properties(k);
        let is_free = own.constraint == Constraint::None;
        let constraint = if is_free { Constraint::Signs } else { own.constraint };
        BlockProperties { constraint, ignores_signs: None, ..own }
    }

    fn batches(&self) -> Option<&dyn BatchPenalty> {
        self.penalty.batches().and(Some(self))
    }
}

impl BatchPenalty for NonNegative<'_> {
    fn batch_values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) {
        self.penalty.batches().expect("only then is it offered").batch_values(groups, x, out);
        for (span, value) in self.spans(groups).zip(out) {
            if !x[span].iter().all(|&x| x >= 0.0) {
                *value = f64::INFINITY;
            }
        }
    }

    /// The first round of alternating is taken together. It settles every block that ignores signs.
    fn batch_prox(&self, groups: &[usize], x: &mut [f64], steps: &[f64]) {
        let targets = x.to_vec();
        x.iter_mut().for_each(|x| *x = x.max(0.0));
        self.penalty.batches().expect("only then is it offered").batch_prox(groups, x, steps);
        for (i, span) in self.spans(groups).enumerate() {
            let (block, target) = (&mut x[span.clone()], &targets[span]);
            if !block.iter().zip(target).all(|(&x, &target)| x == 0.0 || x > 0.0 && target >= 0.0) {
                block.copy_from_slice(target);
                self.alternate(groups[i], block, steps[i]);
            }
        }
    }
}

impl_penalty_by_blocks!(NonNegative<'_>);
