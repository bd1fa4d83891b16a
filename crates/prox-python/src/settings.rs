//! The settings by their names, which are those of [`FitSpec`]'s serde form.

use prox_models::FitSpec;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use pythonize::{depythonize, pythonize};
use serde::Deserialize;

use crate::error::refusal;
use crate::family::Family;

/// Flattened fields are read by the types that their values have. So `True` is no number, and 1 is no flag.
#[derive(Deserialize)]
struct StrictlyTyped {
    #[serde(flatten)]
    spec: FitSpec,
}

#[pyfunction]
pub fn default_settings(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    Ok(pythonize(py, &FitSpec::default())?)
}

/// Consults the table of refusals before the first pass over a cluster, which the package needs to pose its problem.
#[pyfunction]
pub fn check_on_cluster(family: Family, settings: &Bound<'_, PyDict>) -> PyResult<()> {
    read(settings, &family)?.check_on_cluster().map_err(refusal)
}

pub fn read(settings: &Bound<'_, PyDict>, family: &Family) -> PyResult<FitSpec> {
    let spec = depythonize(settings).map(|StrictlyTyped { spec }| spec).or_else(|error| {
        // serde does not say which flattened field it has refused.
        for (name, value) in settings {
            let alone = [(&name, &value)].into_py_dict(settings.py())?;
            if let Err(cause) = depythonize::<StrictlyTyped>(&alone) {
                return Err(explained(format!("{name} is {value:?}"), &cause.to_string()));
            }
        }
        Err(error.into())
    })?;
    Ok(FitSpec { family: Some(family.spec.clone()), ..spec })
}

/// What was `given`, with serde's `cause` in words for users of Python.
fn explained(given: String, cause: &str) -> PyErr {
    let text = match cause.rsplit_once(", expected ").map(|parts| parts.1) {
        Some("f64") => format!("{given}, but must be a number"),
        Some("any value") => format!("{given}, which is too large"),
        Some("usize" | "u64") => format!("{given}, but must be a whole number of at least 0"),
        Some("a boolean") => format!("{given}, but must be True or False"),
        Some(expected) => format!("{given}, but must be {}", expected.replace('`', "\"")),
        None => format!("{given}: {cause}"),
    };
    let is_of_another_type = !cause.ends_with("any value")
        && (cause.starts_with("invalid type") || cause.starts_with("unsupported type"));
    if is_of_another_type { PyTypeError::new_err(text) } else { PyValueError::new_err(text) }
}
