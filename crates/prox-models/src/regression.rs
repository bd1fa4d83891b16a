use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::ops::ControlFlow;
use std::sync::Arc;

use prox_core::{BlockPenalty, Family, GroupNormL2, Groups, PenaltyError};
use prox_design::{DesignRef, IntoDesign};
use prox_losses::Gaussian;

use crate::data::moments::Moments;
use crate::data::response::{Coded, Response};
use crate::error::{ModelError, Result, check_size, require};
use crate::fit::problem::Problem;
use crate::fit::sample::Workload;
use crate::fit::solve::Start;
use crate::fit::trainer::Trainer;
use crate::model::fitted::Model;
use crate::model::genotypes::{GenotypeRun, column_names};
use crate::model::path::ModelPath;
use crate::penalty::ModelPenalty;
use crate::penalty::custom::{Given, Made};
use crate::plan::Task;
use crate::runtime::memory::check_fits;
use crate::runtime::progress::FitProgress;
use crate::selection::comparison::{Comparison, compare};
use crate::selection::criteria::{Criteria, criteria};
use crate::selection::cross_validation::{CrossValidation, cross_validate};
use crate::selection::path::{fit_beside, whole_path};
use crate::selection::pivotal::pivotal_alpha;
use crate::selection::refit::refit;
use crate::selection::stability::{Stability, selection_frequencies, stability_selection};
use crate::settings::{Outcome, Settings};
use crate::sources::remote::messages::Cluster;
use crate::sources::{Data, Source};
use crate::spec::class_weights::ClassWeights;
use crate::spec::error_control::ErrorControl;
use crate::spec::fit_spec::{FamilySpec, FitSpec};
use crate::spec::folds::Folds;
use crate::spec::grouping::{Lists, Ungrouped};
use crate::spec::penalty::PenaltySpec;
use crate::spec::score::Score;
use crate::spec::standardize::Standardize;
use crate::spec::terms::Terms;
use crate::terms::frame::Frame;

/// A penalised regression, with the weighted mean loss and the strength `alpha`:
///
/// ```text
/// minimise  Σᵢ wᵢ ℓ(yᵢ, offsetᵢ + b₀ + xᵢᵀβ) / Σᵢ wᵢ  +  alpha Σₖ √|Gₖ| ‖θ[Gₖ]‖₂
/// ```
///
/// `ℓ` is half the [`Family`]'s deviance, and `θ` is `β` on the [standardised](Standardize) scale.
/// `X` is borrowed, and never changed, copied whole or made dense. The settings are checked
/// together when a fit is asked for, before any work.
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
    pub(crate) settings: Settings<'a>,
}

