use crate::parameters::{PenaltyError, check_length};
use crate::separable::impl_penalty_by_blocks;
use crate::{
    BatchPenalty, BlockPenalty, BlockProperties, Groups, GroupsError, Penalty, RadialSlope,
};

/// One penalty on every group, `Σₖ g(β[Gₖ])`. It suits both solvers.
///
/// ```
/// use prox_core::{Groups, OnEachGroup, Penalty, Simplex};
///
/// let mut x = [1.0, 1.0, 3.0, 0.0];
/// OnEachGroup::of(Simplex::new(1.0)?, Groups::from_sizes([2, 2])?)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.5, 0.5, 1.0, 0.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct OnEachGroup<P> {
    /// One for each group, or one for all if `is_shared`.
    terms: Vec<P>,
    is_shared: bool,
    groups: Groups,
}

impl<P: Penalty> OnEachGroup<P> {
    /// `penalty` must take the length of every group.
    pub fn of(penalty: P, groups: Groups) -> Result<Self, PenaltyError> {
        Self::shared(penalty, groups).checked()
    }

    /// The penalty on group `k`.
    pub fn term(&self, k: usize) -> &P {
        &self.terms[if self.is_shared { 0 } else { k }]
    }

    fn shared(penalty: P, groups: Groups) -> Self {
        Self { terms: vec![penalty], is_shared: true, groups }
    }

    fn checked(self) -> Result<Self, PenaltyError> {
        for (k, columns) in self.groups.iter().enumerate() {
            if let Some(len) = self.term(k).n_features() {
                check_length(&format!("group {k}"), len, columns.len())?;
            }
        }
        Ok(self)
    }
}

/// Any [`Penalty`] as a [`BlockPenalty`] whose one group holds every column: `g₀ = g`.
///
/// ```
/// use prox_core::{BlockPenalty, NormL1, SingleBlock};
///
/// let whole = NormL1::new(2.0, 3)?;
/// let single = SingleBlock::new(&whole, 3)?;
/// assert_eq!(single.groups().len(), 1);
/// assert_eq!(single.block_value(0, &[1.0, 0.0, -3.0]), 8.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type SingleBlock<'a> = OnEachGroup<&'a dyn Penalty>;

impl<'a> SingleBlock<'a> {
    /// `penalty` on vectors of length `n_features`.
    pub fn new(penalty: &'a dyn Penalty, n_features: usize) -> Result<Self, GroupsError> {
        Ok(Self::shared(penalty, Groups::from_sizes([n_features])?))
    }
}

/// A penalty of its own for each group, `Σₖ gₖ(β[Gₖ])`. It suits both solvers.
///
/// ```
/// use prox_core::{BallL2, Groups, NormL2, Penalty, SeparableSum};
///
/// let mut x = [4.0, 4.0];
/// let (norm, ball) = (Box::new(NormL2::new(1.0)?), Box::new(BallL2::new(2.0)?));
/// SeparableSum::new(Groups::from_sizes([1, 1])?, vec![norm, ball])?.prox(&mut x, 1.0);
/// assert_eq!(x, [3.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type SeparableSum<'a> = OnEachGroup<Box<dyn Penalty + 'a>>;

impl<'a> SeparableSum<'a> {
    /// One term per group, each for as many columns as its group has.
    pub fn new(groups: Groups, terms: Vec<Box<dyn Penalty + 'a>>) -> Result<Self, PenaltyError> {
        check_length("terms", groups.len(), terms.len())?;
        Self { terms, is_shared: false, groups }.checked()
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> BlockPenalty for OnEachGroup<P> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        self.term(k).value(x)
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        self.term(k).prox(x, step);
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.term(k).conjugate(v)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.term(k).dual_scale(v)
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        self.term(k).subdifferential_distance(gradient, x)
    }

    /// Different terms keep their relative strengths, so a path takes multiples of their sum.
    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let penalty = self.is_shared.then(|| self.term(0))?.with_strength(lambda)?;
        Some(Box::new(OnEachGroup::shared(penalty, self.groups.clone())))
    }

    fn concavity(&self) -> f64 {
        self.terms.iter().map(P::concavity).fold(0.0, f64::max)
    }

    fn properties(&self, k: usize) -> BlockProperties {
        self.term(k).whole_properties()
    }

    // A `Penalty` has no methods that answer these.
    crate::decline! {
        fn radial_slope(&Self, usize, f64) -> Option<RadialSlope>;
        fn support_slope(&Self, usize, &[f64], &mut [f64]) -> Option<RadialSlope>;
        fn is_unpenalised(&Self, usize) -> bool;
        fn is_constraint(&Self, usize) -> bool;
        fn block_lambda_max(&Self, usize, &[f64]) -> Option<f64>;
        fn batches(&Self) -> Option<&dyn BatchPenalty>;
    }
}

impl_penalty_by_blocks!(OnEachGroup<P>, P: Penalty);
