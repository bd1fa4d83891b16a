//! NumPy's memory, borrowed for use without the GIL.

#![allow(unsafe_code)]

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use prox_design::faer::MatRef;
use prox_design::{CategoricalMatrix, Design, GenotypeColumns, Genotypes, Part, SideBySide};
use prox_design::{DesignError, DesignRef, Element, IntoDesign, SparseIndex, SparseMatrix};
use pyo3::exceptions::{PyMemoryError, PyTypeError};
use pyo3::prelude::*;

use crate::bed::BedFile;
use crate::error::refusal;

/// A dense array, `(is_csr, shape, indptr, indices, data)`, or `(kind, shape, …)` from `matrices.py`.
pub struct Matrix(Box<dyn Source>);

pub type Shape = (usize, usize);

trait Source: Send + Sync {
    fn design(&self) -> Result<DesignRef<'_>, DesignError>;

    fn part(&self) -> Result<Part<'_>, DesignError> {
        self.design().map(Part::Matrix)
    }
}

fn owned<'a>(design: impl Design + 'a) -> DesignRef<'a> {
    DesignRef::Owned(Box::new(design))
}

fn boxed(source: impl Source + 'static) -> Matrix {
    Matrix(Box::new(source))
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

impl<T: numpy::Element> Dense<T> {
    fn borrow(x: &Bound<'_, PyAny>) -> Option<Self> {
        let array = x.cast::<PyArray2<T>>().ok().filter(|array| array.data().is_aligned())?;
        let (shape, size) = ([0, 1].map(|axis| array.shape()[axis]), size_of::<T>() as isize);
        // An axis of length 1 may have any stride.
        let bytes = [0, 1].map(|axis| if shape[axis] > 1 { array.strides()[axis] } else { size });
        let held = Held { first: array.data().cast_const(), _array: x.clone().unbind() };
        let dense = Self { held, shape, strides: bytes.map(|bytes| bytes / size) };
        bytes.iter().all(|bytes| bytes % size == 0).then_some(dense)
    }

    fn view(&self) -> MatRef<'_, T> {
        let Self { held, shape: [n_rows, n_cols], strides: [down, across] } = self;
        // SAFETY: these are the aligned pointer, shape and strides of an array that `held` keeps.
        unsafe { MatRef::from_raw_parts(held.first, *n_rows, *n_cols, *down, *across) }
    }
}

impl<T: Element + numpy::Element> Source for Dense<T> {
    fn design(&self) -> Result<DesignRef<'_>, DesignError> {
        self.view().into_design()
    }
}

/// Genotypes, and any means that the user gave for the missing ones.
struct Markers(Calls, Option<Vector<f64>>);

enum Calls {
    /// With the code of a missing call, and any file that they were copied from.
    Bytes(Dense<i8>, Option<i8>, Option<Py<BedFile>>),
    Bed(Py<BedFile>),
}

impl Markers {
    fn borrow(x: &Bound<'_, PyAny>) -> Option<Self> {
        if let Some(bytes) = Dense::borrow(x) {
            Some(Self(Calls::Bytes(bytes, None, None), None))
        } else if let Ok((_, _, file, means)) = x.extract::<(String, Shape, _, _)>() {
            Some(Self(Calls::Bed(file), means))
        } else {
            let (_, _, calls, code, file, means) =
                x.extract::<(String, Shape, _, _, _, _)>().ok()?;
            Some(Self(Calls::Bytes(Dense::borrow(&calls)?, code, file), means))
        }
    }

    fn genotypes(&self) -> Result<Genotypes<'_>, DesignError> {
        let x = match &self.0 {
            Calls::Bytes(bytes, None, _) => Genotypes::from_faer(bytes.view())?,
            Calls::Bytes(bytes, Some(code), file) => {
                let calls = Genotypes::from_faer(bytes.view())?.with_missing(*code);
                match file.as_ref().and_then(|file| file.get().0.markers()) {
                    Some(markers) => calls.with_markers(markers.clone())?,
                    None => calls,
                }
            }
            Calls::Bed(file) => file.get().0.clone(),
        };
        if let Some(means) = &self.1 { x.with_means(means) } else { Ok(x) }
    }
}

impl Source for Markers {
    fn design(&self) -> Result<DesignRef<'_>, DesignError> {
        self.genotypes().map(owned)
    }
}

