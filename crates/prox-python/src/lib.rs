//! `proximal_rs._native`: arrays in, `prox-models` results out. `_native.pyi` has the signatures.

mod cluster;
mod error;
mod matrix;
mod model;
mod penalty;
mod regression;
mod response;
mod worker;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::cluster::{answer, check_width, merge};
    #[pymodule_export]
    use crate::model::{Model, Path};
    #[pymodule_export]
    use crate::regression::{Regression, check_shape};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
