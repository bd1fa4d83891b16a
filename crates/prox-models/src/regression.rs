use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::ops::ControlFlow;
use std::sync::Arc;

use prox_core::{BlockPenalty, Family, GroupNormL2, Groups, PenaltyError};
use prox_design::{DesignRef, IntoDesign};
use prox_losses::{Builtin, Gaussian};

use crate::error::check_size;
use crate::sample::Data;
use crate::tasks::Observer;
use crate::{
    AlphaGrid, Coded, FitProgress, Folds, Grouping, Limits, ModelError, PenaltySpec, Response,
    Score, Standardize, Validation,
};

type MakePenalty<'a> =
    dyn Fn(GroupNormL2) -> Result<Box<dyn BlockPenalty>, PenaltyError> + Send + Sync + 'a;

/// A penalised regression, with the weighted mean loss and the strength `alpha`:
///
/// ```text
/// minimise  Σᵢ wᵢ ℓ(yᵢ, offsetᵢ + b₀ + xᵢᵀβ) / Σᵢ wᵢ  +  alpha Σₖ √|Gₖ| ‖θ[Gₖ]‖₂
/// ```
///
/// `ℓ` is half the [`Family`]'s deviance, and `θ` is `β` on the [standardised](Standardize) scale. `X` is borrowed, and never changed, copied whole or made
/// dense. The settings are checked together when a fit is asked for, before any work.
///
/// | Setting | Default |
/// |---|---|
/// | [`family`](Self::family) | [`Gaussian`] |
/// | [`groups`](Self::groups) | one per column: the lasso |
/// | [`group_weights`](Self::group_weights) | the root of the group's size |
/// | [`fit_intercept`](Self::fit_intercept) | fitted, and unpenalised |
/// | [`standardize`](Self::standardize) | [`Standardize::Auto`] |
/// | [`alphas`](Self::alphas) | 100 from `alpha_max` down to 1e-2 of it, or 1e-4 if `n > p` |
/// | [`tol`](Self::tol) | 1e-4 |
/// | [`folds`](Self::folds), [`score`](Self::score), [`seed`](Self::seed) | 10 random folds, deviance, 0 |
///
/// ```
/// use prox_core::Groups;
/// use prox_design::faer::Mat;
/// use prox_models::Regression;
///
/// let x = Mat::from_fn(60, 6, |i, j| ((i + 1) as f64 * (j + 1) as f64).sin());
/// let y: Vec<f64> = (0..60).map(|i| 5.0 + 2.0 * x[(i, 2)] + 0.1 * (i * i % 7) as f64).collect();
///
/// let regression = Regression::new(&x, &y)?.groups(Groups::from_sizes([2, 3, 1])?);
/// let model = regression.cross_validate()?.one_standard_error.model;
/// assert_eq!(model.active_groups(), [1]);
/// assert!((model.predict(&x, None)?[0] - y[0]).abs() < 0.5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Regression<'a> {
    pub(crate) data: Data<'a>,
    pub(crate) n_cols: usize,
    pub(crate) n_responses: usize,
    pub(crate) classes: Option<Vec<String>>,
    /// If groups overlap, the column of `x` behind each of theirs.
    pub(crate) sources: Option<Arc<[usize]>>,
    pub(crate) make_penalty: Option<Arc<MakePenalty<'a>>>,
    pub(crate) family: Arc<dyn Family>,
    pub(crate) weights: Option<Arc<[f64]>>,
    pub(crate) offsets: Option<Arc<[f64]>>,
    pub(crate) has_intercept: bool,
    pub(crate) standardize: Standardize,
    pub(crate) groups: Option<Groups>,
    pub(crate) group_names: Option<Vec<String>>,
    pub(crate) column_names: Option<Vec<String>>,
    pub(crate) group_weights: Option<Vec<f64>>,
    pub(crate) penalty: Option<&'a dyn BlockPenalty>,
    pub(crate) alphas: Option<Vec<f64>>,
    pub(crate) n_alphas: usize,
    pub(crate) alpha_min_ratio: Option<f64>,
    pub(crate) max_active_groups: Option<usize>,
    pub(crate) tol: f64,
    pub(crate) max_iter: usize,
    pub(crate) folds: Folds,
    pub(crate) score: Score,
    pub(crate) seed: u64,
    pub(crate) n_threads: Option<usize>,
    pub(crate) observer: Option<Arc<Observer<'a>>>,
    pub(crate) warn: Option<Arc<dyn Fn(ModelError) + Send + Sync + 'a>>,
}

impl<'a> Regression<'a> {
    /// A regression of `y` on a faer matrix, dense or sparse, or on any
    /// [`Design`](prox_design::Design).
    pub fn new(x: impl IntoDesign<'a>, y: &[f64]) -> Result<Self, ModelError> {
        Self::multi_task(x, y, 1)
    }

    /// A regression of several responses, which stand one after another in `y`, as offsets and
    /// predictions do. A group spans all responses, and keeps the root of its columns as its weight.
    pub fn multi_task(
        x: impl IntoDesign<'a>,
        y: &[f64],
        n_responses: usize,
    ) -> Result<Self, ModelError> {
        Self::from_response(x, Response::Values { values: y.to_vec(), n_responses })
    }

