use std::sync::Arc;

use numpy::IntoPyArray;
use prox_models::{Folds, ModelError, Score, Split, Validation};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{choose, refusal};
use crate::matrix::Vector;
use crate::model::{Model, Path};
use crate::problem::{Data, Members, Names, Problem, Settings};
use crate::worker;

const SCORES: [(&str, Score); 5] = [
    ("deviance", Score::Deviance),
    ("squared_error", Score::SquaredError),
    ("absolute_error", Score::AbsoluteError),
    ("misclassification", Score::Misclassification),
    ("auc", Score::Auc),
];

type Plain<'a> = prox_models::Regression<'a>;

#[pyfunction]
pub fn check_shape(n_rows: usize, n_columns: usize) -> PyResult<()> {
    Plain::check_shape(n_rows, n_columns, 1).map_err(refusal)
}

/// Each method returns its result and a list of warnings.
#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Regression(Arc<Problem>);

type Outcome<T> = PyResult<(T, Vec<String>)>;
type Progress<'py> = Option<Bound<'py, PyAny>>;

impl Regression {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        progress: Progress<'_>,
        work: impl FnOnce(Plain<'_>) -> Result<T, ModelError> + Send + 'static,
    ) -> Outcome<T> {
        let problem = self.0.clone();
        let ask = |query: Vec<u8>| match &self.0.data {
            Data::Cluster { ask, .. } => Ok(ask.bind(py).call1((query,))?.extract()?),
            Data::Rows(_) => unreachable!("rows at hand take no passes"),
        };
        worker::run(py, progress, ask, move |watch, questions| {
            work(watch.attach(problem.regression(questions)?))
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
    fn new(data: Data, groups: Members, names: Names, settings: Settings) -> Self {
        Self(Arc::new(Problem { data, groups, names, settings }))
    }

    fn path(&self, py: Python<'_>, progress: Progress<'_>) -> Outcome<Path> {
        self.run(py, progress, |it| Ok(Path(it.path()?.into())))
    }

    fn fit(&self, py: Python<'_>, alpha: f64, start: Option<Vector<f64>>) -> Outcome<Model> {
        self.run(py, None, move |it| {
            start.map_or_else(|| it.fit(alpha), |start| it.fit_from(&start, alpha)).map(Model)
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
        let score = choose("scoring", &scoring, &SCORES).map_err(refusal)?;
        let folds = match folds {
            GivenFolds::Count(count) => Folds::Random(count),
            GivenFolds::Splits(splits) => Folds::Splits(
                (splits.into_iter())
                    .map(|(train, test)| Split { train: Some(train.0), test: test.0 })
                    .collect(),
            ),
        };
        let validation = Validation { folds, score, seed };
        let (cv, warnings) =
            self.run(py, progress, |it| it.validation(validation).cross_validate())?;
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
