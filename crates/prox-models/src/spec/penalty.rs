/// A built-in penalty without its groups and weights, which each fit supplies.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::{PenaltyShape, PenaltySpec, Regression};
/// let x = mat![[1.0], [3.0]];
/// let penalty = PenaltySpec { shape: PenaltyShape::Mcp { gamma: 3.0 }, is_positive: true };
/// let model = Regression::new(&x, &[4.0, 0.0])?.builtin_penalty(penalty).fit(0.1)?;
/// assert!(model.active_groups().is_empty());
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct PenaltySpec {
    /// Which penalty it is.
    #[serde(rename = "penalty")]
    pub shape: PenaltyShape,
    /// Whether no penalised coefficient may be negative.
    #[serde(rename = "positive")]
    pub is_positive: bool,
}

/// The penalties that a [`PenaltySpec`] can name. See there for an example.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(tag = "name", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum PenaltyShape {
    /// [`GroupNormL2`](prox_core::GroupNormL2).
    #[default]
    GroupLasso,
    /// [`SparseGroupLasso`](prox_core::SparseGroupLasso).
    Sparse {
        /// The proportion of the lasso, from 0 to 1.
        l1_ratio: f64,
        /// The lasso's weight of each column or variable, which is 1 by default.
        #[serde(default, deserialize_with = "super::formats::weights")]
        entry_weights: Option<Vec<f64>>,
    },
    /// [`GroupElasticNet`](prox_core::GroupElasticNet).
    ElasticNet {
        /// The proportion of the norm, from 0 to 1.
        l1_ratio: f64,
    },
    /// [`GroupMcp`](prox_core::GroupMcp).
    Mcp {
        /// Above 1.
        gamma: f64,
    },
    /// [`GroupScad`](prox_core::GroupScad).
    Scad {
        /// Above 2.
        gamma: f64,
    },
    /// [`Slope`](prox_core::Slope), on all penalised coefficients together, each standardised and times its
    /// group's weight, which is 1 by default.
    Slope {
        /// One for each penalised coefficient, descending. The default for `m` of them is `Φ⁻¹(1 − i · fdr / 2m)`.
        weights: Option<Vec<f64>>,
        /// Above 0 and below 1. Only the default weights use it.
        fdr: f64,
    },
    /// [`GeneralizedLasso`](prox_solvers::GeneralizedLasso), on each response's coefficients. Under
    /// [`Standardize::Auto`](crate::Standardize::Auto) they keep their units.
    Generalized {
        /// `D`, with one column for each penalised column or variable, in their order.
        #[serde(with = "super::formats::sparse")]
        matrix: prox_core::SparseOperator,
    },
}
