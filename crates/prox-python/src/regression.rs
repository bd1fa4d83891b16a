use numpy::IntoPyArray;
use prox_models::host::Candidate;
use prox_models::{CrossValidation, ErrorControl, Folds, Split};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::custom::Source;
use crate::error::refusal;
use crate::family::Family;
use crate::matrix::Vector;
use crate::model::{Model, Path};
use crate::problem::{Data, Outcome, Problem, Progress};

#[pyfunction]
pub fn deal_groups(sizes: Vec<Vec<f64>>, count: usize) -> PyResult<Vec<usize>> {
    prox_models::deal_groups(&sizes, count).map_err(refusal)
}

#[pyfunction]
pub fn check_shape(n_rows: usize, n_columns: usize) -> PyResult<()> {
    prox_models::Regression::check_shape(n_rows, n_columns, 1).map_err(refusal)
}

#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Regression(Problem);

/// The selected groups, the frequencies, the most that a half chose, the bound, and the terms that were left out.
type Stable = (Vec<usize>, Vec<f64>, usize, f64, Vec<String>);
type GivenSplit = (Vector<usize>, Vector<usize>);

#[derive(FromPyObject)]
enum GivenFolds {
    Count(usize),
    Grouped((usize, Vector<usize>)),
    Splits(Vec<GivenSplit>),
}

#[pymethods]
impl Regression {
    /// `members` has the columns of all listed groups, and where each group starts among them.
    #[new]
    fn new(
        data: Data,
        family: Family,
        settings: &Bound<'_, PyDict>,
        members: Option<(Vector<usize>, Vector<usize>)>,
        names: [Option<Vec<String>>; 2],
        custom: Option<Source>,
    ) -> PyResult<Self> {
        let (mut spec, [columns, classes]) = (crate::settings::read(settings, &family)?, names);
        spec.grouping.lists = members.map(|(members, bounds)| {
            bounds.windows(2).map(|ends| &members[ends[0]..ends[1]]).collect()
        });
        Ok(Self(Problem { data, spec, columns, classes, custom }))
    }

    /// The name of each group that follows the listed ones.
    fn added_groups(&self, n_columns: usize) -> PyResult<Vec<String>> {
        self.0.spec.added_groups(n_columns, self.0.columns.as_deref()).map_err(refusal)
    }

    fn path(&self, py: Python<'_>, progress: Progress) -> Outcome<Path> {
        self.0.run(py, progress, |regression| Ok(Path(regression.path()?)))
    }

    fn fit(
        &self,
        py: Python<'_>,
        alpha: Option<f64>,
        start: Option<Vector<f64>>,
    ) -> Outcome<Model> {
        self.0.run(py, None, |regression| regression.fit_again(alpha, start.as_deref()).map(Model))
    }

    fn fit_near(&self, py: Python<'_>, path: &Path, alpha: f64) -> Outcome<Model> {
        self.0.run(py, None, |regression| regression.fit_near(&path.0, alpha).map(Model))
    }

    fn refit(&self, py: Python<'_>, model: &Model, ridge: f64) -> Outcome<Model> {
        self.0.run(py, None, |regression| regression.refit(&model.0, ridge).map(Model))
    }

    fn selection_frequencies(
        &self,
        py: Python<'_>,
        alpha: f64,
        n_samples: usize,
        seed: u64,
        progress: Progress,
    ) -> Outcome<Vec<f64>> {
        self.0.run(py, progress, |regression| {
            regression.seed(seed).selection_frequencies(alpha, n_samples)
        })
    }

    fn stability_selection(
        &self,
        py: Python<'_>,
        control: (f64, f64, usize, bool),
        seed: u64,
        progress: Progress,
    ) -> Outcome<Stable> {
        let (max_false, threshold, n_pairs, is_unimodal) = control;
        let control = ErrorControl { max_false, threshold, n_pairs, is_unimodal };
        self.0.run(py, progress, |regression| {
            let found = regression.seed(seed).stability_selection(&control)?;
            Ok((found.selected, found.frequencies, found.n_per_half, found.bound, found.left_out))
        })
    }

    fn criteria<'py>(&self, py: Python<'py>, path: &Path) -> Outcome<Bound<'py, PyDict>> {
        let (criteria, warnings) =
            self.0.run(py, None, |regression| regression.criteria(&path.0))?;
        let columns = PyDict::new(py);
        columns.set_item("df", criteria.degrees_of_freedom)?;
        columns.set_item("dispersion", criteria.dispersion)?;
        columns.set_item("aic", criteria.aic)?;
        columns.set_item("bic", criteria.bic)?;
        Ok((columns, warnings))
    }

    /// Each candidate's curve, and which is best.
    fn cross_validate<'py>(
        &self,
        py: Python<'py>,
        l1_ratios: Vec<f64>,
        relaxations: Vec<f64>,
        folds: GivenFolds,
        seed: u64,
        progress: Progress,
    ) -> Outcome<(Vec<Bound<'py, PyDict>>, usize)> {
        let split = |(train, test): GivenSplit| Split { train: Some(train.0), test: test.0 };
        let folds = match folds {
            GivenFolds::Count(count) => Folds::Random(count),
            GivenFolds::Grouped((count, labels)) => Folds::Grouped(count, labels.0),
            GivenFolds::Splits(splits) => Folds::Splits(splits.into_iter().map(split).collect()),
        };
        let ((candidates, found), warnings) = self.0.run(py, progress, |regression| {
            regression.folds(folds).seed(seed).tune(&l1_ratios, &relaxations)
        })?;
        let curves =
            candidates.into_iter().zip(found.curves).map(|(tried, cv)| curve(py, tried, cv));
        Ok(((curves.collect::<PyResult<_>>()?, found.best), warnings))
    }
}

fn curve(py: Python<'_>, candidate: Candidate, cv: CrossValidation) -> PyResult<Bound<'_, PyDict>> {
    let result = PyDict::new(py);
    result.set_item("l1_ratio", candidate.l1_ratio)?;
    result.set_item("relax", candidate.relax)?;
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
