use std::sync::Arc;

use prox_models::{FactorKind, LevelType};
use pyo3::prelude::*;

use crate::error::{choose, refusal};
use crate::matrix::Vector;

const LEVEL_TYPES: [(&str, LevelType); 2] =
    [("text", LevelType::Text), ("number", LevelType::Number)];

#[derive(FromPyObject)]
enum Values {
    Numbers(Vector<f64>),
    /// Also whether the levels are text or numbers, if they are all of one type, and whether they are declared.
    Levels(Vector<i32>, Vec<String>, Option<String>, bool),
}

#[pyclass(frozen, module = "proximal_rs._native")]
pub struct Frame(pub Arc<prox_models::Frame>);

#[pymethods]
impl Frame {
    #[new]
    fn new(variables: Vec<(String, Values)>) -> PyResult<Self> {
        let add = |frame: prox_models::Frame, (name, values)| match values {
            Values::Numbers(numbers) => frame.numbers(name, numbers.0),
            Values::Levels(codes, levels, level_type, is_declared) => {
                let level_type = level_type
                    .map(|name| choose("a level's type", &name, &LEVEL_TYPES))
                    .transpose()?;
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
