use std::collections::BTreeMap;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, ToPyArray};
use prox_losses::Builtin;
use prox_models::{Axis, ModelError, ModelPath, VariableKind};
use prox_solvers::Certificate::Stationary;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::data::Rows;
use crate::error::refusal;
use crate::family::Family;
use crate::frame::Frame;
use crate::matrix::{Encoded, Matrix, Vector};
use crate::signals::Signals;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

type CoefficientRow = (Option<usize>, usize, Option<String>, Vec<f64>);

type Axes = Vec<(String, Points)>;

#[derive(IntoPyObject)]
enum Points {
    Numbers(Vec<f64>),
    Levels(Vec<String>),
}

#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Model(pub prox_models::Model);

#[pymethods]
impl Model {
    #[new]
    fn load(saved: &[u8]) -> PyResult<Self> {
        prox_models::Model::load(saved).map(Self).map_err(refusal)
    }

    #[staticmethod]
    fn from_file(file: PathBuf) -> PyResult<Self> {
        let named = |error: std::io::Error| {
            std::io::Error::new(error.kind(), format!("{}: {error}", file.display()))
        };
        prox_models::Model::load(std::fs::File::open(&file).map_err(named)?)
            .map(Self)
            .map_err(refusal)
    }

    /// `labels` is JSON.
    fn save(&self, file: PathBuf, labels: &str) -> PyResult<()> {
        let labels = serde_json::from_str(labels).map_err(std::io::Error::from)?;
        self.0.clone().with_labels(labels).save_to(file).map_err(refusal)
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        let mut saved = Vec::new();
        self.0.save(&mut saved).map_err(refusal)?;
        Ok((saved,))
    }

    fn fits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        fits(py, std::slice::from_ref(&self.0))
    }

    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (model, names) = (&self.0, PyDict::new(py));
        let groups = (0..model.groups().len()).map(|k| model.group_name(k));
        names.set_item("groups", groups.collect::<Vec<_>>())?;
        let variables =
            model.variables().map(|all| all.iter().map(|(name, _)| (*name).to_owned()).collect());
        names.set_item("columns", variables.or(model.column_names().map(Vec::from)))?;
        names.set_item("classes", model.classes())?;
        Ok(names)
    }

    /// As JSON.
    fn labels(&self) -> Option<String> {
        self.0.labels().map(ToString::to_string)
    }

    #[getter]
    fn family_name(&self) -> &str {
        self.0.family_name()
    }

    #[getter]
    fn family(&self) -> PyResult<Family> {
        let missing = "the model's family is not built in: restore it with with_family";
        let builtin =
            Builtin::saved_as(self.0.family_name()).ok_or(ModelError::Unsuitable(missing));
        Family::new(builtin.map_err(refusal)?.name, self.0.family_parameters().first().copied())
    }

    #[getter]
    fn n_features(&self) -> usize {
        self.0.coefficients().n_features() / self.0.n_responses()
    }

    /// Whether it is adaptive, and its relaxation.
    fn steps(&self) -> (bool, f64) {
        (self.0.is_adaptive(), self.0.relaxation())
    }

    #[getter]
    fn has_offsets(&self) -> bool {
        self.0.has_offsets()
    }

    #[getter]
    fn n_responses(&self) -> usize {
        self.0.n_responses()
    }

    #[getter]
    fn active_groups(&self) -> &[usize] {
        self.0.active_groups()
    }

    fn columns(&self, group: usize) -> PyResult<Vec<usize>> {
        (group < self.0.groups().len())
            .then(|| self.0.columns(group))
            .ok_or_else(|| PyIndexError::new_err("no such group"))
    }

    /// For each variable of its frame, whether it is a factor; `None` for one that is not read.
    #[getter]
    fn factors(&self) -> Option<Vec<Option<bool>>> {
        let is_factor =
            |kind| (kind != VariableKind::Identifier).then_some(kind == VariableKind::Factor);
        Some(self.0.variables()?.into_iter().map(|(_, kind)| is_factor(kind)).collect())
    }

    fn encode(&self, py: Python<'_>, frame: &Frame) -> PyResult<Encoded> {
        py.detach(|| self.0.encode(&frame.0)).map(Encoded).map_err(refusal)
    }

    fn unseen_levels(&self, frame: &Frame) -> PyResult<Vec<(&str, usize)>> {
        self.0.unseen_levels(&frame.0).map_err(refusal)
    }

    fn coefficient_table(&self) -> PyResult<Vec<CoefficientRow>> {
        let rows = self.0.coefficient_table().map_err(refusal)?.into_iter();
        Ok(rows.map(|row| (row.group, row.column, row.label, row.values)).collect())
    }

    fn importances(&self) -> Vec<f64> {
        self.0.importances()
    }

    fn term_names(&self) -> Vec<String> {
        self.0.term_names()
    }

    fn left_out_terms(&self) -> Vec<String> {
        self.0.left_out_terms()
    }

    /// The terms of each active group.
    fn active_terms(&self) -> Vec<Vec<usize>> {
        self.0.active_groups().iter().map(|&k| self.0.terms_in(k)).collect()
    }

    /// Each axis with its variable's name, and the values.
    fn effect(&self, term: usize) -> PyResult<(Axes, Vec<f64>)> {
        let effect = self.0.effect(term).map_err(refusal)?;
        let points = |(name, axis)| match axis {
            Axis::Numbers(all) => (name, Points::Numbers(all)),
            Axis::Levels(all) => (name, Points::Levels(all)),
        };
        Ok((effect.axes.into_iter().map(points).collect(), effect.values))
    }

    fn forms(&self) -> Vec<Option<&'static str>> {
        (0..self.0.groups().len()).map(|k| self.0.form(k)).collect()
    }

    fn summary(&self) -> Vec<(usize, usize, bool, f64, f64)> {
        let rows = self.0.summary().groups.into_iter();
        let or_nan = |alpha: Option<f64>| alpha.unwrap_or(f64::NAN);
        rows.map(|row| (row.group, row.size, row.is_active, or_nan(row.entry_alpha), row.spread))
            .collect()
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: Matrix,
        offsets: Option<Vector<f64>>,
        is_link: bool,
    ) -> PyResult<Floats<'py>> {
        let predict =
            if is_link { prox_models::Model::predict_link } else { prox_models::Model::predict };
        let all = py.detach(|| predict(&self.0, x.design()?, offsets.as_deref()));
        Ok(all.map_err(refusal)?.into_pyarray(py))
    }

    fn predict_survival<'py>(
        &self,
        py: Python<'py>,
        x: Matrix,
        offsets: Option<Vector<f64>>,
        times: Vector<f64>,
        strata: Option<Vector<usize>>,
    ) -> PyResult<Floats<'py>> {
        let (strata, offsets) = (strata.as_deref(), offsets.as_deref());
        let all = py.detach(|| self.0.predict_survival(x.design()?, &times, strata, offsets));
        Ok(all.map_err(refusal)?.into_pyarray(py))
    }

    fn deviance_explained(&self, py: Python<'_>, rows: Rows) -> PyResult<f64> {
        let (weights, offsets) = (rows.weights.as_deref(), rows.offsets.as_deref());
        py.detach(|| self.0.deviance_explained_of(rows.x.design()?, rows.y.0, weights, offsets))
            .map_err(refusal)
    }

    fn contributions<'py>(
        &self,
        py: Python<'py>,
        x: Matrix,
    ) -> PyResult<(Vec<f64>, BTreeMap<usize, Floats<'py>>, Floats<'py>)> {
        let parts = py.detach(|| self.0.predict_by_group(x.design()?)).map_err(refusal)?;
        let groups = parts.groups.into_iter().map(|(k, part)| (k, part.into_pyarray(py)));
        Ok((parts.baselines, groups.collect(), parts.ungrouped.into_pyarray(py)))
    }
}