    /// A logistic regression of labels of any type. Of two classes, the larger is the positive one.
    /// More are multinomial, with a response for each in ascending order.
    pub fn classifier<L: PartialOrd + Display>(
        x: impl IntoDesign<'a>,
        labels: &[L],
    ) -> Result<Self, ModelError> {
        let x = x.into_design()?;
        check_size("labels", "entries", x.n_rows(), labels.len())?;
        Self::from_response(x, Response::from_labels(labels)?)
    }

    /// A regression of any [`Response`], by least squares, or as logistic, multinomial or Cox's.
    pub fn from_response(x: impl IntoDesign<'a>, response: Response) -> Result<Self, ModelError> {
        let family = response.default_family()?;
        Self::from_coded(x.into_design()?, response.code_for(family)?)
    }

    /// The same under a built-in family with these [parameters](Builtin::build).
    pub fn from_response_as(
        x: impl IntoDesign<'a>,
        response: Response,
        builtin: &Builtin,
        parameters: &[f64],
    ) -> Result<Self, ModelError> {
        Self::from_coded(x.into_design()?, response.code(builtin, parameters)?)
    }

    fn from_coded(x: DesignRef<'a>, coded: Coded) -> Result<Self, ModelError> {
        let (n_rows, n_cols) = (x.n_rows(), x.n_cols());
        coded.check(n_rows)?;
        let Coded { y, n_responses, classes, family } = coded;
        Self::check_shape(n_rows, n_cols, n_responses)?;
        Ok(Self {
            n_responses,
            classes,
            family,
            ..Self::on(Data::Rows { x: Arc::new(x), y: y.into() }, n_cols)
        })
    }

    pub(crate) fn on(data: Data<'a>, n_cols: usize) -> Self {
        Self {
            data,
            n_cols,
            n_responses: 1,
            sources: None,
            make_penalty: None,
            classes: None,
            family: Arc::new(Gaussian),
            weights: None,
            offsets: None,
            has_intercept: true,
            standardize: Standardize::Auto,
            groups: None,
            group_names: None,
            column_names: None,
            group_weights: None,
            penalty: None,
            alphas: None,
            n_alphas: 100,
            alpha_min_ratio: None,
            max_active_groups: None,
            tol: 1e-4,
            max_iter: 100_000,
            folds: Folds::Random(10),
            score: Score::Deviance,
            seed: 0,
            n_threads: None,
            observer: None,
            warn: None,
        }
    }

    /// The loss: [`Gaussian`], another family of `prox_losses`, or your own.
    pub fn family(self, family: impl Family + 'static) -> Self {
        Self { family: Arc::new(family), ..self }
    }

    /// A built-in family with these [parameters](Builtin::build), for rows that are elsewhere.
    pub fn builtin_family(self, builtin: &Builtin, parameters: &[f64]) -> Result<Self, ModelError> {
        Ok(Self { family: builtin.build(parameters)?, ..self })
    }

    /// The names of the classes: those that `y` holds as 0 and 1, or one for each response.
    pub fn class_names(self, names: impl IntoIterator<Item: Display>) -> Self {
        Self { classes: Some(names.into_iter().map(|name| name.to_string()).collect()), ..self }
    }

    /// The groups, with their names and weights.
    pub fn grouping(self, grouping: Grouping) -> Self {
        let Grouping { groups, sources, names: group_names, weights: group_weights } = grouping;
        Self { groups, sources, group_names, group_weights, ..self }
    }

    /// A built-in penalty in place of the group lasso.
    pub fn builtin_penalty(self, penalty: PenaltySpec) -> Self {
        let n_responses = self.n_responses;
        if penalty == PenaltySpec::default() {
            return Self { penalty: None, make_penalty: None, ..self };
        }
        self.penalty_from(move |base| penalty.make(base, n_responses))
    }

    /// All settings of a path's strengths.
    pub fn grid(self, grid: AlphaGrid) -> Self {
        let AlphaGrid { alphas, n_alphas, min_ratio: alpha_min_ratio, max_active_groups } = grid;
        Self { alphas, n_alphas, alpha_min_ratio, max_active_groups, ..self }
    }

    /// All limits on a fit's work.
    pub fn limits(self, Limits { tol, max_iter, n_threads }: Limits) -> Self {
        Self { tol, max_iter, n_threads, ..self }
    }

    /// All settings of [`cross_validate`](Self::cross_validate).
    pub fn validation(self, Validation { folds, score, seed }: Validation) -> Self {
        Self { folds, score, seed, ..self }
    }

    /// One weight per row. Only their ratios matter to a fit, and a row of weight 0 changes nothing.
    pub fn weights(self, weights: &[f64]) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// A known part of each row's predictor, such as the logarithm of an exposure.
    pub fn offsets(self, offsets: &[f64]) -> Self {
        Self { offsets: Some(offsets.into()), ..self }
    }

