use numpy::{IntoPyArray, PyArray1};
use prox_models::{ColumnType, Regression, SurvivalColumns};
use pyo3::prelude::*;

use crate::error::refusal;
use crate::family::Family;
use crate::matrix::{Matrix, Vector};

/// Data at hand.
#[derive(FromPyObject)]
pub struct Rows<X = Matrix> {
    pub x: X,
    pub y: Response,
    pub weights: Option<Vector<f64>>,
    pub offsets: Option<Vector<f64>>,
}

impl<X> Rows<X> {
    /// Sets their weights and offsets.
    pub fn weigh<'r>(&self, mut regression: Regression<'r>) -> Regression<'r> {
        if let Some(weights) = &self.weights {
            regression = regression.weights(weights);
        }
        if let Some(offsets) = &self.offsets {
            regression = regression.offsets(offsets);
        }
        regression
    }
}

#[pyclass(frozen, from_py_object, module = "proximal_rs._native")]
#[derive(Clone)]
pub struct Response(pub prox_models::Response);

#[pymethods]
impl Response {
    #[staticmethod]
    fn values(values: Vector<f64>, n_responses: usize) -> Self {
        Self(prox_models::Response::Values { values: values.0, n_responses })
    }

    #[staticmethod]
    fn classes(codes: Vector<usize>, names: Vec<String>) -> Self {
        Self(prox_models::Response::Classes { codes: codes.0, names })
    }

    #[staticmethod]
    fn survival(
        times: Vector<f64>,
        events: Vector<f64>,
        strata: Option<Vector<usize>>,
    ) -> PyResult<Self> {
        prox_models::Response::survival(times.0, &events, strata.map(|codes| codes.0))
            .map(Self)
            .map_err(refusal)
    }

    fn with_starts(&self, starts: Vector<f64>) -> PyResult<Self> {
        self.0.clone().with_starts(starts.0).map(Self).map_err(refusal)
    }

    fn coded<'py>(&self, py: Python<'py>, family: &Family) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(self.0.clone().code(&family.spec).map_err(refusal)?.y.into_pyarray(py))
    }
}

/// The places of the start, the time, the event and the stratum, from each column's name and NumPy's kind of its type.
#[pyfunction]
pub fn survival_columns(
    columns: Vec<(String, char)>,
) -> PyResult<(Option<usize>, usize, usize, Option<usize>)> {
    let type_of = |kind| match kind {
        'b' => ColumnType::Flags,
        'i' | 'u' | 'f' => ColumnType::Numbers,
        'm' => ColumnType::Durations,
        'M' => ColumnType::Dates,
        _ => ColumnType::Labels,
    };
    let columns = Vec::from_iter(columns.iter().map(|(name, kind)| (name, type_of(*kind))));
    let found = SurvivalColumns::find(&columns).map_err(refusal)?;
    Ok((found.start, found.time, found.event, found.stratum))
}
