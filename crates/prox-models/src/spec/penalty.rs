use prox_core::{
    BlockPenalty, GroupElasticNet, GroupMcp, GroupNormL2, GroupScad, NonNegative, PenaltyError,
    SparseGroupLasso,
};

/// A built-in penalty without its groups and weights, which each fit supplies.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::{PenaltyShape, PenaltySpec, Regression};
/// let x = mat![[1.0], [3.0]];
/// let penalty = PenaltySpec { shape: PenaltyShape::Mcp { gamma: 3.0 }, is_positive: true };
/// let model = Regression::new(&x, &[4.0, 0.0])?.builtin_penalty(penalty).fit(0.1)?;
/// assert!(model.active_groups().is_empty());
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PenaltySpec {
    /// Which penalty it is.
    pub shape: PenaltyShape,
    /// Whether no penalised coefficient may be negative.
    pub is_positive: bool,
}

/// The penalties that a [`PenaltySpec`] can name. See there for an example.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum PenaltyShape {
    /// [`GroupNormL2`].
    #[default]
    GroupLasso,
    /// [`SparseGroupLasso`].
    Sparse {
        /// The share of the lasso, from 0 to 1.
        l1_ratio: f64,
        /// The lasso's weight of each column, which is 1 by default.
        entry_weights: Option<Vec<f64>>,
    },
    /// [`GroupElasticNet`].
    ElasticNet {
        /// The share of the norm, from 0 to 1.
        l1_ratio: f64,
    },
    /// [`GroupMcp`].
    Mcp {
        /// Above 1.
        gamma: f64,
    },
    /// [`GroupScad`].
    Scad {
        /// Above 2.
        gamma: f64,
    },
    /// [`Slope`](prox_core::Slope), on the whole vector of standardised coefficients. Groups only name and
    /// scale them.
    Slope {
        /// One for each coefficient, descending. The default for `m` of them is `Φ⁻¹(1 − i · fdr / 2m)`.
        weights: Option<Vec<f64>>,
        /// Above 0 and below 1. Only the default weights use it.
        fdr: f64,
    },
    /// [`GeneralizedLasso`](prox_solvers::GeneralizedLasso), on each response's coefficients. Under
    /// [`Standardize::Auto`](crate::Standardize::Auto) they keep their units.
    Generalized {
        /// `D`, with one column for each of `X`.
        matrix: prox_core::SparseOperator,
    },
}

impl PenaltySpec {
    /// Whether it is a penalty on the whole vector, and no sum over groups.
    pub(crate) fn is_whole(&self) -> bool {
        matches!(self.shape, PenaltyShape::Slope { .. } | PenaltyShape::Generalized { .. })
    }

    /// The penalty on the groups of `base`, with its weights.
    pub(crate) fn make(
        &self,
        base: GroupNormL2,
        n_responses: usize,
    ) -> Result<Box<dyn BlockPenalty>, PenaltyError> {
        let (groups, weights) = (|| base.groups().clone(), base.weights());
        let penalty: Box<dyn BlockPenalty> = match self.shape {
            PenaltyShape::GroupLasso => Box::new(base),
            PenaltyShape::Sparse { l1_ratio, ref entry_weights } => {
                let mut sparse =
                    SparseGroupLasso::new(1.0, l1_ratio, groups())?.with_weights(weights)?;
                if let Some(each) = entry_weights {
                    let all = each.iter().flat_map(|&it| std::iter::repeat_n(it, n_responses));
                    sparse = sparse.with_entry_weights(Vec::from_iter(all))?;
                }
                Box::new(sparse)
            }
            PenaltyShape::ElasticNet { l1_ratio } => {
                Box::new(GroupElasticNet::new(1.0, l1_ratio, groups())?.with_weights(weights)?)
            }
            PenaltyShape::Mcp { gamma } => {
                Box::new(GroupMcp::new(1.0, gamma, groups())?.with_weights(weights)?)
            }
            PenaltyShape::Scad { gamma } => {
                Box::new(GroupScad::new(1.0, gamma, groups())?.with_weights(weights)?)
            }
            _ => unreachable!("a penalty on the whole vector is not made from groups"),
        };
        Ok(if self.is_positive { Box::new(NonNegative::from(penalty)) } else { penalty })
    }
}
