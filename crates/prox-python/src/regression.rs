use numpy::IntoPyArray;
use prox_models::{CrossValidation, ErrorControl, Folds, Score, Split, Validation};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{choose, refusal};
use crate::matrix::Vector;
use crate::model::{Model, Path};
use crate::problem::{Data, Members, Names, Problem, Settings};
use crate::worker::{Outcome, Progress};

const SCORES: [(&str, Score); 6] = [
    ("deviance", Score::Deviance),
    ("squared_error", Score::SquaredError),
    ("absolute_error", Score::AbsoluteError),
    ("misclassification", Score::Misclassification),
    ("auc", Score::Auc),
    ("concordance", Score::Concordance),
];

#[pyfunction]
pub fn check_shape(n_rows: usize, n_columns: usize) -> PyResult<()> {
    prox_models::Regression::check_shape(n_rows, n_columns, 1).map_err(refusal)
}

#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Regression(Problem);

/// The selected groups, the frequencies, the most that a half chose, the bound, and the terms that were left out.
type Stable = (Vec<usize>, Vec<f64>, usize, f64, Vec<usize>);
type GivenSplit = (Vector<usize>, Vector<usize>);

#[derive(FromPyObject)]
enum GivenFolds {
    Count(usize),
    Splits(Vec<GivenSplit>),
}

#[pymethods]
impl Regression {
    #[new]
    fn new(data: Data, groups: Members, names: Names, settings: Settings) -> Self {
        Self(Problem { data, groups, names, settings })
    }

    fn path(&self, py: Python<'_>, progress: Progress<'_>) -> Outcome<Path> {
        self.0.run(py, progress, |it| Ok(Path(it.path()?)))
    }

    /// Without an alpha, at the pivotal one.
    fn fit(
        &self,
        py: Python<'_>,
        alpha: Option<f64>,
        start: Option<Vector<f64>>,
    ) -> Outcome<Model> {
        self.0.run(py, None, |it| {
            let alpha = alpha.map_or_else(|| it.pivotal_alpha(), Ok)?;
            start.map_or_else(|| it.fit(alpha), |start| it.fit_from(&start, alpha)).map(Model)
        })
    }

    fn fit_near(&self, py: Python<'_>, path: &Path, alpha: f64) -> Outcome<Model> {
        self.0.run(py, None, |it| it.fit_near(&path.0, alpha).map(Model))
    }

    fn refit(&self, py: Python<'_>, model: &Model, ridge: f64) -> Outcome<Model> {
        self.0.run(py, None, |it| it.refit(&model.0, ridge).map(Model))
    }

    fn selection_frequencies(
        &self,
        py: Python<'_>,
        alpha: f64,
        n_samples: usize,
        seed: u64,
        progress: Progress<'_>,
    ) -> Outcome<Vec<f64>> {
        self.0.run(py, progress, |it| it.seed(seed).selection_frequencies(alpha, n_samples))
    }

    fn stability_selection(
        &self,
        py: Python<'_>,
        control: (f64, f64, usize, bool),
        seed: u64,
        progress: Progress<'_>,
    ) -> Outcome<Stable> {
        let (max_false, threshold, n_pairs, is_unimodal) = control;
        let control = ErrorControl { max_false, threshold, n_pairs, is_unimodal };
        self.0.run(py, progress, |it| {
            let found = it.seed(seed).stability_selection(&control)?;
            Ok((found.selected, found.frequencies, found.n_per_half, found.bound, found.left_out))
        })
    }

    fn criteria<'py>(&self, py: Python<'py>, path: &Path) -> Outcome<Bound<'py, PyDict>> {
        let (criteria, warnings) = self.0.run(py, None, |it| it.criteria(&path.0))?;
        let columns = PyDict::new(py);
        columns.set_item("df", criteria.degrees_of_freedom)?;
        columns.set_item("dispersion", criteria.dispersion)?;
        columns.set_item("aic", criteria.aic)?;
        columns.set_item("bic", criteria.bic)?;
        Ok((columns, warnings))
    }

    /// Each candidate's curve, and which is best. Only their penalties and relaxations are read.
    fn cross_validate<'py>(
        &self,
        py: Python<'py>,
        candidates: Vec<Settings>,
        folds: GivenFolds,
        scoring: String,
        seed: u64,
        progress: Progress<'_>,
    ) -> Outcome<(Vec<Bound<'py, PyDict>>, usize)> {
        let score = choose("scoring", &scoring, &SCORES).map_err(refusal)?;
        let split = |(train, test): GivenSplit| Split { train: Some(train.0), test: test.0 };
        let folds = match folds {
            GivenFolds::Count(count) => Folds::Random(count),
            GivenFolds::Splits(splits) => Folds::Splits(splits.into_iter().map(split).collect()),
        };
        let validation = Validation { folds, score, seed };
        let read = |it: &Settings| it.penalty().map(|penalty| (penalty, it.relax));
        let candidates = candidates.iter().map(read).collect::<Result<Vec<_>, _>>();
        let is_custom = self.0.settings.custom.is_some();
        let (found, warnings) = self.0.run(py, progress, |it| {
            it.validation(validation).compare(candidates?, |it, (penalty, share)| {
                if is_custom { it } else { it.builtin_penalty(penalty) }.relax(share)
            })
        })?;
        let curves = found.curves.into_iter().map(|cv| curve(py, cv)).collect::<PyResult<_>>()?;
        Ok(((curves, found.best), warnings))
    }
}

fn curve(py: Python<'_>, cv: CrossValidation) -> PyResult<Bound<'_, PyDict>> {
    let result = PyDict::new(py);
    result.set_item("alphas", Vec::from_iter(cv.path.iter().map(|model| model.alpha())))?;
    result.set_item("path", Path(cv.path))?;
    result.set_item("scores", cv.scores.into_pyarray(py))?;
    result.set_item("standard_errors", cv.standard_errors.into_pyarray(py))?;
    result.set_item("fold_scores", cv.fold_scores)?;
    result.set_item("n_left_out", cv.n_left_out)?;
    result.set_item("left_out", cv.left_out)?;
    result.set_item("is_at_edge", cv.is_at_edge)?;
    for (rule, choice) in [("best", cv.best), ("1se", cv.one_standard_error)] {
        result.set_item(rule, (choice.index, choice.out_of_fold.into_pyarray(py)))?;
    }
    Ok(result)
}
