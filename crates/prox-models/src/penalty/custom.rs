//! The two ways in which a Rust program gives a penalty of its own.

use prox_core::{BlockPenalty, GroupNormL2, PenaltyError};

use super::{Blocks, ModelPenalty, Penalty, PenaltyProperties};
use crate::error::{ModelError, Result, require};

/// A penalty with its own groups and weights.
pub struct Given<'a>(pub &'a dyn BlockPenalty);

impl ModelPenalty for Given<'_> {
    fn properties(&self) -> PenaltyProperties<'_> {
        PenaltyProperties { own_groups: Some(self.0.groups()), ..PenaltyProperties::CUSTOM }
    }

    fn build(&self, on: &Blocks<'_>) -> Result<Penalty<'_>> {
        let rule = "a penalty brings its own groups: set no others, or use penalty_from";
        require(self.0.groups() == on.groups, rule)?;
        Ok(Penalty::Borrowed(self.0))
    }
}

/// A penalty that is made for each fit from the group lasso that it replaces.
pub struct Made<F>(pub F);

impl<F> ModelPenalty for Made<F>
where
    F: Fn(GroupNormL2) -> Result<Box<dyn BlockPenalty>, PenaltyError> + Send + Sync,
{
    fn properties(&self) -> PenaltyProperties<'_> {
        PenaltyProperties::CUSTOM
    }

    fn build(&self, on: &Blocks<'_>) -> Result<Penalty<'_>> {
        let penalty = self.0(on.group_lasso()?).map_err(ModelError::Penalty)?;
        require(
            penalty.groups() == on.groups,
            "penalty_from must keep the groups that it is given",
        )?;
        Ok(Penalty::Separable(penalty))
    }
}