/// The rows of [`Regression::from_spec`]. See [`FitSpec`] for an example.
pub enum Dataset<'a> {
    /// Any matrix, and its response.
    Matrix(DesignRef<'a>, Response),
    /// A frame, and its response.
    Frame(Arc<Frame>, Response),
    /// Rows that stay on other machines.
    Cluster(Arc<dyn Cluster + 'a>),
}

impl<'a> Dataset<'a> {
    /// A faer matrix, dense or sparse, or any [`Design`](prox_design::Design), and its response.
    pub fn matrix(x: impl IntoDesign<'a>, response: Response) -> Result<Self> {
        Ok(Self::Matrix(x.into_design()?, response))
    }
}

impl<'a> Regression<'a> {
    /// A regression of `y` on a faer matrix, dense or sparse, or on any
    /// [`Design`](prox_design::Design).
    pub fn new(x: impl IntoDesign<'a>, y: &[f64]) -> Result<Self> {
        Self::multi_task(x, y, 1)
    }

    /// A regression of several responses, which stand one after another in `y`, as offsets and
    /// predictions do. A group spans all responses, and keeps the root of its columns as its weight.
    pub fn multi_task(x: impl IntoDesign<'a>, y: &[f64], n_responses: usize) -> Result<Self> {
        Self::from_response(x, Response::Values { values: y.to_vec(), n_responses })
    }

    /// A logistic regression of labels of any type. Of two classes, the larger is the positive one.
    /// More are multinomial, with a response for each in ascending order.
    pub fn classifier<L: PartialOrd + Display>(
        x: impl IntoDesign<'a>,
        labels: &[L],
    ) -> Result<Self> {
        let x = x.into_design()?;
        check_size("labels", "entries", x.n_rows(), labels.len())?;
        Self::from_response(x, Response::from_labels(labels)?)
    }

    /// A regression of any [`Response`], by least squares, or as logistic, multinomial or Cox's.
    pub fn from_response(x: impl IntoDesign<'a>, response: Response) -> Result<Self> {
        Self::from_spec(FitSpec::default(), Dataset::matrix(x, response)?)
    }

    /// A regression on the variables of a [`Frame`]. Its models [`encode`](Model::encode) other frames. See
    /// [`terms`](Self::terms).
    pub fn from_frame(frame: impl Into<Arc<Frame>>, response: Response) -> Result<Self> {
        Self::from_spec(FitSpec::default(), Dataset::Frame(frame.into(), response))
    }

    /// A regression with all its settings at once. See [`FitSpec`] for an example.
    pub fn from_spec(spec: FitSpec, dataset: Dataset<'a>) -> Result<Self> {
        let family = spec.family.as_ref().map(FamilySpec::build).transpose()?;
        let mut regression = match dataset {
            Dataset::Matrix(x, response) => {
                let (shape, genotypes) = ([x.n_rows(), x.n_cols()], GenotypeRun::all_of(&*x));
                let source = |y| Source::Rows { x: Arc::new(x), y, repacked: Arc::default() };
                Self::of_rows(shape, response, family, source)?.set(|settings| {
                    settings.inputs.names = column_names(&genotypes, shape[1]);
                    settings.inputs.genotypes = genotypes.into();
                })
            }
            Dataset::Frame(frame, response) => {
                require(frame.n_rows() > 0, "the frame has no rows or no variables")?;
                let shape = [frame.n_rows(), frame.names().len()];
                Self::of_rows(shape, response, family, |y| Source::Frame { frame, y })?
            }
            Dataset::Cluster(cluster) => {
                let own = spec.family.as_ref().map(|own| own.build_for(cluster.n_responses()));
                Self::on_cluster(cluster, own.transpose()?.unwrap_or(Arc::new(Gaussian)))
            }
        };
        regression.settings.spec = spec;
        Ok(regression)
    }

    fn of_rows(
        [n_rows, n_cols]: [usize; 2],
        response: Response,
        family: Option<Arc<dyn Family>>,
        source: impl FnOnce(Arc<[f64]>) -> Source<'a>,
    ) -> Result<Self> {
        let family = family.map_or_else(|| response.default_family(), Ok)?;
        let coded = response.code_for(family)?;
        coded.check(n_rows)?;
        let Coded { y, n_responses, classes, family } = coded;
        Self::check_shape(n_rows, n_cols, n_responses)?;
        let regression = Self::on(source(y.into()), n_cols);
        Ok(regression.set(|settings| settings.outcome = Outcome { family, n_responses, classes }))
    }

    /// Least squares, or its root, on rows that are known only by their [`Moments`]. Each of the `parts` is a fold
    /// for [`cross_validate`](Self::cross_validate), which scores the squared error.
    pub fn from_moments(parts: impl IntoIterator<Item = Moments>) -> Result<Self> {
        let (parts, mut n_cols) = (Arc::<[Moments]>::from_iter(parts), None);
        for part in parts.iter() {
            if let Some(found) = part.n_cols()? {
                check_size("a part", "columns", *n_cols.get_or_insert(found), found)?;
            }
        }
        let n_cols = n_cols.ok_or(ModelError::Unsuitable("no row has a positive weight"))?;
        Ok(Self::on(Source::Moments(parts), n_cols))
    }

    /// A regression on rows that stay in a [`Cluster`], for the square-root loss and any smooth one that is a
    /// sum over rows. Weights, offsets and any labels of folds belong to its [`Shard`](crate::Shard)s.
    pub fn from_cluster(cluster: impl Cluster + 'a) -> Self {
        Self::on_cluster(Arc::new(cluster), Arc::new(Gaussian))
    }

    fn on_cluster(cluster: Arc<dyn Cluster + 'a>, family: Arc<dyn Family>) -> Self {
        let (n_cols, n_responses) = (cluster.n_cols(), cluster.n_responses());
        Self::on(Source::Cluster(cluster), n_cols)
            .set(|settings| settings.outcome = Outcome { family, n_responses, classes: None })
    }

    /// Refuses a problem of this shape if there is no memory to fit it, as the constructors do.
    pub fn check_shape(n_rows: usize, n_cols: usize, n_responses: usize) -> Result<()> {
        check_fits(1, [n_rows, n_cols, n_responses], true)
    }

    fn on(source: Source<'a>, n_cols: usize) -> Self {
        let data = Data { source, weights: None, offsets: None };
        Self { data, settings: Settings::new(n_cols) }
    }

    fn set(mut self, change: impl FnOnce(&mut Settings<'a>)) -> Self {
        change(&mut self.settings);
        self
    }

    /// The loss: one of [`prox_losses::families`], or your own.
    pub fn family(self, family: impl Family + 'static) -> Self {
        self.set(|settings| settings.outcome.family = Arc::new(family))
    }

    /// The names of the classes: those that `y` holds as 0 and 1, or one for each response.
    pub fn class_names(self, names: impl IntoIterator<Item: Display>) -> Self {
        self.set(|settings| settings.outcome.classes = Some(texts(names)))
    }

    /// How a frame's variables enter: as curves, in pairs, and where they are missing. Levels, knots and
    /// means are learned from the training rows alone, anew in each fold.
    pub fn terms(self, terms: Terms) -> Self {
        self.set(|settings| settings.terms = terms)
    }

    /// A built-in penalty in place of the group lasso.
    pub fn builtin_penalty(self, penalty: PenaltySpec) -> Self {
        self.set(|settings| (settings.penalty, settings.custom_penalty) = (penalty, None))
    }

    /// One weight per row. Whole numbers count as repeated rows. A row of weight 0 changes nothing, and needs no
    /// valid response or offset.
    pub fn weights(self, weights: &[f64]) -> Self {
        Self { data: Data { weights: Some(weights.into()), ..self.data }, ..self }
    }

    /// Multiplies each row's weight by a factor for its class.
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        self.set(|settings| settings.class_weight = Some(class_weights))
    }

    /// A known part of each row's predictor, such as the logarithm of an exposure.
    pub fn offsets(self, offsets: &[f64]) -> Self {
        Self { data: Data { offsets: Some(offsets.into()), ..self.data }, ..self }
    }

    /// Whether to fit an intercept.
    pub fn fit_intercept(self, has_intercept: bool) -> Self {
        self.set(|settings| settings.fit_intercept = has_intercept)
    }

    /// The scale on which coefficients are penalised. They always come back in your own units.
    pub fn standardize(self, standardize: Standardize) -> Self {
        self.set(|settings| settings.standardize = standardize)
    }

    /// What becomes of the columns that the groups leave out. By default they are refused.
    pub fn ungrouped(self, ungrouped: Ungrouped) -> Self {
        self.set(|settings| settings.ungrouped = ungrouped)
    }

    /// The groups of a matrix's columns, or of a frame's variables. See [`ungrouped`](Self::ungrouped) for columns in none of them.
    pub fn groups(self, groups: Groups) -> Self {
        self.set(|settings| {
            (settings.grouping.lists, settings.grouping.may_overlap) =
                (Some((&groups).into()), false)
        })
    }

    /// Groups that may share columns: the latent group lasso. Each group has coefficients of its own,
    /// and a column's is their sum, so the non-zero columns are a union of groups. `X` is not copied.
    pub fn overlapping_groups(
        self,
        lists: impl IntoIterator<Item: AsRef<[usize]>>,
    ) -> Result<Self> {
        let lists = lists.into_iter().collect::<Lists>();
        lists.check(self.settings.inputs.n_cols)?;
        Ok(self.set(|settings| {
            (settings.grouping.lists, settings.grouping.may_overlap) = (Some(lists), true)
        }))
    }

    /// The groups and their names, from one label per column. Groups are in sorted label order.
    pub fn group_labels<L: Ord + Display>(self, labels: &[L]) -> Result<Self> {
        let names: BTreeSet<&L> = labels.iter().collect();
        Ok(self.groups(Groups::from_labels(labels)?).group_names(names))
    }

    /// One name per group, for summaries and errors.
    pub fn group_names(self, names: impl IntoIterator<Item: Display>) -> Self {
        self.set(|settings| settings.grouping.names = Some(texts(names)))
    }

    /// One name per column, which a model keeps. Without groups, they name the groups too.
    pub fn column_names(self, names: impl IntoIterator<Item: Display>) -> Self {
        self.set(|settings| settings.inputs.names = Some(texts(names)))
    }

    /// One weight per group: 0 leaves it unpenalised, and `∞` leaves it out.
    pub fn group_weights(self, weights: &[f64]) -> Self {
        self.set(|settings| settings.grouping.weights = Some(weights.to_vec()))
    }

    /// Another penalty, with its own groups and weights, taken [at the strength](prox_core::at_strength)
    /// `alpha`. It sees the [standardised](Standardize) coefficients.
    pub fn penalty(self, penalty: &'a dyn BlockPenalty) -> Self {
        self.builtin_penalty(PenaltySpec::default()).custom_penalty(Arc::new(Given(penalty)))
    }

    /// Another penalty, made for each fit from the group lasso that it replaces. So it follows the
    /// groups and their weights also across responses, overlaps and orthonormal groups' ranks.
    pub fn penalty_from(
        self,
        make: impl Fn(GroupNormL2) -> Result<Box<dyn BlockPenalty>, PenaltyError> + Send + Sync + 'a,
    ) -> Self {
        self.builtin_penalty(PenaltySpec::default()).custom_penalty(Arc::new(Made(make)))
    }

    pub(crate) fn custom_penalty(self, penalty: Arc<dyn ModelPenalty + 'a>) -> Self {
        self.set(|settings| settings.custom_penalty = Some(penalty))
    }

    /// Whether to divide each group's weight by the root mean square of its standardised coefficients in a
    /// ridge fit: the adaptive group lasso (Wang and Leng 2008). Each fold makes its own ridge fit.
    pub fn adaptive(self, is_adaptive: bool) -> Self {
        self.set(|settings| settings.adaptive = is_adaptive)
    }

    /// Fits the groups that an alpha selects again, alone, at this `fraction` of it, in `(0, 1]`: the relaxed
    /// lasso (Meinshausen 2007). Each fold selects its own. [`compare`](Self::compare) chooses among fractions.
    ///
    /// ```
    /// # use prox_design::faer::mat;
    /// # use prox_models::Regression;
    /// let x = mat![[1.0], [3.0]];
    /// let relaxed = Regression::new(&x, &[0.0, 4.0])?.relax(0.25);
    /// assert_eq!(relaxed.fit(1.0)?.coefficients().values(), [1.75]);
    /// assert!(relaxed.fit(3.0)?.active_groups().is_empty());
    /// # Ok::<(), prox_models::ModelError>(())
    /// ```
    pub fn relax(self, fraction: f64) -> Self {
        self.set(|settings| settings.relax = fraction)
    }

    /// Your own strengths, in any order. Results keep that order.
    pub fn alphas(self, alphas: &[f64]) -> Self {
        self.set(|settings| settings.grid.alphas = Some(alphas.to_vec()))
    }

    /// The length of the default grid.
    pub fn n_alphas(self, n_alphas: usize) -> Self {
        self.set(|settings| settings.grid.n_alphas = n_alphas)
    }

    /// The default grid's last alpha, as a fraction of `alpha_max`.
    pub fn alpha_min_ratio(self, ratio: f64) -> Self {
        self.set(|settings| settings.grid.min_ratio = Some(ratio))
    }

    /// Ends a path at the first alpha with at least this many non-zero penalised groups.
    pub fn max_active_groups(self, max_active_groups: usize) -> Self {
        self.set(|settings| settings.grid.max_active_groups = Some(max_active_groups))
    }

    /// The relative tolerance of each fit's [certificate](prox_solvers::Certificate).
    pub fn tol(self, tol: f64) -> Self {
        self.set(|settings| settings.limits.tol = tol)
    }

    /// The most sweeps at one alpha. The default is 100,000.
    pub fn max_iter(self, max_iter: usize) -> Self {
        self.set(|settings| settings.limits.max_iter = max_iter)
    }

    /// Goes on with the best result of a fit that has no certificate, and hands its error to `warn`.
    pub fn keep_unconverged(self, warn: impl Fn(ModelError) + Send + Sync + 'a) -> Self {
        self.set(|settings| settings.hooks.warn = Some(Arc::new(warn)))
    }

    /// The folds of [`cross_validate`](Self::cross_validate).
    pub fn folds(self, folds: Folds) -> Self {
        self.set(|settings| settings.validation.folds = folds)
    }

    /// The score of [`cross_validate`](Self::cross_validate).
    pub fn score(self, score: Score) -> Self {
        self.set(|settings| settings.validation.score = score)
    }

    /// The seed of random folds and half-samples.
    pub fn seed(self, seed: u64) -> Self {
        self.set(|settings| settings.validation.seed = seed)
    }

    /// How many threads share folds, or passes over `X`. The default is every core that the process
    /// may use. Results do not depend on it.
    pub fn n_threads(self, n_threads: usize) -> Self {
        self.set(|settings| settings.limits.n_threads = Some(n_threads))
    }

    /// A function that is called before every sweep, from any thread, and may stop the run.
    pub fn observer(
        self,
        observer: impl Fn(FitProgress) -> ControlFlow<()> + Send + Sync + 'a,
    ) -> Self {
        self.set(|settings| settings.hooks.observer = Some(Arc::new(observer)))
    }
}

impl Regression<'_> {
    fn problem(&self, task: Task) -> Result<Problem<'_>> {
        self.data.problem(&self.settings, task)
    }

    /// The smallest alpha at which every penalised group is zero.
    pub fn alpha_max(&self) -> Result<f64> {
        let problem = self.problem(Task::Fit)?;
        let sample = self.data.open(&problem, Workload::One)?;
        Trainer::new(&problem, &*sample).fold(None)?.run(|training| training.alpha_max())
    }

    /// For the family [`Sqrt`](prox_losses::Sqrt): an alpha that needs neither cross-validation nor the size
    /// of the noise. It is 1.1 times the alpha that holds normal noise at zero in 95% of draws from the
    /// [seed](Self::seed). Row weights count as precisions.
    ///
    /// ```
    /// # use prox_design::faer::Mat;
    /// # use prox_models::Regression;
    /// let x = Mat::from_fn(60, 6, |i, j| ((i + 1) as f64 * (j + 1) as f64).sin());
    /// let y: Vec<f64> = (0..60).map(|i| 2.0 * x[(i, 2)] + 0.1 * (i * i % 7) as f64).collect();
    /// let regression = Regression::new(&x, &y)?.family(prox_losses::Sqrt);
    /// assert_eq!(regression.fit(regression.pivotal_alpha()?)?.active_groups(), [2]);
    /// # Ok::<(), prox_models::ModelError>(())
    /// ```
    pub fn pivotal_alpha(&self) -> Result<f64> {
        pivotal_alpha(&self.problem(Task::PivotalAlpha)?, &self.data)
    }

    /// The model at one alpha.
    pub fn fit(&self, alpha: f64) -> Result<Model> {
        self.fit_near(&ModelPath::default(), alpha)
    }

    /// The model at one alpha, starting from these coefficients.
    pub fn fit_from(&self, start: &[f64], alpha: f64) -> Result<Model> {
        let problem = self.problem(Task::Fit)?;
        check_size(
            "start",
            "entries",
            problem.metadata.n_inputs * problem.metadata.n_responses,
            start.len(),
        )?;
        if let Some(j) = start.iter().position(|value| !value.is_finite()) {
            return Err(ModelError::value(format!("start[{j}]"), start[j], "finite"));
        }
        let start = Start { coefficients: &problem.metadata.unfold(start), baselines: &[] };
        fit_beside(&problem, &self.data, &ModelPath::default(), Some(start), alpha)
    }

    /// The model at an alpha off the grid, starting from its neighbour on this regression's `path`.
    pub fn fit_near(&self, path: &ModelPath, alpha: f64) -> Result<Model> {
        // From above, since a penalty that is not convex would keep a denser model's groups.
        let above = path.iter().filter(|model| model.alpha >= alpha);
        let start = above.min_by(|a, b| a.alpha.total_cmp(&b.alpha)).map(Start::at);
        fit_beside(&self.problem(Task::Fit)?, &self.data, path, start, alpha)
    }

    /// The model at each alpha of the grid.
    pub fn path(&self) -> Result<ModelPath> {
        whole_path(&self.problem(Task::Fit)?, &self.data)
    }

    /// Scores each alpha on held-out rows. Centring and scaling are learned inside each fold.
    ///
    /// The default grid stops well past the best alpha. If that is its last, it is extended by a factor
    /// of 10, at most twice. Folds are certified at 100 times `tol`, up to 0.01, if the loss is smooth and the
    /// penalty convex. A held-out row with a wild value is [left out](CrossValidation::left_out) of the scores.
    ///
    /// A fold without a minimiser is left out. If any other fit fails, the error
    /// names its fold and its alpha.
    pub fn cross_validate(&self) -> Result<CrossValidation> {
        cross_validate(&self.problem(Task::CrossValidation)?, &self.data, None)
    }

    /// Cross-validates what `vary` makes of this regression for each of the `candidates`, such as values of
    /// `l1_ratio`. All keep this one's rows, family, class weights, folds and score, so that they can be compared.
    ///
    /// ```
    /// # use prox_design::faer::Mat;
    /// # use prox_models::{PenaltyShape, PenaltySpec, Regression};
    /// let x = Mat::from_fn(60, 20, |i, j| ((i + 1) as f64 * (j + 1) as f64).sin());
    /// let y: Vec<f64> = (0..60).map(|i| 2.0 * x[(i, 2)] + 0.1 * (i * i % 7) as f64).collect();
    /// let found = Regression::new(&x, &y)?.compare([0.0, 1.0], |regression, l1_ratio| {
    ///     let shape = PenaltyShape::ElasticNet { l1_ratio };
    ///     regression.builtin_penalty(PenaltySpec { shape, is_positive: false })
    /// })?;
    /// assert_eq!(found.best, 1);
    /// assert!(found.curves[found.best].best.model.active_groups().contains(&2));
    /// # Ok::<(), prox_models::ModelError>(())
    /// ```
    pub fn compare<T>(
        &self,
        candidates: impl IntoIterator<Item = T>,
        vary: impl Fn(Self, T) -> Self,
    ) -> Result<Comparison> {
        let settings = |candidate| {
            let mut varied = vary(self.clone(), candidate).settings;
            varied.outcome = self.settings.outcome.clone();
            varied.class_weight = self.settings.class_weight.clone();
            varied.validation = self.settings.validation.clone();
            varied
        };
        compare(&Vec::from_iter(candidates.into_iter().map(settings)), &self.data)
    }

    /// AIC and BIC on this regression's `path`, on which at most 4,096 columns may be non-zero.
    ///
    /// Each alpha costs a factorisation that is cubic in its non-zero columns.
    pub fn criteria(&self, path: &ModelPath) -> Result<Criteria> {
        criteria(&self.problem(Task::Criteria)?, &self.data, path)
    }

    /// For each group, the fraction of `n_samples` random halves of the rows on which it is active at
    /// `alpha`.
    ///
    /// Halves are drawn with the seed, in complementary pairs, and stratified for classes. Scaling
    /// is learned on each.
    pub fn selection_frequencies(&self, alpha: f64, n_samples: usize) -> Result<Vec<f64>> {
        selection_frequencies(
            &self.problem(Task::SelectionFrequencies)?,
            &self.data,
            alpha,
            n_samples,
        )
    }

    /// Selects groups under a bound on the expected number of false ones (Shah and Samworth 2013).
    ///
    /// Each half of the rows chooses the first groups to enter its own path, as many as the bound allows.
    /// Halves are drawn as for [`selection_frequencies`](Self::selection_frequencies), and the observer
    /// counts them. One without a minimiser chooses nothing.
    ///
    /// ```
    /// # use prox_design::faer::Mat;
    /// # use prox_models::{ErrorControl, Regression};
    /// let x = Mat::from_fn(60, 20, |i, j| ((i + 1) as f64 * (j + 1) as f64).sin());
    /// let y: Vec<f64> = (0..60).map(|i| 2.0 * x[(i, 2)] + 0.1 * (i * i % 7) as f64).collect();
    /// let control = ErrorControl { max_false: 0.1, ..ErrorControl::default() };
    /// let stable = Regression::new(&x, &y)?.stability_selection(&control)?;
    /// assert_eq!(stable.selected, [2]);
    /// assert!(stable.bound <= 0.1);
    /// # Ok::<(), prox_models::ModelError>(())
    /// ```
    pub fn stability_selection(&self, control: &ErrorControl) -> Result<Stability> {
        stability_selection(&self.problem(Task::StabilitySelection)?, &self.data, control)
    }

    /// Fits `model`'s active groups again without the shrinkage, under `ridge/2 · ‖θ‖²` alone.
    ///
    /// The ridge is on the standardised coefficients, and spares what was unpenalised. Selected
    /// groups often separate the classes; then no minimiser exists at a `ridge` of 0. The
    /// penalty's constraints carry over. A frame's variables are matched by name.
    pub fn refit(&self, model: &Model, ridge: f64) -> Result<Model> {
        refit(&self.settings, &self.data, model, ridge)
    }
}

fn texts(names: impl IntoIterator<Item: Display>) -> Vec<String> {
    names.into_iter().map(|name| name.to_string()).collect()
}

impl fmt::Debug for Regression<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { outcome, inputs, .. } = &self.settings;
        write!(f, "Regression({}, {} columns)", outcome.family.name(), inputs.n_cols)
    }
}