#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Path(pub ModelPath);

#[pymethods]
impl Path {
    #[new]
    fn load(saved: &[u8]) -> PyResult<Self> {
        ModelPath::load(saved).map(Self).map_err(refusal)
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        let mut saved = Vec::new();
        self.0.save(&mut saved).map_err(refusal)?;
        Ok((saved,))
    }

    fn fits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        fits(py, &self.0)
    }

    fn model(&self, index: usize) -> PyResult<Model> {
        self.0.get(index).cloned().map(Model).ok_or_else(|| PyIndexError::new_err("no such alpha"))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: Matrix,
        offsets: Option<Vector<f64>>,
        is_link: bool,
    ) -> PyResult<Floats<'py>> {
        let mut signals = Signals::default();
        let all = py.detach(|| {
            self.0.predict_until(x.design()?, offsets.as_deref(), is_link, || signals.check())
        });
        Ok(all.map_err(|error| signals.raised.unwrap_or_else(|| refusal(error)))?.into_pyarray(py))
    }
}

/// One array per measure, with an entry per model, and the coefficients as compressed rows.
fn fits<'py>(py: Python<'py>, models: &[prox_models::Model]) -> PyResult<Bound<'py, PyDict>> {
    type Measure = fn(&prox_models::Model) -> f64;
    let measures: [(_, Measure); 8] = [
        ("alpha", |model| model.alpha()),
        ("stationary", |model| (model.report().certificate == Some(Stationary)).into()),
        ("deviance_explained", |model| model.deviance_explained()),
        ("objective", |model| model.report().objective),
        ("gap", |model| model.report().gap.unwrap_or(f64::NAN)),
        ("kkt_residual", |model| model.report().kkt_residual.unwrap_or(f64::NAN)),
        ("converged", |model| model.report().certificate.is_some().into()),
        ("n_iter", |model| model.report().iterations as f64),
    ];
    let table = PyDict::new(py);
    for (name, measure) in measures {
        table.set_item(name, PyArray1::from_iter(py, models.iter().map(measure)))?;
    }
    let intercepts = models.iter().flat_map(|model| model.intercepts());
    table.set_item("intercept", PyArray1::from_iter(py, intercepts))?;
    let (mut pointers, mut indices, mut values) = (vec![0], Vec::new(), Vec::<f64>::new());
    for (beta, count) in models.iter().map(|model| (model.coefficients(), model.n_responses())) {
        // Python has one response after another.
        let n_cols = beta.n_features() / count;
        indices.extend(beta.indices().iter().map(|t| (t % count * n_cols + t / count) as i64));
        values.extend(beta.values());
        pointers.push(values.len() as i64);
    }
    let rows = (values.into_pyarray(py), indices.into_pyarray(py), pointers.to_pyarray(py));
    table.set_item("coefs", rows)?;
    Ok(table)
}