    /// Whether to fit an intercept.
    pub fn fit_intercept(self, has_intercept: bool) -> Self {
        Self { has_intercept, ..self }
    }

    /// The scale on which coefficients are penalised. They always come back in your own units.
    pub fn standardize(self, standardize: Standardize) -> Self {
        Self { standardize, ..self }
    }

    /// The groups. Columns in none of them are unpenalised.
    pub fn groups(self, groups: Groups) -> Self {
        Self { groups: Some(groups), sources: None, ..self }
    }

    /// Groups that may share columns: the latent group lasso. Each group has coefficients of its own,
    /// and a column's is their sum, so the non-zero columns are a union of groups. `X` is not copied.
    pub fn overlapping_groups(
        self,
        lists: impl IntoIterator<Item: AsRef<[usize]>>,
    ) -> Result<Self, ModelError> {
        let Grouping { groups, sources, .. } = Grouping::overlapping(self.n_cols, lists)?;
        Ok(Self { groups, sources, ..self })
    }

    /// The groups and their names, from one label per column. Groups are in sorted label order.
    pub fn group_labels<L: Ord + Display>(self, labels: &[L]) -> Result<Self, ModelError> {
        let names: BTreeSet<&L> = labels.iter().collect();
        Ok(self.groups(Groups::from_labels(labels)?).group_names(names))
    }

    /// One name per group, for summaries and errors.
    pub fn group_names(self, names: impl IntoIterator<Item: Display>) -> Self {
        Self { group_names: Some(names.into_iter().map(|name| name.to_string()).collect()), ..self }
    }

    /// One name per column, which a model keeps.
    pub fn column_names(self, names: impl IntoIterator<Item: Display>) -> Self {
        Self {
            column_names: Some(names.into_iter().map(|name| name.to_string()).collect()),
            ..self
        }
    }

    /// One weight per group: 0 leaves it unpenalised, and `∞` leaves it out.
    pub fn group_weights(self, weights: &[f64]) -> Self {
        Self { group_weights: Some(weights.to_vec()), ..self }
    }

    /// Another penalty, with its own groups and weights, taken [at the strength](prox_core::at_strength)
    /// `alpha`. It sees the [standardised](Standardize) coefficients.
    pub fn penalty(self, penalty: &'a dyn BlockPenalty) -> Self {
        Self { penalty: Some(penalty), make_penalty: None, ..self }
    }

    /// Another penalty, made for each fit from the group lasso that it replaces. So it follows the
    /// groups and their weights also across responses, overlaps and orthonormal groups' ranks.
    pub fn penalty_from(
        self,
        make: impl Fn(GroupNormL2) -> Result<Box<dyn BlockPenalty>, PenaltyError> + Send + Sync + 'a,
    ) -> Self {
        Self { penalty: None, make_penalty: Some(Arc::new(make)), ..self }
    }

    /// Your own strengths, in any order. Results keep that order.
    pub fn alphas(self, alphas: &[f64]) -> Self {
        Self { alphas: Some(alphas.to_vec()), ..self }
    }

    /// The length of the default grid.
    pub fn n_alphas(self, n_alphas: usize) -> Self {
        Self { n_alphas, ..self }
    }

    /// The default grid's last alpha, as a share of `alpha_max`.
    pub fn alpha_min_ratio(self, ratio: f64) -> Self {
        Self { alpha_min_ratio: Some(ratio), ..self }
    }

    /// Ends a path at the first alpha with at least this many non-zero penalised groups.
    pub fn max_active_groups(self, max_active_groups: usize) -> Self {
        Self { max_active_groups: Some(max_active_groups), ..self }
    }

    /// The relative tolerance of each fit's [certificate](prox_solvers::Certificate).
    pub fn tol(self, tol: f64) -> Self {
        Self { tol, ..self }
    }

    /// The most sweeps at one alpha. The default is 100,000.
    pub fn max_iter(self, max_iter: usize) -> Self {
        Self { max_iter, ..self }
    }

    /// Goes on with the best result of a fit that has no certificate, and hands its error to `warn`.
    pub fn keep_unconverged(self, warn: impl Fn(ModelError) + Send + Sync + 'a) -> Self {
        Self { warn: Some(Arc::new(warn)), ..self }
    }

    /// The folds of [`cross_validate`](Self::cross_validate).
    pub fn folds(self, folds: Folds) -> Self {
        Self { folds, ..self }
    }

    /// The score of [`cross_validate`](Self::cross_validate).
    pub fn score(self, score: Score) -> Self {
        Self { score, ..self }
    }

    /// The seed of random folds and half-samples.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// How many threads share folds, or passes over `X`. The default is every core that the process
    /// may use. Results do not depend on it.
    pub fn n_threads(self, n_threads: usize) -> Self {
        Self { n_threads: Some(n_threads), ..self }
    }

    /// A function that is called before every sweep, from any thread, and may stop the run.
    pub fn observer(
        self,
        observer: impl Fn(FitProgress) -> ControlFlow<()> + Send + Sync + 'a,
    ) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }
}

impl fmt::Debug for Regression<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Regression({}, {} columns)", self.family.name(), self.n_cols)
    }
}
