use prox_core::{Groups, GroupsError};

use crate::error::{Result, check_size};

/// Which columns of a matrix, or variables of a frame, are selected together. The default is one group for
/// each: the lasso.
///
/// ```
/// # use prox_design::faer::mat;
/// use prox_models::{Dataset, FitSpec, Grouping, Regression, Response};
///
/// let lists = Some([vec![0, 1], vec![1, 2]].into_iter().collect());
/// let grouping = Grouping { lists, may_overlap: true, ..Grouping::default() };
/// let x = mat![[1.0, 2.0, 0.0], [3.0, 5.0, 0.0]];
/// let rows = Dataset::matrix(&x, Response::Values { values: vec![0.0, 4.0], n_responses: 1 })?;
/// let model = Regression::from_spec(FitSpec { grouping, ..FitSpec::default() }, rows)?.fit(0.1)?;
/// assert_eq!((model.active_groups(), model.columns(0)), (&[0][..], vec![0, 1]));
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Grouping {
    /// Each group's members, by their positions.
    #[serde(rename = "groups")]
    pub lists: Option<Lists>,
    /// Whether groups may share members. Each then has coefficients of its own, and a column's coefficient is their
    /// sum (Jacob, Obozinski and Vert 2009, *Group lasso with overlap and graph lasso*).
    #[serde(rename = "overlapping")]
    pub may_overlap: bool,
    /// One per group, for summaries and errors.
    #[serde(rename = "group_names")]
    pub names: Option<Vec<String>>,
    /// One per group: 0 leaves it unpenalised, and `∞` leaves it out. The default is the root of its size.
    #[serde(rename = "group_weights", deserialize_with = "super::formats::weights")]
    pub weights: Option<Vec<f64>>,
}

/// Lists of positions, which are collected from any iterator of slices. See [`Grouping`] for an example.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(from = "Vec<Vec<usize>>", into = "Vec<Vec<usize>>")]
pub struct Lists {
    // In one vector, since there may be a million lists.
    members: Vec<usize>,
    ends: Vec<usize>,
    /// The number of columns that they were made for, if they came from [`Groups`].
    n_columns: Option<usize>,
}

impl Lists {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn members(&self) -> &[usize] {
        &self.members
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[usize]> {
        let starts = [0].iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.members[start..end])
    }

    /// Refuses a member that is out of range, or twice in one list.
    pub(crate) fn check(&self, n_features: usize) -> Result<()> {
        check_size("groups", "columns", n_features, self.n_columns.unwrap_or(n_features))?;
        let mut last_groups = vec![None; n_features];
        for (group, list) in self.iter().enumerate() {
            for &column in list {
                let out_of_range = GroupsError::OutOfRange { group, column, n_features };
                if last_groups.get_mut(column).ok_or(out_of_range)?.replace(group) == Some(group) {
                    return Err(GroupsError::Overlap { column, first: group, second: group }.into());
                }
            }
        }
        Ok(())
    }

    pub(crate) fn push(&mut self, list: impl IntoIterator<Item = usize>) {
        self.members.extend(list);
        self.ends.push(self.members.len());
    }
}

impl<L: AsRef<[usize]>> FromIterator<L> for Lists {
    fn from_iter<I: IntoIterator<Item = L>>(lists: I) -> Self {
        let mut all = Self::default();
        for list in lists {
            all.push(list.as_ref().iter().copied());
        }
        all
    }
}

impl From<&Groups> for Lists {
    fn from(groups: &Groups) -> Self {
        Self { n_columns: Some(groups.n_features()), ..groups.iter().collect() }
    }
}

impl From<Vec<Vec<usize>>> for Lists {
    fn from(lists: Vec<Vec<usize>>) -> Self {
        lists.into_iter().collect()
    }
}

impl From<Lists> for Vec<Vec<usize>> {
    fn from(lists: Lists) -> Self {
        lists.iter().map(Vec::from).collect()
    }
}

/// What becomes of the columns that are in no group, and that no term names.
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ungrouped {
    /// The default: an error names them.
    #[default]
    Refuse,
    /// They are in every model, and are not shrunk.
    Unpenalized,
    /// Each is a group of its own. These follow the listed groups, under their columns' names.
    Single,
    /// Their coefficients are zero. They are one last group, called "(dropped)", with an infinite weight.
    Drop,
}
