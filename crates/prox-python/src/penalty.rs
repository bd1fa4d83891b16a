use proximal::{PenaltyShape, PenaltySpec};
use pyo3::prelude::*;

use crate::matrix::Vector;

/// One of the package's penalty objects, and the option `positive`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Penalty {
    pub name: String,
    parameter: f64,
    entry_weights: Option<Vector<f64>>,
    positive: bool,
}

impl Penalty {
    pub fn spec(&self) -> PenaltySpec {
        let entry_weights = self.entry_weights.as_ref().map(|weights| weights.0.clone());
        let shape = match &*self.name {
            "elastic_net" => PenaltyShape::ElasticNet { l1_ratio: self.parameter },
            "mcp" => PenaltyShape::Mcp { gamma: self.parameter },
            "scad" => PenaltyShape::Scad { gamma: self.parameter },
            "sparse" => PenaltyShape::Sparse { l1_ratio: self.parameter, entry_weights },
            _ => PenaltyShape::GroupLasso,
        };
        PenaltySpec { shape, is_positive: self.positive }
    }
}
