use prox_core::Target;
use prox_losses::Builtin;
use pyo3::prelude::*;

use crate::error::refusal;

/// An entry in the table of families, with its parameters. The package knows it by its facts.
#[pyclass(frozen, from_py_object, module = "proximal_rs._native")]
#[derive(Clone)]
pub struct Family {
    pub builtin: &'static Builtin,
    pub parameters: Vec<f64>,
    #[pyo3(get)]
    name: &'static str,
    #[pyo3(get)]
    target: &'static str,
    #[pyo3(get)]
    is_least_squares: bool,
}

#[pymethods]
impl Family {
    /// A family without a `parameter` ignores it.
    #[new]
    #[pyo3(signature = (name, parameter = None))]
    pub fn new(name: &str, parameter: Option<f64>) -> PyResult<Self> {
        let builtin = Builtin::named(name).map_err(refusal)?;
        let facts = builtin.facts();
        let target = match facts.target {
            Target::Values => "values",
            Target::Binary => "binary",
            Target::Classes => "classes",
            Target::Survival => "survival",
        };
        let parameters = Vec::from_iter(parameter);
        let is_least_squares = facts.is_quadratic();
        Ok(Self { builtin, parameters, name: builtin.name, target, is_least_squares })
    }

    fn __getnewargs__(&self) -> (&str, Option<f64>) {
        (self.name, self.parameters.first().copied())
    }

    #[getter]
    fn refuses_negative_values(&self) -> bool {
        self.target == "values" && self.builtin.build(&[]).is_ok_and(|it| it.check(-1.0).is_err())
    }
}

#[pyfunction]
pub fn families() -> Vec<&'static str> {
    Builtin::ALL.iter().map(|builtin| builtin.name).collect()
}
