//! A subclass of Python's `BlockPenalty`: the calls into it, and what may come back.

use numpy::{
    AllowTypeChange, PyArray1, PyArrayDyn, PyArrayLikeDyn, PyArrayMethods, PyUntypedArrayMethods,
};
use prox_core::testkit::TestKit;
use prox_core::{BlockProperties, Constraint};
use prox_models::HostError;
use prox_models::host::{Declarations, ForeignPenalty, PenaltyCallbacks};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyString, PyTuple};

use crate::error::refusal;

/// The package's dataclass.
#[derive(FromPyObject)]
pub struct Source {
    penalty: Py<PyAny>,
    concavity: f64,
    is_batched: bool,
    constraint: Option<String>,
    ridge: f64,
}

impl Source {
    pub fn penalty(&self, py: Python<'_>) -> PyResult<ForeignPenalty> {
        let constraint = match self.constraint.as_deref() {
            None => Constraint::Undeclared,
            Some("none") => Constraint::None,
            Some("signs") => Constraint::Signs,
            Some("bounds") => Constraint::Bounds,
            Some(other) => {
                let text =
                    format!(r#"constraint is {other:?}, but must be "none", "signs" or "bounds""#);
                return Err(PyValueError::new_err(text));
            }
        };
        let properties =
            BlockProperties { constraint, ridge: self.ridge, ..BlockProperties::default() };
        let declared =
            Declarations { concavity: self.concavity, is_batched: self.is_batched, properties };
        ForeignPenalty::new(Methods(self.penalty.clone_ref(py)), declared).map_err(refusal)
    }
}

/// Runs the test kit on groups of these `sizes`.
#[pyfunction]
pub fn check_penalty(
    py: Python<'_>,
    source: Source,
    sizes: Vec<usize>,
    trials: usize,
    scale: f64,
    seed: u64,
) -> PyResult<()> {
    source.penalty(py)?.test(&TestKit { seed, trials, scale }, &sizes).map_err(refusal)
}

struct Methods(Py<PyAny>);

impl Methods {
    fn call<T>(
        &self,
        call: impl FnOnce(Python<'_>, &Bound<'_, PyAny>) -> PyResult<T>,
    ) -> Result<T, HostError> {
        Ok(Python::attach(|py| call(py, self.0.bind(py)))?)
    }
}

impl PenaltyCallbacks for Methods {
    fn value(&self, group: usize, x: &[f64]) -> Result<f64, HostError> {
        self.call(|py, penalty| {
            let (method, mut value) = (intern!(py, "value"), [0.0]);
            let result = penalty.call_method1(method, (PyArray1::from_slice(py, x), group))?;
            match result.cast::<PyFloat>() {
                Ok(number) => Ok(number.value()),
                Err(_) => read(method, &result, &[], &mut value).map(|()| value[0]),
            }
        })
    }

    fn prox(&self, group: usize, x: &[f64], step: f64, out: &mut [f64]) -> Result<(), HostError> {
        self.call(|py, penalty| {
            let method = intern!(py, "prox");
            let result =
                penalty.call_method1(method, (PyArray1::from_slice(py, x), step, group))?;
            read(method, &result, &[x.len()], out)
        })
    }

    fn batch_values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) -> Result<(), HostError> {
        self.call(|py, penalty| {
            let (method, shape) =
                (intern!(py, "batch_value"), [groups.len(), x.len() / groups.len()]);
            let arguments = (PyArray1::from_slice(py, x).reshape(shape)?, indices(py, groups));
            read(method, &penalty.call_method1(method, arguments)?, &shape[..1], out)
        })
    }

    fn batch_prox(
        &self,
        groups: &[usize],
        x: &[f64],
        steps: &[f64],
        out: &mut [f64],
    ) -> Result<(), HostError> {
        self.call(|py, penalty| {
            let (method, shape) =
                (intern!(py, "batch_prox"), [groups.len(), x.len() / groups.len()]);
            let blocks = PyArray1::from_slice(py, x).reshape(shape)?;
            let arguments = (blocks, PyArray1::from_slice(py, steps), indices(py, groups));
            read(method, &penalty.call_method1(method, arguments)?, &shape, out)
        })
    }
}

fn indices<'py>(py: Python<'py>, groups: &[usize]) -> Bound<'py, PyArray1<isize>> {
    PyArray1::from_iter(py, groups.iter().map(|&k| k as isize))
}

/// Copies a `result` of this `shape`, row by row.
fn read(
    method: &Bound<'_, PyString>,
    result: &Bound<'_, PyAny>,
    shape: &[usize],
    out: &mut [f64],
) -> PyResult<()> {
    // NumPy would read `None` as NaN.
    let array = result.extract::<PyArrayLikeDyn<'_, f64, AllowTypeChange>>().ok();
    let Some(array) = array.filter(|_| !result.is_none()) else {
        let found = result.get_type().name()?;
        let text = format!("the penalty's {method} returned {found}, but must return numbers");
        return Err(PyTypeError::new_err(text));
    };
    if result.cast::<PyArrayDyn<f32>>().is_ok() {
        let text =
            format!("the penalty's {method} returned float32, but a certificate needs float64");
        return Err(PyTypeError::new_err(text));
    } else if array.shape() != shape {
        let [found, shape] = [array.shape(), shape].map(|shape| PyTuple::new(result.py(), shape));
        let text =
            format!("the penalty's {method} returned the shape {}, and not {}", found?, shape?);
        return Err(PyValueError::new_err(text));
    }
    match array.as_slice().ok().filter(|_| array.is_c_contiguous()) {
        Some(entries) => out.copy_from_slice(entries),
        None => out.iter_mut().zip(array.as_array()).for_each(|(out, entry)| *out = *entry),
    }
    Ok(())
}
