//! The calls into Python, and what may come back.

use std::sync::OnceLock;

use numpy::{
    AllowTypeChange, PyArray1, PyArrayDyn, PyArrayLikeDyn, PyArrayMethods, PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

/// The package's dataclass.
#[derive(FromPyObject)]
pub struct Source {
    penalty: Py<PyAny>,
    concavity: f64,
    is_batched: bool,
}

/// After a failure, every value is 0 and every prox is zeros, on which a solver soon asks its observer.
pub struct Script {
    penalty: Py<PyAny>,
    pub concavity: f64,
    pub is_batched: bool,
    failure: OnceLock<PyErr>,
}

impl Script {
    pub fn new(py: Python<'_>, source: &Source) -> Self {
        let Source { ref penalty, concavity, is_batched } = *source;
        Self { penalty: penalty.clone_ref(py), concavity, is_batched, failure: OnceLock::new() }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Keeps `error`, unless it is only the result of an earlier one.
    pub fn fail(&self, error: PyErr) {
        let _ = self.failure.set(error);
    }

    pub fn outcome(&self) -> PyResult<()> {
        self.failure.get().map_or(Ok(()), |error| Err(Python::attach(|py| error.clone_ref(py))))
    }

    fn call(
        &self,
        out: &mut [f64],
        call: impl FnOnce(&Bound<'_, PyAny>, &mut [f64]) -> PyResult<()>,
    ) {
        if !self.has_failed() {
            Python::attach(|py| {
                call(self.penalty.bind(py), out).unwrap_or_else(|it| self.fail(it))
            });
        }
        if self.has_failed() {
            out.fill(0.0);
        }
    }

    pub fn value(&self, k: usize, x: &[f64]) -> f64 {
        let mut value = [0.0];
        self.call(&mut value, |penalty, out| {
            let (py, method) = (penalty.py(), intern!(penalty.py(), "value"));
            let result = penalty.call_method1(method, (PyArray1::from_slice(py, x), k))?;
            match result.cast::<pyo3::types::PyFloat>() {
                Ok(number) => out[0] = number.value(),
                Err(_) => read(method, &result, &[], out)?,
            }
            check_value(method, k, x, out[0])
        });
        value[0]
    }

    pub fn prox(&self, k: usize, x: &[f64], step: f64, out: &mut [f64]) {
        self.call(out, |penalty, out| {
            let (py, method) = (penalty.py(), intern!(penalty.py(), "prox"));
            let result = penalty.call_method1(method, (PyArray1::from_slice(py, x), step, k))?;
            read(method, &result, &[x.len()], out)?;
            check_prox(method, k, x, step, out)
        });
    }

    /// For `groups` of one size, which is not 0.
    pub fn values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) {
        self.call(out, |penalty, out| {
            let (py, method) = (penalty.py(), intern!(penalty.py(), "batch_value"));
            let size = x.len() / groups.len();
            let rows = PyArray1::from_slice(py, x).reshape([groups.len(), size])?;
            let result = penalty.call_method1(method, (rows, indices(py, groups)))?;
            read(method, &result, &[groups.len()], out)?;
            let mut each = groups.iter().zip(x.chunks(size)).zip(&*out);
            each.try_for_each(|((&k, x), &value)| check_value(method, k, x, value))
        });
    }

    /// Likewise.
    pub fn proxes(&self, groups: &[usize], x: &[f64], steps: &[f64], out: &mut [f64]) {
        self.call(out, |penalty, out| {
            let (py, method) = (penalty.py(), intern!(penalty.py(), "batch_prox"));
            let size = x.len() / groups.len();
            let rows = PyArray1::from_slice(py, x).reshape([groups.len(), size])?;
            let arguments = (rows, PyArray1::from_slice(py, steps), indices(py, groups));
            read(method, &penalty.call_method1(method, arguments)?, &[groups.len(), size], out)?;
            let mut each = x.chunks(size).zip(out.chunks(size)).enumerate();
            each.try_for_each(|(i, (x, out))| check_prox(method, groups[i], x, steps[i], out))
        });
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
        let [found, shape] = [array.shape(), shape].map(|it| PyTuple::new(result.py(), it));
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

/// A solver's trial point may have overflowed, which is no fault of the penalty.
fn is_finite(x: &[f64]) -> bool {
    x.iter().all(|entry| entry.is_finite())
}

fn check_value(method: &Bound<'_, PyString>, k: usize, x: &[f64], value: f64) -> PyResult<()> {
    if value > f64::NEG_INFINITY || !is_finite(x) {
        return Ok(());
    }
    let text = format!("the penalty's {method} returned {value} for x = {x:?} in group {k}");
    Err(PyValueError::new_err(text))
}

fn check_prox(
    method: &Bound<'_, PyString>,
    k: usize,
    x: &[f64],
    step: f64,
    out: &[f64],
) -> PyResult<()> {
    if is_finite(out) || !is_finite(x) {
        return Ok(());
    }
    Err(PyValueError::new_err(format!(
        "the penalty's {method} returned {out:?} for x = {x:?} and step = {step:?} in group {k}"
    )))
}
