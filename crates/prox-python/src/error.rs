use prox_models::host::Dialect;
use prox_models::{Feature, ModelError, REFUSALS};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(proximal_rs.exceptions, UnsupportedError);

const PYTHON: Dialect = Dialect {
    x: "X",
    weights: "sample_weight",
    offsets: "offset",
    to_accept_missing: r#"fill or drop it, or fit with missing="indicate""#,
    to_settle_ungrouped: r#"list them in groups, or pass ungrouped="single" for a group each, ungrouped="unpenalized" to keep them in every model, or ungrouped="drop""#,
    to_allow_overlap: "to let them share it, pass groups=Overlapping(groups)",
    to_declare_bounds: r#"set constraint = "bounds" in its class"#,
    to_give_alphas: "pass alphas",
};

pub fn refusal(error: impl Into<ModelError>) -> PyErr {
    match error.into() {
        ModelError::Io(error) => error.into(),
        ModelError::Host(error) => error
            .downcast()
            .map_or_else(|other| PyRuntimeError::new_err(other.to_string()), |own| *own),
        ModelError::Unsupported(refusal) => {
            UnsupportedError::new_err((refusal.to_string(), names(refusal.features)))
        }
        error @ ModelError::Panicked => PyRuntimeError::new_err(error.to_string()),
        error => PyValueError::new_err(PYTHON.describe(error)),
    }
}

fn names(features: &[Feature]) -> Vec<String> {
    features.iter().map(Feature::to_string).collect()
}

/// Each refusal's features, its reason, and what to do instead.
#[pyfunction]
pub fn refusals() -> Vec<(Vec<String>, &'static str, &'static str)> {
    REFUSALS
        .iter()
        .map(|refusal| (names(refusal.features), refusal.reason, refusal.instead))
        .collect()
}
