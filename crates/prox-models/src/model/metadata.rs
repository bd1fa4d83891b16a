use std::ops::Range;
use std::sync::Arc;

use prox_core::{Family, Groups, GroupsError};
use prox_iterates::SparseVector;

use super::encoding::Encoding;
use super::genotypes::GenotypeRun;
use super::steps::Steps;

/// What all models of one regression share.
///
/// Inside this crate, `X` has a column for each place in a group, so that groups never overlap, and
/// coefficient `j·K + k` is that of column `j` for response `k`.
#[derive(Clone)]
pub struct Metadata {
    pub family_name: String,
    pub family_parameters: Vec<f64>,
    /// Missing only from a loaded model whose family is not built in.
    pub family: Option<Arc<dyn Family>>,
    /// The caller's number of columns.
    pub n_inputs: usize,
    /// If groups overlap: for each column, the caller's that it repeats.
    pub sources: Option<Arc<[usize]>>,
    pub groups: Groups,
    pub n_responses: usize,
    /// `groups` as groups of coefficients.
    pub blocks: Groups,
    pub group_names: Option<Vec<String>>,
    pub column_names: Option<Vec<String>>,
    pub genotypes: Arc<[GenotypeRun]>,
    pub classes: Option<Vec<String>>,
    pub has_offsets: bool,
    pub steps: Steps,
    /// For a frame. The columns are then those that this makes.
    pub encoding: Option<Arc<Encoding>>,
    /// Where the columns of each of its terms end.
    pub term_ends: Vec<usize>,
    /// Whether a frame's groups were listed. Otherwise they are its terms.
    pub has_listed_groups: bool,
    pub labels: Option<serde_json::Value>,
}

/// Each group of columns as the coefficients of all responses.
pub fn blocks(groups: &Groups, count: usize) -> Result<Groups, GroupsError> {
    if count == 1 {
        return Ok(groups.clone());
    }
    let lists =
        groups.iter().map(|columns| columns.iter().flat_map(move |j| j * count..(j + 1) * count));
    Groups::from_indices(groups.n_features().saturating_mul(count), lists)
}

impl Metadata {
    pub fn name(&self, k: usize) -> String {
        self.group_names.as_ref().map_or(k.to_string(), |names| names[k].clone())
    }

    pub fn source(&self, j: usize) -> usize {
        self.sources.as_ref().map_or(j, |sources| sources[j])
    }

    /// The frame's term that makes this column.
    pub fn term_of(&self, column: usize) -> usize {
        self.term_ends.partition_point(|&end| end <= column)
    }

    /// The columns of a frame's `term`.
    pub fn span(&self, term: usize) -> Range<usize> {
        term.checked_sub(1).map_or(0, |before| self.term_ends[before])..self.term_ends[term]
    }

    /// The caller's coefficients, if they differ: each is the sum of its column's repeats.
    pub fn fold(&self, beta: &SparseVector) -> Option<SparseVector> {
        let (sources, count) = (self.sources.as_ref()?, self.n_responses);
        let mut sums = std::collections::BTreeMap::new();
        for (t, value) in beta.iter() {
            *sums.entry(sources[t / count] * count + t % count).or_insert(0.0) += value;
        }
        Some(SparseVector::from_entries(self.n_inputs * count, sums))
    }

    /// Gives each of the caller's coefficients to its column's first repeat.
    pub fn unfold(&self, beta: &[f64]) -> SparseVector {
        let (mut left, count) = (beta.to_vec(), self.n_responses);
        let len = self.blocks.n_features();
        let entries = (0..len)
            .map(|t| (t, std::mem::take(&mut left[self.source(t / count) * count + t % count])));
        SparseVector::from_entries(len, entries)
    }
}
