//! `proximal_rs._native`: arrays in, `prox-models` results out. `_native.pyi` has the signatures.

mod bed;
mod cluster;
mod custom;
mod data;
mod error;
mod family;
mod frame;
mod matrix;
mod model;
mod problem;
mod regression;
mod settings;
mod signals;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        bed::BedFile,
        cluster::{answer, check_width, merge},
        custom::check_penalty,
        data::{Response, survival_columns},
        error::refusals,
        family::{Family, families},
        frame::Frame,
        matrix::{Encoded, marker_means, write_columns},
        model::{Model, Path},
        regression::{Regression, check_shape, deal_groups},
        settings::{check_on_cluster, default_settings},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
