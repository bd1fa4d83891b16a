use prox_core::Groups;
use prox_core::vector::scatter;

/// About how many zeros are written in the time of one search for an index.
const SEARCH_COST: usize = 64;

/// A vector stored as its non-zero entries, `β[indices[t]] = values[t]`, with ascending indices.
///
/// ```
/// let beta = prox_iterates::SparseVector::from_dense(&[0.0, 2.0, 0.0]);
/// assert_eq!((beta.indices(), beta.values()), (&[1][..], &[2.0][..]));
/// assert_eq!(beta.to_vec(), [0.0, 2.0, 0.0]);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SparseVector {
    n_features: usize,
    indices: Vec<usize>,
    values: Vec<f64>,
}

impl SparseVector {
    /// The non-zero entries of `dense`.
    pub fn from_dense(dense: &[f64]) -> Self {
        Self::from_entries(dense.len(), dense.iter().copied().enumerate())
    }

    /// The non-zero ones among `(column, value)` pairs in any order.
    ///
    /// # Panics
    /// If a column is out of range or repeated.
    pub fn from_entries(
        n_features: usize,
        entries: impl IntoIterator<Item = (usize, f64)>,
    ) -> Self {
        let mut entries: Vec<_> = entries.into_iter().filter(|entry| entry.1 != 0.0).collect();
        entries.sort_by_key(|entry| entry.0);
        let (indices, values): (Vec<usize>, _) = entries.into_iter().unzip();
        assert!(indices.iter().chain([&n_features]).is_sorted_by(|a, b| a < b), "bad columns");
        Self { n_features, indices, values }
    }

    /// `(1 − t) · self + t · other`.
    pub fn towards(&self, other: &Self, t: f64) -> Self {
        let mut entries = Vec::from_iter(self.iter().map(|(j, value)| (j, (1.0 - t) * value)));
        entries.extend(other.iter().map(|(j, value)| (j, t * value)));
        entries.sort_by_key(|entry| entry.0);
        let sum = |same: &[(usize, f64)]| (same[0].0, same.iter().map(|entry| entry.1).sum());
        Self::from_entries(self.n_features, entries.chunk_by(|a, b| a.0 == b.0).map(sum))
    }

    /// The vector's length, zeros included.
    pub fn n_features(&self) -> usize {
        self.n_features
    }

    /// The columns of the non-zero entries.
    pub fn indices(&self) -> &[usize] {
        &self.indices
    }

    /// The non-zero entries.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Each non-zero entry as `(column, value)`.
    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.indices.iter().copied().zip(self.values.iter().copied())
    }

    /// The entries at `columns`, zeros included.
    pub fn gather(&self, columns: &[usize]) -> Vec<f64> {
        if self.n_features <= SEARCH_COST * columns.len() {
            let dense = self.to_vec();
            return columns.iter().map(|&j| dense[j]).collect();
        }
        let entry = |j| self.indices.binary_search(j).map_or(0.0, |at| self.values[at]);
        columns.iter().map(entry).collect()
    }

    /// The plain vector.
    pub fn to_vec(&self) -> Vec<f64> {
        let mut dense = vec![0.0; self.n_features];
        scatter(&self.values, &self.indices, &mut dense);
        dense
    }

    /// The groups in which it is not zero, ascending.
    pub fn active_groups(&self, groups: &Groups) -> Vec<usize> {
        let mut active: Vec<usize> =
            self.indices.iter().filter_map(|&j| groups.group_of(j)).collect();
        active.sort_unstable();
        active.dedup();
        active.shrink_to_fit();
        active
    }
}
