use prox_core::Target;
use prox_losses::Builtin;
use prox_models::FamilySpec;
use pyo3::prelude::*;

use crate::error::refusal;

/// An entry in the table of families, with its parameters. The package knows it by its facts.
#[pyclass(frozen, from_py_object, module = "proximal_rs._native")]
#[derive(Clone)]
pub struct Family {
    pub spec: FamilySpec,
    #[pyo3(get)]
    name: &'static str,
    #[pyo3(get)]
    target: &'static str,
    #[pyo3(get)]
    is_least_squares: bool,
    #[pyo3(get)]
    refuses_negative_values: bool,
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
        let refuses_negative_values = facts.target == Target::Values
            && builtin.build(&[]).is_ok_and(|family| family.check(-1.0).is_err());
        Ok(Self {
            spec: FamilySpec { name: builtin.name.into(), parameters: Vec::from_iter(parameter) },
            name: builtin.name,
            target,
            is_least_squares: facts.is_quadratic(),
            refuses_negative_values,
        })
    }

    fn __getnewargs__(&self) -> (&str, Option<f64>) {
        (self.name, self.spec.parameters.first().copied())
    }
}

#[pyfunction]
pub fn families() -> Vec<&'static str> {
    Builtin::ALL.iter().map(|builtin| builtin.name).collect()
}
