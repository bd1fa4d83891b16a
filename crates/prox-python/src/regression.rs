use std::sync::Arc;
use std::sync::mpsc::Sender;

use numpy::IntoPyArray;
use proximal::{Builtin, Folds, Groups, ModelError, Score, Split, Standardize};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::cluster::{Question, Relay};
use crate::matrix::{Matrix, Vector};
use crate::model::{Model, Path};
use crate::penalty::Penalty;
use crate::response::Response;
use crate::worker;

/// The arguments of a regression. The package has checked their types, and the names of choices.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Arguments {
    data: Data,
    huber_delta: Option<f64>,
    penalty: Penalty,
    family: String,
    classes: Option<Vec<String>>,
    group_columns: Vector<usize>,
    group_bounds: Vector<usize>,
    group_names: Option<Vec<String>>,
    column_names: Option<Vec<String>>,
    group_weights: Option<Vector<f64>>,
    fit_intercept: bool,
    standardize: String,
    alphas: Option<Vector<f64>>,
    n_alphas: usize,
    alpha_min_ratio: Option<f64>,
    max_active_groups: Option<usize>,
    tol: f64,
    max_iter: usize,
    n_threads: Option<usize>,
}

#[derive(FromPyObject)]
enum Data {
    #[pyo3(from_item_all)]
    Rows { x: Matrix, y: Response, weights: Option<Vector<f64>>, offsets: Option<Vector<f64>> },
    #[pyo3(from_item_all)]
    Blocks { n_columns: usize, has_offsets: bool, ask: Py<PyAny> },
}

fn choose<T: Copy>(place: &str, name: &str, choices: &[(&str, T)]) -> Result<T, ModelError> {
    let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
    let found = choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1);
    found.ok_or(unknown(place, name, &names))
}

fn unknown(place: &str, name: &str, names: &[&str]) -> ModelError {
    ModelError::Value {
        place: place.into(),
        value: format!("{name:?}"),
        allowed: format!("one of {names:?}"),
    }
}

type Plain<'a> = proximal::Regression<'a>;

impl Arguments {
    fn regression(&self, questions: &Sender<Question>) -> Result<Plain<'_>, ModelError> {
        let scalings = [
            ("auto", Standardize::Auto),
            ("none", Standardize::None),
            ("columns", Standardize::Columns),
            ("groups", Standardize::Groups),
            ("orthonormal", Standardize::Orthonormal),
        ];
        let standardize = choose("standardize", &self.standardize, &scalings)?;
        let lists = self.group_bounds.0.windows(2).map(|at| &self.group_columns.0[at[0]..at[1]]);
        let (family, parameters) = (Builtin::named(&self.family)?, self.huber_delta.as_slice());
        let (mut it, n_cols) = match &self.data {
            Data::Rows { x, y, weights, offsets } => {
                let x = x.design()?;
                let (n_cols, mut it) =
                    (x.n_cols(), Plain::from_response_as(x, y.to_rust(), family, parameters)?);
                it = weights.iter().fold(it, |it, weights| it.weights(&weights.0));
                (offsets.iter().fold(it, |it, offsets| it.offsets(&offsets.0)), n_cols)
            }
            &Data::Blocks { n_columns: n_cols, has_offsets, .. } => {
                let relay = Relay { n_cols, has_offsets, questions: questions.clone() };
                (Plain::from_cluster(relay).builtin_family(family, parameters)?, n_cols)
            }
        };
        it = if self.penalty.name == "latent" {
            it.overlapping_groups(lists)?
        } else {
            it.groups(Groups::from_indices(n_cols, lists)?)
        };
        it = it
            .builtin_penalty(self.penalty.spec())
            .fit_intercept(self.fit_intercept)
            .standardize(standardize)
            .n_alphas(self.n_alphas)
            .tol(self.tol)
            .max_iter(self.max_iter);
        it = self.classes.iter().fold(it, Plain::class_names);
        it = self.group_names.iter().fold(it, Plain::group_names);
        it = self.column_names.iter().fold(it, Plain::column_names);
        it = self.group_weights.iter().fold(it, |it, weights| it.group_weights(&weights.0));
        it = self.alphas.iter().fold(it, |it, alphas| it.alphas(&alphas.0));
        it = self.alpha_min_ratio.into_iter().fold(it, Plain::alpha_min_ratio);
        it = self.max_active_groups.into_iter().fold(it, Plain::max_active_groups);
        Ok(self.n_threads.into_iter().fold(it, Plain::n_threads))
    }
}

#[pyfunction]
pub fn check_shape(n_rows: usize, n_columns: usize, n_responses: usize) -> PyResult<()> {
    Plain::check_shape(n_rows, n_columns, n_responses).map_err(crate::error::refusal)
}

