use numpy::{IntoPyArray, PyArray1};
use prox_models::{Coded, ColumnType, ModelError, Regression};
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
    pub fn weigh<'r>(&self, it: Regression<'r>) -> Regression<'r> {
        let it = self.weights.as_deref().into_iter().fold(it, Regression::weights);
        self.offsets.as_deref().into_iter().fold(it, Regression::offsets)
    }
}

#[pyclass(frozen, from_py_object, module = "proximal_rs._native")]
#[derive(Clone)]
pub struct Response(pub prox_models::Response);

impl Response {
    pub fn code(&self, family: &Family) -> Result<Coded, ModelError> {
        self.0.clone().code(family.builtin, &family.parameters)
    }
}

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
        prox_models::Response::survival(times.0, &events, strata.map(|it| it.0))
            .map(Self)
            .map_err(refusal)
    }

    fn with_starts(&self, starts: Vector<f64>) -> PyResult<Self> {
        self.0.clone().with_starts(starts.0).map(Self).map_err(refusal)
    }

    fn coded<'py>(&self, py: Python<'py>, family: &Family) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(self.code(family).map_err(refusal)?.y.into_pyarray(py))
    }
}

#[pyclass(frozen, module = "proximal_rs._native")]
pub struct SurvivalColumns(prox_models::SurvivalColumns);

#[pymethods]
impl SurvivalColumns {
    /// From each column's name and NumPy's kind of its type.
    #[new]
    fn find(columns: Vec<(String, char)>) -> PyResult<Self> {
        let type_of = |kind| match kind {
            'b' => ColumnType::Flags,
            'i' | 'u' | 'f' => ColumnType::Numbers,
            'm' => ColumnType::Durations,
            'M' => ColumnType::Dates,
            _ => ColumnType::Labels,
        };
        let columns = Vec::from_iter(columns.iter().map(|(name, kind)| (name, type_of(*kind))));
        prox_models::SurvivalColumns::find(&columns).map(Self).map_err(refusal)
    }

    #[getter]
    fn places(&self) -> (Option<usize>, usize, usize, Option<usize>) {
        (self.0.start, self.0.time, self.0.event, self.0.stratum)
    }

    fn check_strata(&self, numbers: Vector<f64>, times: Vector<f64>) -> PyResult<()> {
        self.0.check_strata(&numbers, &times).map_err(refusal)
    }
}
