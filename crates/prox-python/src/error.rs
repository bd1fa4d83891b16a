use prox_design::DesignError;
use prox_losses::LossError;
use prox_models::ModelError;
use prox_solvers::SolveError;
use pyo3::PyErr;
use pyo3::exceptions::PyValueError;

const NO_GRID: &str = "no alpha sets every group to zero under this penalty, so there is no default grid: pass alphas";
const UNGROUPED: &str = r#"list them in groups, or pass ungrouped="single" for a group each, ungrouped="unpenalized" to keep them in every model, or ungrouped="drop""#;

/// An `OSError`, or else a `ValueError` that names arguments as Python does.
pub fn refusal(error: impl Into<ModelError>) -> PyErr {
    PyValueError::new_err(match error.into() {
        ModelError::Io(error) => return error.into(),
        ModelError::Design(error @ DesignError::Entry { .. }) => {
            error.to_string().replacen('x', "X", 1)
        }
        ModelError::Loss(LossError::TooSmall { argument: "weights", largest: 0.0, .. }) => {
            "sample_weight is zero in every row".into()
        }
        ModelError::Loss(LossError::Invalid(text)) => text.replace("delta is", "huber_delta is"),
        ModelError::Solve(SolveError::NoLambdaMax { .. }) => NO_GRID.into(),
        ModelError::Missing { name, row } => format!(
            r#"the column {name:?} is missing (NaN) in row {row}: fill or drop it, or fit with missing="indicate""#
        ),
        ModelError::Ungrouped { columns } => {
            format!("{} in no group: {UNGROUPED}", ModelError::some_columns(&columns))
        }
        ModelError::Loss(error) => error
            .to_string()
            .replace("weights", "sample_weight")
            .replace("offsets", "offset")
            .replace(" x ", " X "),
        error => error.to_string(),
    })
}

/// The choice of this name, or an error that lists them all.
pub fn choose<T: Clone>(place: &str, name: &str, choices: &[(&str, T)]) -> Result<T, ModelError> {
    let found = choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1.clone());
    found.ok_or_else(|| ModelError::Value {
        place: place.into(),
        value: format!("{name:?}"),
        allowed: format!("one of {:?}", Vec::from_iter(choices.iter().map(|choice| choice.0))),
    })
}
