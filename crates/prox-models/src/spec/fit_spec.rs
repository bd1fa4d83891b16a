use std::sync::Arc;

use prox_core::{Family, Target};
use prox_losses::Builtin;

use super::class_weights::ClassWeights;
use super::grid::AlphaGrid;
use super::grouping::{Grouping, Ungrouped};
use super::limits::Limits;
use super::penalty::PenaltySpec;
use super::standardize::Standardize;
use super::terms::Terms;
use super::validation::Validation;
use crate::error::{Result, check_value};
use crate::model::steps::Steps;

/// Every setting of a regression, as plain data. The methods of [`Regression`](crate::Regression) set its fields
/// one by one, and [`Regression::from_spec`](crate::Regression::from_spec) takes it whole.
///
/// Its serde form is one flat map, with the names that the Python package uses. A setting that is left out has
/// its default. JSON writes an infinite weight as `null`.
///
/// ```
/// # use prox_design::faer::mat;
/// use prox_models::{Dataset, FitSpec, Regression, Response};
///
/// let spec: FitSpec = serde_json::from_str(r#"{"family": {"name": "poisson"}, "n_alphas": 5}"#)?;
/// let (x, counts) = (mat![[1.0], [3.0]], Response::Values { values: vec![1.0, 4.0], n_responses: 1 });
/// let path = Regression::from_spec(spec, Dataset::matrix(&x, counts)?)?.path()?;
/// assert_eq!((path.len(), path[0].family_name()), (5, "poisson"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct FitSpec {
    /// The loss. By default it follows the kind of response: least squares, logistic, multinomial or Cox.
    pub family: Option<FamilySpec>,
    /// A factor on the weight of each row, by its class.
    pub class_weight: Option<ClassWeights>,
    /// Which columns or variables are selected together.
    #[serde(flatten)]
    pub grouping: Grouping,
    /// What becomes of those that are in no group.
    pub ungrouped: Ungrouped,
    /// Curves, interactions, unpenalised variables and missing values.
    pub terms: Terms,
    /// The penalty.
    #[serde(flatten)]
    pub penalty: PenaltySpec,
    /// Whether a ridge fit sets the groups' weights.
    pub adaptive: bool,
    /// The fraction of alpha at which the selected groups are fitted again. The default, 1, is no second fit.
    pub relax: f64,
    /// Whether there is an intercept, as there is by default.
    pub fit_intercept: bool,
    /// The scale on which coefficients are penalised.
    pub standardize: Standardize,
    /// The alphas of a path.
    #[serde(flatten)]
    pub grid: AlphaGrid,
    /// The tolerance, and how much work a fit may do.
    #[serde(flatten)]
    pub limits: Limits,
    /// The folds and the score of cross-validation.
    #[serde(flatten)]
    pub validation: Validation,
    /// What the other fields have not taken.
    #[serde(flatten, skip_serializing, deserialize_with = "super::formats::nothing_else")]
    #[doc(hidden)]
    pub unknown: (),
}

/// A [built-in family](prox_losses::Builtin). See [`FitSpec`] for an example.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FamilySpec {
    /// Such as "poisson".
    pub name: String,
    /// Such as the quantile. Without them, the family has its defaults.
    #[serde(default)]
    pub parameters: Vec<f64>,
}

impl FamilySpec {
    pub(crate) fn build(&self) -> Result<Arc<dyn Family>> {
        Ok(Builtin::named(&self.name)?.build(&self.parameters)?)
    }

    /// The same for rows that are elsewhere, where the number of classes cannot be read from `y`.
    pub(crate) fn build_for(&self, n_responses: usize) -> Result<Arc<dyn Family>> {
        let builtin = Builtin::named(&self.name)?;
        if builtin.facts().target == Target::Classes {
            return Ok(builtin.build(&[n_responses as f64])?);
        }
        self.build()
    }
}

impl Default for FitSpec {
    fn default() -> Self {
        Self {
            family: None,
            class_weight: None,
            grouping: Grouping::default(),
            ungrouped: Ungrouped::default(),
            terms: Terms::default(),
            penalty: PenaltySpec::default(),
            adaptive: false,
            relax: 1.0,
            fit_intercept: true,
            standardize: Standardize::Auto,
            grid: AlphaGrid::default(),
            limits: Limits::default(),
            validation: Validation::default(),
            unknown: (),
        }
    }
}

impl FitSpec {
    pub(crate) fn steps(&self) -> Steps {
        Steps { is_adaptive: self.adaptive, relaxation: self.relax }
    }

    /// Checks the ranges that do not depend on the data.
    pub(crate) fn check(&self) -> Result<()> {
        self.limits.check()?;
        self.grid.check()?;
        let allowed = "above 0 and at most 1; for no penalty at all, refit the model";
        check_value(self.steps().is_in_range(), "relax", self.relax, allowed)
    }
}
