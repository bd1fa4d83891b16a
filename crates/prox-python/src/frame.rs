use std::sync::Arc;

use prox_models::{FactorKind, LevelType};
use pyo3::prelude::*;

use crate::error::refusal;
use crate::matrix::Vector;

#[derive(FromPyObject)]
enum Values {
    Numbers(Vector<f64>),
    /// Also whether the levels are numbers or text, if they are all of one type, and whether they are declared.
    Levels(Vector<i32>, Vec<String>, Option<bool>, bool),
}

#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Frame(pub Arc<prox_models::Frame>);

#[pymethods]
impl Frame {
    #[new]
    fn new(variables: Vec<(String, Values)>) -> PyResult<Self> {
        let add = |frame: prox_models::Frame, (name, values)| match values {
            Values::Numbers(numbers) => frame.numbers(name, numbers.0),
            Values::Levels(codes, levels, are_numbers, is_declared) => {
                let level_type =
                    are_numbers.map(
                        |are_numbers| if are_numbers { LevelType::Number } else { LevelType::Text },
                    );
                frame.coded_as(
                    name,
                    codes.0,
                    levels,
                    FactorKind { level_type, may_be_identifier: !is_declared },
                )
            }
        };
        Ok(Self(variables.into_iter().try_fold(Default::default(), add).map_err(refusal)?.into()))
    }

    #[staticmethod]
    fn check_shape(n_rows: usize, n_variables: usize) -> PyResult<()> {
        prox_models::Frame::check_shape(n_rows, n_variables).map_err(refusal)
    }
}