/// Each method returns its result and a list of warnings.
#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Regression(Arc<Arguments>);

type Outcome<T> = PyResult<(T, Vec<String>)>;
type Progress<'py> = Option<Bound<'py, PyAny>>;

impl Regression {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        progress: Progress<'_>,
        work: impl FnOnce(Plain<'_>) -> Result<T, ModelError> + Send + 'static,
    ) -> Outcome<T> {
        let arguments = self.0.clone();
        let ask = |query: Vec<u8>| match &self.0.data {
            Data::Blocks { ask, .. } => Ok(ask.bind(py).call1((query,))?.extract()?),
            Data::Rows { .. } => unreachable!("rows at hand take no passes"),
        };
        worker::run(py, progress, ask, move |watch, questions| {
            work(watch.attach(arguments.regression(questions)?))
        })
    }
}

#[derive(FromPyObject)]
enum GivenFolds {
    Count(usize),
    Splits(Vec<(Vector<usize>, Vector<usize>)>),
}

#[pymethods]
impl Regression {
    #[new]
    fn new(arguments: Arguments) -> Self {
        Self(Arc::new(arguments))
    }

    fn path(&self, py: Python<'_>, progress: Progress<'_>) -> Outcome<Path> {
        self.run(py, progress, |it| Ok(Path(it.path()?.into())))
    }

    fn fit(&self, py: Python<'_>, alpha: f64, start: Option<Vector<f64>>) -> Outcome<Model> {
        self.run(py, None, move |it| {
            start.map_or_else(|| it.fit(alpha), |start| it.fit_from(&start.0, alpha)).map(Model)
        })
    }

    fn fit_near(&self, py: Python<'_>, path: &Path, alpha: f64) -> Outcome<Model> {
        let path = path.0.clone();
        self.run(py, None, move |it| it.fit_near(&path, alpha).map(Model))
    }

    fn refit(&self, py: Python<'_>, model: &Model, ridge: f64) -> Outcome<Model> {
        let model = model.0.clone();
        self.run(py, None, move |it| it.refit(&model, ridge).map(Model))
    }

    fn selection_frequencies(
        &self,
        py: Python<'_>,
        alpha: f64,
        n_samples: usize,
        seed: u64,
        progress: Progress<'_>,
    ) -> Outcome<Vec<f64>> {
        self.run(py, progress, move |it| it.seed(seed).selection_frequencies(alpha, n_samples))
    }

    fn criteria<'py>(&self, py: Python<'py>, path: &Path) -> Outcome<Bound<'py, PyDict>> {
        let path = path.0.clone();
        let (criteria, warnings) = self.run(py, None, move |it| it.criteria(&path))?;
        let columns = PyDict::new(py);
        columns.set_item("df", criteria.degrees_of_freedom)?;
        columns.set_item("dispersion", criteria.dispersion)?;
        columns.set_item("aic", criteria.aic)?;
        columns.set_item("bic", criteria.bic)?;
        Ok((columns, warnings))
    }

    fn cross_validate<'py>(
        &self,
        py: Python<'py>,
        folds: GivenFolds,
        scoring: String,
        seed: u64,
        progress: Progress<'_>,
    ) -> Outcome<Bound<'py, PyDict>> {
        let scores = [
            ("deviance", Score::Deviance),
            ("squared_error", Score::SquaredError),
            ("absolute_error", Score::AbsoluteError),
            ("misclassification", Score::Misclassification),
            ("auc", Score::Auc),
        ];
        let score = choose("scoring", &scoring, &scores).map_err(crate::error::refusal)?;
        let folds = match folds {
            GivenFolds::Count(count) => Folds::Random(count),
            GivenFolds::Splits(splits) => Folds::Splits(
                (splits.into_iter())
                    .map(|(train, test)| Split { train: Some(train.0), test: test.0 })
                    .collect(),
            ),
        };
        let (cv, warnings) = self.run(py, progress, move |it| {
            it.folds(folds).score(score).seed(seed).cross_validate()
        })?;
        let result = PyDict::new(py);
        result.set_item("path", Path(cv.path.into()))?;
        result.set_item("scores", cv.scores.into_pyarray(py))?;
        result.set_item("standard_errors", cv.standard_errors.into_pyarray(py))?;
        result.set_item("fold_scores", cv.fold_scores)?;
        result.set_item("is_at_edge", cv.is_at_edge)?;
        for (rule, choice) in [("best", cv.best), ("1se", cv.one_standard_error)] {
            result.set_item(rule, (choice.index, choice.out_of_fold.into_pyarray(py)))?;
        }
        Ok((result, warnings))
    }
}
