//! What a model keeps of the genotypes that it was fitted on.

use std::ops::Range;
use std::sync::Arc;

use prox_design::{Design, Marker};

/// A run of columns that were genotypes.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct GenotypeRun {
    pub first: usize,
    /// What a missing call of each column stood for.
    pub means: Vec<f64>,
    pub markers: Option<Arc<[Marker]>>,
}

impl GenotypeRun {
    /// Those of `x` in which calls can be missing.
    pub fn all_of(x: &dyn Design) -> Vec<Self> {
        let runs = x.genotypes().into_iter().filter_map(|(first, run)| {
            Some(Self { first, means: run.means()?.to_vec(), markers: run.markers().cloned() })
        });
        runs.collect()
    }

    pub fn columns(&self) -> Range<usize> {
        self.first..self.first.saturating_add(self.means.len())
    }

    /// Whether the `runs` ascend within `n_cols` columns, and have a mean for each marker.
    pub fn are_consistent(runs: &[Self], n_cols: usize) -> bool {
        let ends = runs.iter().flat_map(|run| [run.columns().start, run.columns().end]);
        let is_whole =
            |run: &Self| run.markers.as_ref().is_none_or(|all| all.len() == run.means.len());
        ends.chain([n_cols]).is_sorted() && runs.iter().all(is_whole)
    }
}

/// Each of `n_cols` columns' marker, where it has one.
pub fn markers_by_column(runs: &[GenotypeRun], n_cols: usize) -> Vec<Option<&Marker>> {
    let mut all = vec![None; n_cols];
    for run in runs {
        run.columns()
            .zip(run.markers.iter().flat_map(|all| all.iter()))
            .for_each(|(j, marker)| all[j] = Some(marker));
    }
    all
}

/// Each column's marker's name, or else its number. `None` if no column has a marker.
pub fn column_names(runs: &[GenotypeRun], n_cols: usize) -> Option<Vec<String>> {
    let name =
        |(j, marker): (usize, Option<&Marker>)| marker.map_or_else(|| j.to_string(), Marker::name);
    has_markers(runs)
        .then(|| markers_by_column(runs, n_cols).into_iter().enumerate().map(name).collect())
}

pub fn has_markers(runs: &[GenotypeRun]) -> bool {
    runs.iter().any(|run| run.markers.is_some())
}
