//! Penalties on the whole vector of coefficients, each of which brings a solver of its own.
//!
//! Groups then only name and scale. All else that asks for the penalty sees one block.

use prox_core::{BlockPenalty, SlopeBlock};
use prox_iterates::SparseVector;

use crate::error::{Result, require};
use crate::model::steps::Steps;
use crate::spec::penalty::{PenaltyShape, PenaltySpec};
use crate::spec::settings::Settings;
use crate::spec::slope::slope;
use crate::spec::standardize::Standardize;
use crate::terms::layout::Layout;

/// Magnitudes this close were equal before they were taken to the caller's units and back.
const TIED: f64 = 1e-12;

/// Its entries that are not zero, with their places.
pub type Direction = Vec<(usize, f64)>;

/// At the strength 1. [`Loss::path`](super::solver::Loss::path) has each one's solver.
pub enum WholePenalty {
    Slope(SlopeBlock),
}

impl WholePenalty {
    /// For a `spec` that [is whole](PenaltySpec::is_whole).
    pub fn new(spec: &PenaltySpec, settings: &Settings<'_>, layout: &Layout) -> Result<Self> {
        check(spec, settings, layout)?;
        let n_coefficients = layout.penalised.n_features() * settings.outcome.n_responses;
        let PenaltyShape::Slope { weights, fdr } = &spec.shape else {
            unreachable!("the other shapes are sums over groups")
        };
        let rule = "a frame's columns differ from fold to fold, so Slope takes an fdr there, and no weights";
        require(weights.is_none() || layout.units.is_none(), rule)?;
        Ok(Self::Slope(SlopeBlock::new(slope(weights.as_deref(), *fdr, n_coefficients)?)?))
    }

    pub fn as_block(&self) -> &dyn BlockPenalty {
        match self {
            Self::Slope(block) => block,
        }
    }

    /// A basis of the directions in which it has no kink at `theta`, and is therefore linear.
    pub fn face(&self, theta: &SparseVector) -> Vec<Direction> {
        let Self::Slope(block) = self;
        let n_coefficients = block.groups().n_features();
        let mut entries = Vec::from_iter(theta.iter().filter(|entry| entry.0 < n_coefficients));
        entries.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let clusters = entries.chunk_by(|a, b| b.1.abs() >= (1.0 - TIED) * a.1.abs());
        clusters.map(|it| it.iter().map(|&(j, value)| (j, value.signum())).collect()).collect()
    }
}

/// Refuses the settings that only mean something for a sum over groups.
fn check(spec: &PenaltySpec, settings: &Settings<'_>, layout: &Layout) -> Result<()> {
    let Settings { grouping, terms, inputs, steps, .. } = settings;
    let rules = [
        (!spec.is_positive, "a penalty on the whole vector cannot be held positive"),
        (grouping.weights.is_none(), "a penalty on the whole vector takes no group_weights"),
        (
            terms.unpenalised.is_empty() && layout.penalised.ungrouped().is_empty(),
            "a penalty on the whole vector leaves no column unpenalised: have no unpenalised term, and put every column in a group",
        ),
        (
            !steps.is_adaptive,
            "a penalty on the whole vector has no groups' weights to make adaptive",
        ),
        (*steps == Steps::ONE, "a penalty on the whole vector cannot be relaxed: refit the model"),
        (
            inputs.standardize != Standardize::Orthonormal,
            "orthonormal groups are rotated, which would change a penalty on the whole vector",
        ),
        (
            layout.sources.is_none(),
            "overlapping groups and interactions repeat columns, which would change a penalty on the whole vector",
        ),
    ];
    rules.into_iter().try_for_each(|(holds, rule)| require(holds, rule))
}
