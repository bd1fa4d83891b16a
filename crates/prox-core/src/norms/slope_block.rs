use super::Slope;
use crate::parameters::{PenaltyError, check_length};
use crate::{BlockPenalty, BlockProperties, Groups, OnEachGroup};

/// [`Slope`] as a [`BlockPenalty`] with one group. Columns outside that are unpenalised.
///
/// A block may leave out entries that are zero.
///
/// ```
/// use prox_core::{Penalty, Separable, Slope, SlopeBlock};
///
/// let penalty = SlopeBlock::on_columns(Slope::new(1.0, &[2.0, 1.0])?, 3, &[0, 2])?;
/// assert_eq!(Separable(&penalty).value(&[1.0, 100.0, -3.0]), 7.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct SlopeBlock(OnEachGroup<Slope>);

impl SlopeBlock {
    /// On all columns.
    pub fn new(slope: Slope) -> Result<Self, PenaltyError> {
        let groups = Groups::from_sizes([slope.weights().len()])?;
        OnEachGroup::of(slope, groups).map(Self)
    }

    /// On some `columns` out of `n_features`, as many as there are weights.
    pub fn on_columns(
        slope: Slope,
        n_features: usize,
        columns: &[usize],
    ) -> Result<Self, PenaltyError> {
        check_length("weights", columns.len(), slope.weights().len())?;
        OnEachGroup::of(slope, Groups::from_indices(n_features, [columns])?).map(Self)
    }

    /// The norm on the group.
    pub fn slope(&self) -> &Slope {
        self.0.term(0)
    }
}

impl BlockPenalty for SlopeBlock {
    crate::forward! { self => self.0;
        fn groups(&Self) -> &Groups;
        fn block_value(&Self, k: usize, x: &[f64]) -> f64;
        fn block_prox(&Self, k: usize, x: &mut [f64], step: f64);
        fn block_conjugate(&Self, k: usize, v: &[f64]) -> Option<f64>;
        fn block_dual_scale(&Self, k: usize, v: &[f64]) -> Option<f64>;
        fn properties(&Self, k: usize) -> BlockProperties;
    }

    fn is_unpenalised(&self, _: usize) -> bool {
        self.slope().lambda() == 0.0
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let block = OnEachGroup::of(self.slope().at(lambda), self.groups().clone()).ok()?;
        Some(Box::new(Self(block)))
    }

    fn block_lambda_max(&self, _: usize, gradient: &[f64]) -> Option<f64> {
        Some(self.slope().dual_norm(gradient))
    }
}
