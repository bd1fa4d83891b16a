use std::ops::Range;

use prox_core::{BlockPenalty, Groups};

use crate::active_set::ActiveSet;
use crate::sparse_vector::SparseVector;

/// The unpenalised columns and some of the penalised groups, laid side by side in that order.
///
/// A *compact* vector has one entry for each of its columns.
///
/// ```
/// let penalty = prox_core::NormL1::new(1.0, 3)?.with_weights([1.0, 0.0, 1.0])?;
/// let mut set = prox_iterates::WorkingSet::free_columns(&penalty);
/// set.extend([2]);
/// assert_eq!(set.gather(&[5.0, 6.0, 7.0]), [6.0, 7.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct WorkingSet {
    groups: Groups,
    members: ActiveSet,
    columns: Vec<usize>,
    /// Where each member starts in `columns`, and where the last one ends.
    starts: Vec<usize>,
    is_joint: bool,
}

impl WorkingSet {
    /// Only the columns that `penalty` leaves unpenalised.
    pub fn free_columns(penalty: &dyn BlockPenalty) -> Self {
        let groups = penalty.groups().clone();
        let mut columns = groups.ungrouped().to_vec();
        for k in (0..groups.len()).filter(|&k| penalty.is_unpenalised(k)) {
            columns.extend(groups.group(k));
        }
        let (members, starts) = (ActiveSet::of(&groups), vec![columns.len()]);
        Self { members, starts, groups, columns, is_joint: false }
    }

    /// The same for a penalty with one group, whose block may leave out entries that are zero, as SLOPE's may.
    ///
    /// The set is then *joint*: it has a group for each penalised column, and its members make up that one block.
    pub fn joint(penalty: &dyn BlockPenalty) -> Self {
        let own = penalty.groups();
        let groups = Groups::from_indices(own.n_features(), own.group(0).chunks(1))
            .expect("the columns of a group are distinct and in range");
        Self {
            members: ActiveSet::of(&groups),
            groups,
            is_joint: true,
            ..Self::free_columns(penalty)
        }
    }

    /// Whether it is [joint](Self::joint).
    #[inline]
    pub fn is_joint(&self) -> bool {
        self.is_joint
    }

    /// The groups that can be members.
    #[inline]
    pub fn groups(&self) -> &Groups {
        &self.groups
    }

    /// Every column.
    #[inline]
    pub fn all_columns(penalty: &dyn BlockPenalty) -> Self {
        let mut working_set = Self::free_columns(penalty);
        working_set.extend((0..penalty.groups().len()).filter(|&k| !penalty.is_unpenalised(k)));
        working_set
    }

    /// Appends the penalised groups that are not yet members.
    pub fn extend(&mut self, groups: impl IntoIterator<Item = usize>) {
        for k in groups {
            if self.members.insert(k) {
                self.columns.extend(self.groups.group(k));
                self.starts.push(self.columns.len());
            }
        }
    }

    /// Keeps the members that `keep` accepts.
    #[inline]
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let kept: Vec<usize> =
            self.members.as_slice().iter().copied().filter(|&k| keep(k)).collect();
        self.members.clear();
        self.columns.truncate(self.n_free());
        self.starts.truncate(1);
        self.extend(kept);
    }

    /// Whether group `k` is a member.
    #[inline]
    pub fn contains(&self, k: usize) -> bool {
        self.members.contains(k)
    }

    /// The number of groups, members or not.
    #[inline]
    pub fn n_groups(&self) -> usize {
        self.groups.len()
    }

    /// Its columns, in the order of a compact vector.
    #[inline]
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// The length of a compact vector.
    #[inline]
    pub fn n_columns(&self) -> usize {
        self.columns.len()
    }

    /// The number of unpenalised columns.
    #[inline]
    pub fn n_free(&self) -> usize {
        self.starts[0]
    }

    /// The unpenalised columns.
    #[inline]
    pub fn free(&self) -> &[usize] {
        &self.columns[..self.n_free()]
    }

    /// Each member, and where it stands in a compact vector.
    pub fn members(&self) -> impl Iterator<Item = (usize, Range<usize>)> + Clone {
        let spans = self.starts.windows(2).map(|pair| pair[0]..pair[1]);
        self.members.as_slice().iter().copied().zip(spans)
    }

    /// The blocks that the penalty sees: the members, unless the set is joint.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = (usize, Range<usize>)> + Clone {
        let count = if self.is_joint { 1 } else { self.members.len() };
        (0..count).map(|i| match self.is_joint {
            true => (0, self.n_free()..self.n_columns()),
            false => (self.members.as_slice()[i], self.starts[i]..self.starts[i + 1]),
        })
    }

    /// The members' penalty at a compact vector.
    #[inline]
    pub fn penalty_at(&self, penalty: &dyn BlockPenalty, beta: &[f64]) -> f64 {
        if let Some(penalty) = penalty.batches() {
            let (groups, blocks) = (self.members.as_slice(), &beta[self.n_free()..]);
            let mut values = vec![0.0; groups.len()];
            penalty.batch_values(groups, blocks, &mut values);
            return values.iter().sum();
        }
        self.blocks().map(|(k, span)| penalty.block_value(k, &beta[span])).sum()
    }

    /// The entries of a vector of all columns that are in the working set.
    pub fn gather(&self, dense: &[f64]) -> Vec<f64> {
        self.columns.iter().map(|&j| dense[j]).collect()
    }

    /// The entries of `point` that are in the working set.
    #[inline]
    pub fn to_compact(&self, point: &SparseVector) -> Vec<f64> {
        point.gather(&self.columns)
    }

    /// The vector that is zero outside the working set.
    #[inline]
    pub fn to_sparse(&self, compact: &[f64]) -> SparseVector {
        let entries = self.columns.iter().copied().zip(compact.iter().copied());
        SparseVector::from_entries(self.groups.n_features(), entries)
    }
}
