use proximal::{
    BlockPenalty, GroupElasticNet, GroupMcp, GroupNormL2, GroupScad, NonNegative, PenaltyError,
    SparseGroupLasso,
};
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
    pub fn is_plain(&self) -> bool {
        !self.positive && matches!(&*self.name, "group_lasso" | "latent")
    }

    /// The penalty on the groups of `base`, with its weights.
    pub fn make(
        &self,
        base: GroupNormL2,
        n_responses: usize,
    ) -> Result<Box<dyn BlockPenalty>, PenaltyError> {
        let (value, groups, weights) = (self.parameter, base.groups().clone(), base.weights());
        let penalty: Box<dyn BlockPenalty> = match &*self.name {
            "elastic_net" => {
                Box::new(GroupElasticNet::new(1.0, value, groups)?.with_weights(weights)?)
            }
            "mcp" => Box::new(GroupMcp::new(1.0, value, groups)?.with_weights(weights)?),
            "scad" => Box::new(GroupScad::new(1.0, value, groups)?.with_weights(weights)?),
            "sparse" => {
                let mut sparse =
                    SparseGroupLasso::new(1.0, value, groups)?.with_weights(weights)?;
                if let Some(Vector(each)) = &self.entry_weights {
                    let all =
                        each.iter().flat_map(|&weight| std::iter::repeat_n(weight, n_responses));
                    sparse = sparse.with_entry_weights(Vec::from_iter(all))?;
                }
                Box::new(sparse)
            }
            _ => Box::new(base),
        };
        Ok(if self.positive { Box::new(NonNegative::from(penalty)) } else { penalty })
    }
}
