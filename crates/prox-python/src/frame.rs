use std::sync::Arc;

use pyo3::prelude::*;

use crate::error::refusal;
use crate::matrix::Vector;

#[derive(FromPyObject)]
enum Values {
    Numbers(Vector<f64>),
    Levels(Vector<i32>, Vec<String>),
}

#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Frame(pub Arc<prox_models::Frame>);

#[pymethods]
impl Frame {
    #[new]
    fn new(variables: Vec<(String, Values)>) -> PyResult<Self> {
        let add = |frame: prox_models::Frame, (name, values)| match values {
            Values::Numbers(numbers) => frame.numbers(name, numbers.0),
            Values::Levels(codes, levels) => frame.coded(name, codes.0, levels),
        };
        Ok(Self(variables.into_iter().try_fold(Default::default(), add).map_err(refusal)?.into()))
    }

    fn pairs(&self, terms: Terms) -> PyResult<Vec<[usize; 2]>> {
        terms.native().pairs(&self.0.names()).map_err(refusal)
    }
}

#[derive(FromPyObject, Clone)]
pub struct Terms {
    is_additive: bool,
    splines: Vec<String>,
    linear: Vec<String>,
    has_all_pairs: bool,
    interactions: Vec<[String; 2]>,
    unpenalised: Vec<String>,
    indicates_missing: bool,
}

impl Terms {
    pub fn native(self) -> prox_models::Terms {
        let Self {
            is_additive,
            splines,
            linear,
            has_all_pairs,
            interactions,
            unpenalised,
            indicates_missing,
        } = self;
        prox_models::Terms {
            is_additive,
            splines,
            linear,
            has_all_pairs,
            interactions,
            unpenalised,
            indicates_missing,
        }
    }
}
