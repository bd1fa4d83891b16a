//! NumPy's memory, borrowed for use without the GIL.

#![allow(unsafe_code)]

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use prox_design::faer::MatRef;
use prox_design::{DesignError, DesignRef, Element, IntoDesign, SparseIndex, SparseMatrix};
use pyo3::exceptions::{PyMemoryError, PyTypeError};
use pyo3::prelude::*;

/// A dense array, or `(is_csr, shape, indptr, indices, data)`.
pub struct Matrix(Box<dyn Source>);

trait Source: Send + Sync {
    fn design(&self) -> Result<DesignRef<'_>, DesignError>;
}

impl Matrix {
    /// Checks the entries, which reads them all.
    pub fn design(&self) -> Result<DesignRef<'_>, DesignError> {
        self.0.design()
    }
}

/// An array's first entry, and the reference that keeps it alive.
struct Held<T> {
    first: *const T,
    _array: Py<PyAny>,
}

// SAFETY: the memory is only read, and NumPy neither frees nor moves it while it is referenced.
unsafe impl<T: Sync> Send for Held<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Held<T> {}

struct Dense<T> {
    held: Held<T>,
    shape: [usize; 2],
    strides: [isize; 2],
}

impl<T: Element + numpy::Element> Dense<T> {
    fn borrow(x: &Bound<'_, PyAny>) -> Option<Matrix> {
        let array = x.cast::<PyArray2<T>>().ok().filter(|array| array.data().is_aligned())?;
        let (shape, size) = ([0, 1].map(|axis| array.shape()[axis]), size_of::<T>() as isize);
        // An axis of length 1 may have any stride.
        let bytes = [0, 1].map(|axis| if shape[axis] > 1 { array.strides()[axis] } else { size });
        let held = Held { first: array.data().cast_const(), _array: x.clone().unbind() };
        let dense = Self { held, shape, strides: bytes.map(|bytes| bytes / size) };
        bytes.iter().all(|bytes| bytes % size == 0).then(|| Matrix(Box::new(dense)))
    }
}

impl<T: Element> Source for Dense<T> {
    fn design(&self) -> Result<DesignRef<'_>, DesignError> {
        let Self { held, shape: [n_rows, n_cols], strides: [down, across] } = self;
        // SAFETY: these are the aligned pointer, shape and strides of an array that `held` keeps.
        unsafe { MatRef::from_raw_parts(held.first, *n_rows, *n_cols, *down, *across) }
            .into_design()
    }
}

struct Line<T> {
    held: Held<T>,
    len: usize,
}

impl<T: numpy::Element> Line<T> {
    fn borrow(x: &Bound<'_, PyAny>) -> Option<Self> {
        let array = x.cast::<PyArray1<T>>().ok()?;
        let held = Held { first: array.data().cast_const(), _array: x.clone().unbind() };
        (array.is_contiguous() && held.first.is_aligned()).then(|| Self { held, len: array.len() })
    }

    fn entries(&self) -> &[T] {
        // SAFETY: the array is aligned and contiguous, has `len` entries, and `held` keeps it.
        unsafe { std::slice::from_raw_parts(self.held.first, self.len) }
    }
}

struct Sparse<I, T> {
    is_csr: bool,
    shape: (usize, usize),
    pointers: Line<I>,
    indices: Line<I>,
    values: Line<T>,
}

impl<I: SparseIndex + numpy::Element, T: Element + numpy::Element> Sparse<I, T> {
    fn borrow(x: &Bound<'_, PyAny>) -> Option<Matrix> {
        let (is_csr, shape, pointers, indices, values) = x.extract().ok()?;
        let (pointers, indices) = (Line::borrow(&pointers)?, Line::borrow(&indices)?);
        let values = Line::borrow(&values)?;
        Some(Matrix(Box::new(Self { is_csr, shape, pointers, indices, values })))
    }
}

impl<I: SparseIndex + numpy::Element, T: Element + numpy::Element> Source for Sparse<I, T> {
    fn design(&self) -> Result<DesignRef<'_>, DesignError> {
        let (n_rows, n_cols) = self.shape;
        let (pointers, indices) = (self.pointers.entries(), self.indices.entries());
        let matrix = if self.is_csr {
            SparseMatrix::from_csr(n_rows, n_cols, pointers, indices, self.values.entries())
        } else {
            SparseMatrix::from_csc(n_rows, n_cols, pointers, indices, self.values.entries())
        };
        Ok(DesignRef::Owned(Box::new(matrix?)))
    }
}

impl FromPyObject<'_, '_> for Matrix {
    type Error = PyErr;

    fn extract(x: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let forms = [
            Dense::<f64>::borrow,
            Dense::<f32>::borrow,
            Sparse::<i32, f64>::borrow,
            Sparse::<i32, f32>::borrow,
            Sparse::<i64, f64>::borrow,
            Sparse::<i64, f32>::borrow,
        ];
        let matrix = forms.iter().find_map(|borrow| borrow(&x));
        matrix.ok_or_else(|| PyTypeError::new_err("X must be an aligned matrix of floats"))
    }
}

/// A copy of a one-dimensional array.
pub struct Vector<T>(pub Vec<T>);

impl<T> std::ops::Deref for Vector<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: numpy::Element + Copy> FromPyObject<'_, '_> for Vector<T> {
    type Error = PyErr;

    fn extract(x: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let line = Line::borrow(&x).ok_or_else(|| PyTypeError::new_err("not a plain vector"))?;
        let mut copy = Vec::new();
        copy.try_reserve_exact(line.len)
            .map_err(|error| PyMemoryError::new_err(error.to_string()))?;
        copy.extend(line.entries());
        Ok(Self(copy))
    }
}
