use std::path::PathBuf;

use prox_design::{BedError, Design, GenotypeColumns, Genotypes, Marker};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A `.bed` file that stays mapped between fits.
#[pyclass(frozen, module = "proximal_rs._native")]
pub struct BedFile(pub Genotypes<'static>);

#[pymethods]
impl BedFile {
    #[new]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| Genotypes::open_bed(path)).map(Self).map_err(|error| match &error {
            BedError::Io { source, .. } => {
                std::io::Error::new(source.kind(), error.to_string()).into()
            }
            _ => PyValueError::new_err(error.to_string()),
        })
    }

    fn marker_names(&self) -> Vec<String> {
        self.0.markers().map_or(Vec::new(), |all| all.iter().map(Marker::name).collect())
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.n_rows(), self.0.n_cols())
    }
}
