use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// Why a set of groups was refused.
///
/// ```
/// let refusal = prox_core::Groups::from_ranges(4, [0..3, 2..4]).unwrap_err();
/// assert_eq!(refusal.to_string(), "column 2 is in group 0 and again in group 1");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GroupsError {
    /// A group has no columns.
    #[error("group {group} is empty")]
    Empty {
        /// The group.
        group: usize,
    },
    /// A group names a column that does not exist.
    #[error("group {group} holds column {column}, but there are only {n_features} columns")]
    OutOfRange {
        /// The group.
        group: usize,
        /// The column that it names.
        column: usize,
        /// The number of columns.
        n_features: usize,
    },
    /// A column is named twice, by two groups or by one.
    #[error("column {column} is in group {first} and again in group {second}")]
    Overlap {
        /// The column.
        column: usize,
        /// The group that names it first.
        first: usize,
        /// The group that names it again.
        second: usize,
    },
    /// There are more columns than [`Groups::MAX_FEATURES`], or than memory has room for.
    #[error(
        "{n_features} columns are more than the limit of {}, or than memory holds",
        Groups::MAX_FEATURES
    )]
    TooLarge {
        /// The number of columns asked for.
        n_features: usize,
    },
}

/// Disjoint, non-empty sets `G₀, …, G_{K−1}` of the columns `0..p`.
///
/// A group's columns need not be adjacent or sorted. Columns in no group are unpenalised.
/// A clone shares the storage.
///
/// ```
/// use prox_core::Groups;
///
/// let groups = Groups::from_labels(["site", "age", "site"])?;
/// assert_eq!(groups.group(0), [1]); // "age" sorts first
/// assert_eq!(groups.group(1), [0, 2]);
///
/// let groups = Groups::from_ranges(5, [3..5, 0..2])?;
/// assert_eq!(groups.ungrouped(), [2]);
/// # Ok::<(), prox_core::GroupsError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Groups(Arc<Layout>);

#[derive(PartialEq, Eq)]
struct Layout {
    /// Every column once: group by group, then the ungrouped ones.
    order: Vec<usize>,
    /// Where each group starts in `order`, and where the last one ends.
    starts: Vec<usize>,
    owners: Vec<u32>,
}

const NO_GROUP: u32 = u32::MAX;

impl Groups {
    /// The largest number of columns, 2²⁸.
    pub const MAX_FEATURES: usize = 1 << 28;

    /// Consecutive groups of the given sizes, which cover all columns.
    pub fn from_sizes(sizes: impl IntoIterator<Item = usize>) -> Result<Self, GroupsError> {
        let mut end = 0usize;
        let mut ranges = Vec::new();
        for (group, size) in sizes.into_iter().enumerate() {
            if size == 0 {
                return Err(GroupsError::Empty { group });
            }
            let start = end;
            end = checked_count(end.saturating_add(size))?;
            ranges.push(start..end);
        }
        Self::from_ranges(end, ranges)
    }

    /// One group for each of `n_features` columns.
    pub fn singletons(n_features: usize) -> Result<Self, GroupsError> {
        Self::from_indices(n_features, (0..n_features).map(|j| [j]))
    }

    /// One group per range, in the order given, out of `n_features` columns.
    pub fn from_ranges(
        n_features: usize,
        ranges: impl IntoIterator<Item = Range<usize>>,
    ) -> Result<Self, GroupsError> {
        Self::from_indices(n_features, ranges)
    }

    /// One group per list of columns, in the order given, out of `n_features` columns.
    pub fn from_indices(
        n_features: usize,
        lists: impl IntoIterator<Item: IntoIterator<Item: Borrow<usize>>>,
    ) -> Result<Self, GroupsError> {
        let (mut owners, mut order) = (Vec::new(), Vec::new());
        let room = owners.try_reserve_exact(checked_count(n_features)?);
        room.and(order.try_reserve_exact(n_features))
            .map_err(|_| GroupsError::TooLarge { n_features })?;
        owners.resize(n_features, NO_GROUP);
        let mut starts = vec![0];
        for (group, list) in lists.into_iter().enumerate() {
            for column in list {
                let column = *column.borrow();
                match owners.get_mut(column) {
                    None => return Err(GroupsError::OutOfRange { group, column, n_features }),
                    Some(owner) if *owner == NO_GROUP => *owner = group as u32,
                    Some(owner) => {
                        let first = *owner as usize;
                        return Err(GroupsError::Overlap { column, first, second: group });
                    }
                }
                order.push(column);
            }
            if order.len() == starts[group] {
                return Err(GroupsError::Empty { group });
            }
            starts.push(order.len());
        }
        order.extend((0..n_features).filter(|&j| owners[j] == NO_GROUP));
        Ok(Self(Arc::new(Layout { order, starts, owners })))
    }

    /// One label per column. Group `k` holds the columns with the `k`-th smallest label.
    pub fn from_labels<L: Ord>(labels: impl IntoIterator<Item = L>) -> Result<Self, GroupsError> {
        let mut lists = BTreeMap::<L, Vec<usize>>::new();
        let mut n_features = 0;
        for label in labels {
            lists.entry(label).or_default().push(n_features);
            n_features = checked_count(n_features + 1)?;
        }
        Self::from_indices(n_features, lists.into_values())
    }

    /// The number of groups, `K`.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.starts.len() - 1
    }

    /// Whether there are no groups.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of columns, `p`, ungrouped ones included.
    #[inline]
    pub fn n_features(&self) -> usize {
        self.0.order.len()
    }

    /// The columns of group `k`.
    ///
    /// # Panics
    /// If there is no such group.
    #[inline]
    pub fn group(&self, k: usize) -> &[usize] {
        &self.0.order[self.span(k)]
    }

    /// The columns of each group in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[usize]> + Clone {
        (0..self.len()).map(|k| self.group(k))
    }

    /// The columns in no group, ascending.
    pub fn ungrouped(&self) -> &[usize] {
        &self.0.order[self.0.starts[self.len()]..]
    }

    /// The group that holds `column`, if any does.
    pub fn group_of(&self, column: usize) -> Option<usize> {
        self.0.owners.get(column).filter(|&&k| k != NO_GROUP).map(|&k| k as usize)
    }

    /// Every column once: group by group, then the ungrouped ones.
    pub fn order(&self) -> &[usize] {
        &self.0.order
    }

    /// Where group `k` stands in [`order`](Self::order).
    ///
    /// # Panics
    /// If there is no such group.
    #[inline]
    pub fn span(&self, k: usize) -> Range<usize> {
        self.0.starts[k]..self.0.starts[k + 1]
    }
}

fn checked_count(n_features: usize) -> Result<usize, GroupsError> {
    if n_features > Groups::MAX_FEATURES {
        return Err(GroupsError::TooLarge { n_features });
    }
    Ok(n_features)
}

impl fmt::Debug for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Groups of {} columns ", self.n_features())?;
        f.debug_list().entries(self.iter()).finish()
    }
}
