use crate::{BatchPenalty, BlockPenalty, BlockProperties, Groups, RadialSlope};

/// `penalty` at the finite strength `lambda ≥ 0`, as a path sees it.
///
/// That is the penalty's [own form](BlockPenalty::blocks_with_strength) if it has one, and
/// otherwise `lambda · g`. A constraint stays in force at every strength, 0 included.
///
/// ```
/// use prox_core::{NormL1, at_strength};
///
/// let penalty = NormL1::new(30.0, 1)?;
/// assert_eq!(at_strength(&penalty, 2.0).block_value(0, &[-4.0]), 8.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub fn at_strength(penalty: &dyn BlockPenalty, lambda: f64) -> Box<dyn BlockPenalty + '_> {
    let own = penalty.blocks_with_strength(lambda);
    own.unwrap_or_else(|| multiple(penalty, lambda))
}

/// `factor · g`, for a finite `factor ≥ 0`, whatever form the penalty has at other strengths.
pub fn multiple(penalty: &dyn BlockPenalty, factor: f64) -> Box<dyn BlockPenalty + '_> {
    Box::new(Multiple { penalty, factor })
}

struct Multiple<'a> {
    penalty: &'a dyn BlockPenalty,
    factor: f64,
}

/// `factor · value`, where `0 · ∞ = ∞`: a constraint holds at every strength.
#[inline]
pub(crate) fn times(factor: f64, value: f64) -> f64 {
    if value == f64::INFINITY { value } else { factor * value }
}

impl Multiple<'_> {
    /// A zero multiple has no dual to offer: its domain is not known.
    fn divided(&self, v: &[f64]) -> Option<Vec<f64>> {
        (self.factor > 0.0).then(|| v.iter().map(|v| v / self.factor).collect())
    }
}

#[deny(clippy::missing_trait_methods)]
impl BlockPenalty for Multiple<'_> {
    crate::forward! { self => self.penalty;
        fn groups(&Self) -> &Groups;
        fn is_unpenalised(&Self, k: usize) -> bool;
        fn is_constraint(&Self, k: usize) -> bool;
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        times(self.factor, self.penalty.block_value(k, x))
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        self.penalty.block_prox(k, x, step * self.factor);
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        Some(self.factor * self.penalty.block_conjugate(k, &self.divided(v)?)?)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.penalty.block_dual_scale(k, &self.divided(v)?)
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        let distance = self.penalty.block_subdifferential_distance(k, &self.divided(gradient)?, x);
        Some(self.factor * distance?)
    }

    fn radial_slope(&self, k: usize, norm: f64) -> Option<RadialSlope> {
        let RadialSlope { first, second } = self.penalty.radial_slope(k, norm)?;
        Some(RadialSlope { first: times(self.factor, first), second: self.factor * second })
    }

    fn support_slope(&self, k: usize, x: &[f64], linear: &mut [f64]) -> Option<RadialSlope> {
        let RadialSlope { first, second } = self.penalty.support_slope(k, x, linear)?;
        linear.iter_mut().for_each(|c| *c *= self.factor);
        Some(RadialSlope { first: times(self.factor, first), second: self.factor * second })
    }

    fn concavity(&self) -> f64 {
        times(self.factor, self.penalty.concavity())
    }

    // The penalty's own answers refer to its own strengths, which need not be multiples.
    crate::decline! {
        fn blocks_with_strength(&Self, f64) -> Option<Box<dyn BlockPenalty + '_>>;
        fn block_lambda_max(&Self, usize, &[f64]) -> Option<f64>;
    }

    fn properties(&self, k: usize) -> BlockProperties {
        let own = self.penalty.properties(k);
        BlockProperties { ridge: self.factor * own.ridge, ..own }
    }

    fn batches(&self) -> Option<&dyn BatchPenalty> {
        self.penalty.batches().and(Some(self))
    }
}

impl BatchPenalty for Multiple<'_> {
    fn batch_values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) {
        self.penalty.batches().expect("only then is it offered").batch_values(groups, x, out);
        out.iter_mut().for_each(|value| *value = times(self.factor, *value));
    }

    fn batch_prox(&self, groups: &[usize], x: &mut [f64], steps: &[f64]) {
        let steps = Vec::from_iter(steps.iter().map(|step| step * self.factor));
        self.penalty.batches().expect("only then is it offered").batch_prox(groups, x, &steps);
    }
}
