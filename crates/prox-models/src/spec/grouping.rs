//! Groups of columns. Those that overlap repeat their columns, as in Jacob, Obozinski and Vert 2009,
//! *Group lasso with overlap and graph lasso*, but here the repeats are a view and not a copy.

use std::sync::Arc;

use prox_core::{Groups, GroupsError};

/// Which columns are selected together. The default is one group per column: the lasso.
#[derive(Clone, Debug, Default)]
pub struct Grouping {
    pub(crate) groups: Option<Groups>,
    /// If groups overlap, the column of `x` behind each of theirs.
    pub(crate) sources: Option<Arc<[usize]>>,
    /// One per group, for summaries and errors.
    pub names: Option<Vec<String>>,
    /// One per group: 0 leaves it unpenalised, and `∞` leaves it out. The default is the root of its size.
    pub weights: Option<Vec<f64>>,
}

/// What becomes of the columns that are in no group.
///
/// ```
/// # use prox_core::Groups;
/// # use prox_design::faer::mat;
/// # use prox_models::{ModelError, Regression, Ungrouped};
/// let x = mat![[1.0, 0.0], [3.0, 1.0], [2.0, 4.0]];
/// let regression = Regression::new(&x, &[0.0, 4.0, 1.0])?.groups(Groups::from_indices(2, [[0]])?);
/// assert!(matches!(regression.fit(0.1), Err(ModelError::Ungrouped { .. })));
/// assert_eq!(regression.ungrouped(Ungrouped::Drop).fit(0.1)?.coefficients().indices(), [0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ungrouped {
    /// The default: an error names them.
    #[default]
    Refuse,
    /// They are in every model, and are not shrunk.
    Unpenalized,
    /// Each is a group of its own with the weight 1. These follow the listed groups, under their columns' names.
    Single,
    /// Their coefficients are zero. They are one last group, called "(dropped)", with an infinite weight.
    Drop,
}

impl Grouping {
    /// Groups that share no column.
    pub fn disjoint(groups: Groups) -> Self {
        Self { groups: Some(groups), ..Self::default() }
    }

    /// Lists of columns that may overlap. Each group has coefficients of its own, and a column's is
    /// their sum.
    pub fn overlapping(
        n_features: usize,
        lists: impl IntoIterator<Item: AsRef<[usize]>>,
    ) -> Result<Self, GroupsError> {
        let (mut sources, mut spans, mut owners) = (Vec::new(), Vec::new(), vec![None; n_features]);
        for (group, list) in lists.into_iter().enumerate() {
            for &column in list.as_ref() {
                let out_of_range = GroupsError::OutOfRange { group, column, n_features };
                if owners.get_mut(column).ok_or(out_of_range)?.replace(group) == Some(group) {
                    return Err(GroupsError::Overlap { column, first: group, second: group });
                }
            }
            spans.push(sources.len()..sources.len() + list.as_ref().len());
            sources.extend(list.as_ref());
        }
        sources.extend((0..n_features).filter(|&j| owners[j].is_none()));
        let groups = Groups::from_ranges(sources.len(), spans)?;
        Ok(Self { sources: Some(sources.into()), ..Self::disjoint(groups) })
    }
}
