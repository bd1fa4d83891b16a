use std::ops::Range;

use prox_core::{BlockPenalty, Groups};
use prox_iterates::ActiveSet;

use crate::SparseVector;

/// The unpenalised columns and some of the penalised groups, laid side by side in that order.
///
/// A *compact* vector has one entry for each of a layout's columns.
#[derive(Clone)]
pub struct Layout {
    groups: Groups,
    members: ActiveSet,
    columns: Vec<usize>,
    /// Where each member starts in `columns`, and where the last one ends.
    starts: Vec<usize>,
}

impl Layout {
    /// Only the columns that `penalty` leaves unpenalised.
    pub fn free_columns(penalty: &dyn BlockPenalty) -> Self {
        let groups = penalty.groups().clone();
        let mut columns = groups.ungrouped().to_vec();
        for k in (0..groups.len()).filter(|&k| penalty.is_unpenalised(k)) {
            columns.extend(groups.group(k));
        }
        Self { members: ActiveSet::of(&groups), starts: vec![columns.len()], groups, columns }
    }

    pub fn all_columns(penalty: &dyn BlockPenalty) -> Self {
        let mut layout = Self::free_columns(penalty);
        layout.extend((0..penalty.groups().len()).filter(|&k| !penalty.is_unpenalised(k)));
        layout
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

    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let kept: Vec<usize> =
            self.members.as_slice().iter().copied().filter(|&k| keep(k)).collect();
        self.members.clear();
        self.columns.truncate(self.n_free());
        self.starts.truncate(1);
        self.extend(kept);
    }

    pub fn contains(&self, k: usize) -> bool {
        self.members.contains(k)
    }

    pub fn n_groups(&self) -> usize {
        self.groups.len()
    }

    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// The length of a compact vector.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn n_free(&self) -> usize {
        self.starts[0]
    }

    pub fn free(&self) -> &[usize] {
        &self.columns[..self.n_free()]
    }

    /// Each member, and where it stands in a compact vector.
    pub fn members(&self) -> impl Iterator<Item = (usize, Range<usize>)> + Clone {
        let spans = self.starts.windows(2).map(|pair| pair[0]..pair[1]);
        self.members.as_slice().iter().copied().zip(spans)
    }

    pub fn penalty_at(&self, penalty: &dyn BlockPenalty, beta: &[f64]) -> f64 {
        self.members().map(|(k, span)| penalty.block_value(k, &beta[span])).sum()
    }

    /// The entries of a vector of all columns that are in the layout.
    pub fn gather(&self, dense: &[f64]) -> Vec<f64> {
        self.columns.iter().map(|&j| dense[j]).collect()
    }

    pub fn to_compact(&self, point: &SparseVector) -> Vec<f64> {
        point.gather(&self.columns)
    }

    pub fn to_sparse(&self, compact: &[f64]) -> SparseVector {
        let entries = self.columns.iter().copied().zip(compact.iter().copied());
        SparseVector::from_entries(self.groups.n_features(), entries)
    }
}