/// A factor's codes and its number of levels.
struct Factor(Line<i32>, usize);

impl Factor {
    fn borrow(x: &Bound<'_, PyAny>) -> Option<Matrix> {
        let (_, (_, n_levels), codes) = x.extract::<(String, Shape, _)>().ok()?;
        Some(boxed(Self(Line::borrow(&codes)?, n_levels)))
    }
}

impl Source for Factor {
    fn design(&self) -> Result<DesignRef<'_>, DesignError> {
        CategoricalMatrix::new(self.0.entries(), self.1).map(owned)
    }

    fn part(&self) -> Result<Part<'_>, DesignError> {
        CategoricalMatrix::new(self.0.entries(), self.1).map(Part::Factor)
    }
}

/// A frame's rows in one model's columns.
#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Encoded(pub DesignRef<'static>);

impl Source for Py<Encoded> {
    fn design(&self) -> Result<DesignRef<'_>, DesignError> {
        Ok(DesignRef::Borrowed(&*self.get().0))
    }
}

struct Parts(Vec<Matrix>);

impl Parts {
    fn borrow(x: &Bound<'_, PyAny>) -> Option<Matrix> {
        x.extract::<(String, Shape, _)>().ok().map(|form| boxed(Self(form.2)))
    }
}

impl Source for Parts {
    fn design(&self) -> Result<DesignRef<'_>, DesignError> {
        let (mut parts, mut n_before) = (Vec::new(), 0);
        for x in &self.0 {
            let part = x.0.part().map_err(|mut error| {
                if let DesignError::Entry { column, .. } = &mut error {
                    *column += n_before;
                }
                error
            })?;
            n_before += part.design().n_cols();
            parts.push(part);
        }
        SideBySide::new(parts).map(owned)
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
    shape: Shape,
    pointers: Line<I>,
    indices: Line<I>,
    values: Line<T>,
}

impl<I: SparseIndex + numpy::Element, T: Element + numpy::Element> Sparse<I, T> {
    fn borrow(x: &Bound<'_, PyAny>) -> Option<Matrix> {
        let (is_csr, shape, pointers, indices, values) = x.extract().ok()?;
        let (pointers, indices) = (Line::borrow(&pointers)?, Line::borrow(&indices)?);
        let values = Line::borrow(&values)?;
        Some(boxed(Self { is_csr, shape, pointers, indices, values }))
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
        matrix.map(owned)
    }
}

impl FromPyObject<'_, '_> for Matrix {
    type Error = PyErr;

    fn extract(x: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        type Form = fn(&Bound<'_, PyAny>) -> Option<Matrix>;
        let forms: [Form; _] = [
            |x| Dense::<f64>::borrow(x).map(boxed),
            |x| Dense::<f32>::borrow(x).map(boxed),
            Sparse::<i32, f64>::borrow,
            Sparse::<i32, f32>::borrow,
            Sparse::<i64, f64>::borrow,
            Sparse::<i64, f32>::borrow,
            |x| Markers::borrow(x).map(boxed),
            Factor::borrow,
            Parts::borrow,
            |x| x.extract::<(String, Shape, Py<Encoded>)>().ok().map(|form| boxed(form.2)),
        ];
        let matrix = forms.iter().find_map(|borrow| borrow(&x));
        matrix.ok_or_else(|| PyTypeError::new_err("X must be an aligned matrix of floats"))
    }
}

/// What the missing calls of some genotypes stand for.
#[pyfunction]
pub fn marker_means<'py>(x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let markers = Markers::borrow(x).ok_or_else(|| PyTypeError::new_err("not genotypes"))?;
    let means = x.py().detach(|| markers.genotypes().map(|x| x.means().unwrap_or(&[]).to_vec()));
    Ok(means.map_err(refusal)?.into_pyarray(x.py()))
}

/// Adds the columns from `first` on to the rows of `out`.
#[pyfunction]
pub fn write_columns(x: Matrix, first: usize, out: &Bound<'_, PyArray2<f64>>) -> PyResult<()> {
    let (x, mut out) = (x.design().map_err(refusal)?, out.try_readwrite()?);
    let lines = out.as_slice_mut()?.chunks_exact_mut(x.n_rows());
    (first..x.n_cols()).zip(lines).for_each(|(j, line)| x.add_product(&[j], &[1.0], line));
    Ok(())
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
