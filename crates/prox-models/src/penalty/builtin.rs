use prox_core::{
    BlockPenalty, GroupElasticNet, GroupMcp, GroupScad, PenaltyError, SparseGroupLasso,
};

use super::nonseparable::NonSeparable;
use super::{Blocks, ModelPenalty, Penalty, PenaltyProperties, Structure, slope};
use crate::error::{ModelError, Result, check_size};
use crate::spec::penalty::PenaltyShape;

impl ModelPenalty for PenaltyShape {
    fn properties(&self) -> PenaltyProperties<'_> {
        let structure = match self {
            Self::Slope { .. } => Structure::Sorted,
            Self::Generalized { .. } => Structure::Differences,
            _ => Structure::Separable,
        };
        let weighs_by_size = structure == Structure::Separable;
        let is_proportional = !matches!(self, Self::Mcp { .. } | Self::Scad { .. });
        PenaltyProperties { structure, weighs_by_size, is_proportional, own_groups: None }
    }

    fn check(&self, on: &Blocks<'_>) -> Result<()> {
        match self {
            Self::Sparse { entry_weights: Some(weights), .. } => {
                check_size("entry_weights", "entries", on.n_variables, weights.len())
            }
            Self::Slope { weights: Some(weights), .. } => slope::check_count(weights, on),
            _ => Ok(()),
        }
    }

    fn build(&self, on: &Blocks<'_>) -> Result<Penalty<'_>> {
        let (base, groups) = (on.group_lasso()?, on.groups.clone());
        match *self {
            Self::GroupLasso => separable(Ok(base)),
            Self::Sparse { l1_ratio, ref entry_weights } => {
                separable(sparse_group_lasso(l1_ratio, entry_weights.as_deref(), on))
            }
            Self::ElasticNet { l1_ratio } => separable(
                GroupElasticNet::new(1.0, l1_ratio, groups)
                    .and_then(|net| net.with_weights(on.weights)),
            ),
            Self::Mcp { gamma } => separable(
                GroupMcp::new(1.0, gamma, groups).and_then(|mcp| mcp.with_weights(on.weights)),
            ),
            Self::Scad { gamma } => separable(
                GroupScad::new(1.0, gamma, groups).and_then(|scad| scad.with_weights(on.weights)),
            ),
            Self::Slope { ref weights, fdr } => Ok(Penalty::NonSeparable(NonSeparable::Slope(
                slope::build(weights.as_deref(), fdr, on)?,
            ))),
            Self::Generalized { ref matrix } => {
                Ok(Penalty::NonSeparable(NonSeparable::generalized(matrix, on)?))
            }
        }
    }
}

fn separable<'p>(made: Result<impl BlockPenalty + 'p, PenaltyError>) -> Result<Penalty<'p>> {
    Ok(Penalty::Separable(Box::new(made.map_err(ModelError::Penalty)?)))
}

/// Every coefficient of a variable gets that variable's entry weight.
fn sparse_group_lasso(
    l1_ratio: f64,
    entry_weights: Option<&[f64]>,
    on: &Blocks<'_>,
) -> Result<SparseGroupLasso, PenaltyError> {
    let penalty =
        SparseGroupLasso::new(1.0, l1_ratio, on.groups.clone())?.with_weights(on.weights)?;
    let Some(by_variable) = entry_weights else { return Ok(penalty) };
    let weight =
        |t: usize| *by_variable.get(on.layout.variable(t / on.n_responses)).unwrap_or(&1.0);
    penalty.with_entry_weights(Vec::from_iter((0..on.groups.n_features()).map(weight)))
}
