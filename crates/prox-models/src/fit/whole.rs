//! Penalties on the whole vector of coefficients, each of which brings a solver of its own.
//!
//! Groups then only name and scale. All else that asks for the penalty sees one block.

use prox_core::{BlockPenalty, Groups, LinearOperator, OnEachGroup, SlopeBlock, SparseOperator};
use prox_iterates::SparseVector;
use prox_solvers::GeneralizedLasso;

use crate::error::{ModelError, Result, check_size, require};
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
    Generalized(OnEachGroup<GeneralizedLasso>),
}

impl WholePenalty {
    /// For a `spec` that [is whole](PenaltySpec::is_whole).
    pub fn new(spec: &PenaltySpec, settings: &Settings<'_>, layout: &Layout) -> Result<Self> {
        check(spec, settings, layout)?;
        let n_coefficients = layout.penalised.n_features() * settings.outcome.n_responses;
        let (weights, fdr) = match &spec.shape {
            PenaltyShape::Slope { weights, fdr } => (weights, fdr),
            PenaltyShape::Generalized { matrix } => {
                return Self::generalized(matrix, settings, layout);
            }
            _ => unreachable!("the other shapes are sums over groups"),
        };
        let rule = "a frame's columns differ from fold to fold, so Slope takes an fdr there, and no weights";
        require(weights.is_none() || layout.units.is_none(), rule)?;
        Ok(Self::Slope(SlopeBlock::new(slope(weights.as_deref(), *fdr, n_coefficients)?)?))
    }

    fn generalized(
        matrix: &SparseOperator,
        settings: &Settings<'_>,
        layout: &Layout,
    ) -> Result<Self> {
        require(
            layout.units.is_none(),
            "D acts on columns of numbers, so the generalized lasso takes no terms or factors",
        )?;
        let rule =
            "the generalized lasso needs a smooth loss, so not the quantile or the square root";
        require(settings.outcome.family.nonsmooth().is_none(), rule)?;
        check_size("D", "columns", layout.penalised.n_features(), matrix.n_inputs())?;
        let count = settings.outcome.n_responses;
        let each = matrix
            .triplets()
            .flat_map(|(i, j, it)| (0..count).map(move |k| (i * count + k, j * count + k, it)));
        let all = SparseOperator::new(count * matrix.n_outputs(), count * matrix.n_inputs(), each)?;
        Ok(Self::Generalized(OnEachGroup::of(
            GeneralizedLasso::new(1.0, all)?,
            Groups::from_sizes([count * matrix.n_inputs()])?,
        )?))
    }

    /// The generalized lasso for a solver with `n_features` columns, if it is that.
    pub fn as_generalized(&self, n_features: usize) -> Option<GeneralizedLasso> {
        let Self::Generalized(block) = self else { return None };
        let matrix = block.term(0).matrix();
        GeneralizedLasso::new(
            1.0,
            SparseOperator::new(matrix.n_outputs(), n_features, matrix.triplets()).ok()?,
        )
        .ok()
    }

    pub fn as_block(&self) -> &dyn BlockPenalty {
        match self {
            Self::Slope(block) => block,
            Self::Generalized(block) => block,
        }
    }

    /// A basis of the directions in which it has no kink at `theta`, and is therefore linear.
    pub fn face(&self, theta: &SparseVector) -> Result<Vec<Direction>> {
        let Self::Slope(block) = self else {
            return Err(ModelError::Unsuitable(
                "the generalized lasso has no AIC or BIC here: cross-validate it",
            ));
        };
        let n_coefficients = block.groups().n_features();
        let mut entries = Vec::from_iter(theta.iter().filter(|entry| entry.0 < n_coefficients));
        entries.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let clusters = entries.chunk_by(|a, b| b.1.abs() >= (1.0 - TIED) * a.1.abs());
        Ok(clusters.map(|it| it.iter().map(|&(j, value)| (j, value.signum())).collect()).collect())
    }
}

/// Refuses the settings that only mean something for a sum over groups.
fn check(spec: &PenaltySpec, settings: &Settings<'_>, layout: &Layout) -> Result<()> {
    let Settings { grouping, terms, inputs, steps, .. } = settings;
    let rules = [
        (!spec.is_positive, "a penalty on the whole vector cannot be held positive"),
        (grouping.weights.is_none(), "a penalty on the whole vector takes no group_weights"),
        (
            layout.units.is_some() || !layout.weights.contains(&Some(f64::INFINITY)),
            "a penalty on the whole vector cannot drop columns: leave them out of X",
        ),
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
