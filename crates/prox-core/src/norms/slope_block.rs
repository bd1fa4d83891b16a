use super::Slope;
use crate::parameters::PenaltyError;
use crate::{BlockPenalty, BlockProperties, Groups, Penalty};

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
pub struct SlopeBlock {
    slope: Slope,
    groups: Groups,
}

impl SlopeBlock {
    /// On all columns.
    pub fn new(slope: Slope) -> Result<Self, PenaltyError> {
        Ok(Self { groups: Groups::from_sizes([slope.weights().len()])?, slope })
    }

    /// On some `columns` out of `n_features`, as many as there are weights.
    pub fn on_columns(
        slope: Slope,
        n_features: usize,
        columns: &[usize],
    ) -> Result<Self, PenaltyError> {
        let (expected, found) = (columns.len(), slope.weights().len());
        if found != expected {
            return Err(PenaltyError::Length { argument: "weights".into(), expected, found });
        }
        Ok(Self { groups: Groups::from_indices(n_features, [columns])?, slope })
    }

    /// The norm on the group.
    pub fn slope(&self) -> &Slope {
        &self.slope
    }
}

impl BlockPenalty for SlopeBlock {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        self.slope.value(x)
    }

    fn block_prox(&self, _: usize, x: &mut [f64], step: f64) {
        self.slope.prox(x, step);
    }

    fn block_conjugate(&self, _: usize, v: &[f64]) -> Option<f64> {
        self.slope.conjugate(v)
    }

    fn block_dual_scale(&self, _: usize, v: &[f64]) -> Option<f64> {
        self.slope.dual_scale(v)
    }

    fn is_unpenalised(&self, _: usize) -> bool {
        self.slope.lambda() == 0.0
    }

    fn properties(&self, _: usize) -> BlockProperties {
        self.slope.properties()
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        Some(Box::new(Self { slope: self.slope.at(lambda), groups: self.groups.clone() }))
    }

    fn block_lambda_max(&self, _: usize, gradient: &[f64]) -> Option<f64> {
        Some(self.slope.dual_norm(gradient))
    }
}
