use prox_models::PenaltyShape;
use pyo3::prelude::*;

use crate::matrix::Vector;

/// What one of the package's penalty objects stands for.
#[pyclass(frozen, from_py_object, module = "proximal_rs._native")]
#[derive(Clone)]
pub struct Penalty(pub PenaltyShape);

#[pymethods]
impl Penalty {
    #[staticmethod]
    fn group_lasso() -> Self {
        Self(PenaltyShape::GroupLasso)
    }

    #[staticmethod]
    fn sparse(l1_ratio: f64, entry_weights: Option<Vector<f64>>) -> Self {
        Self(PenaltyShape::Sparse { l1_ratio, entry_weights: entry_weights.map(|it| it.0) })
    }

    #[staticmethod]
    fn elastic_net(l1_ratio: f64) -> Self {
        Self(PenaltyShape::ElasticNet { l1_ratio })
    }

    #[staticmethod]
    fn mcp(gamma: f64) -> Self {
        Self(PenaltyShape::Mcp { gamma })
    }

    #[staticmethod]
    fn scad(gamma: f64) -> Self {
        Self(PenaltyShape::Scad { gamma })
    }
}
