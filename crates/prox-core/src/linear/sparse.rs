use std::sync::Arc;

use super::LinearOperator;
use crate::parameters::{PenaltyError, check, check_count};

/// A [`LinearOperator`] that owns its non-zero entries, row by row. Clones share them.
///
/// ```
/// use prox_core::{LinearOperator, SparseOperator};
///
/// let contrast = SparseOperator::new(1, 3, [(0, 0, 1.0), (0, 2, -1.0)])?;
/// assert_eq!(contrast.image(&[5.0, 1.0, 3.0]), [2.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SparseOperator {
    n_inputs: usize,
    /// Where each row starts, and then the number of entries.
    starts: Arc<[usize]>,
    entries: Arc<[(usize, f64)]>,
}

impl SparseOperator {
    /// From finite `(row, column, value)` in any order. Values at one place are added up.
    pub fn new(
        n_outputs: usize,
        n_inputs: usize,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self, PenaltyError> {
        check_count("the number of rows", n_outputs)?;
        check_count("the number of columns", n_inputs)?;
        let entries = Vec::from_iter(entries);
        for &(i, j, value) in &entries {
            check("a row", i as f64, i < n_outputs, "below the number of rows")?;
            check("a column", j as f64, j < n_inputs, "below the number of columns")?;
            if !value.is_finite() {
                check(&format!("the entry [{i}, {j}]"), value, false, "finite")?;
            }
        }
        Ok(Self::of(n_outputs, n_inputs, entries))
    }

    pub(super) fn of(n_outputs: usize, n_inputs: usize, mut all: Vec<(usize, usize, f64)>) -> Self {
        all.sort_by_key(|entry| (entry.0, entry.1));
        let (mut starts, mut entries) = (vec![0; n_outputs + 1], Vec::with_capacity(all.len()));
        for same in all.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let value: f64 = same.iter().map(|entry| entry.2).sum();
            if value != 0.0 {
                entries.push((same[0].1, value));
                starts[same[0].0 + 1] += 1;
            }
        }
        (0..n_outputs).for_each(|i| starts[i + 1] += starts[i]);
        Self { n_inputs, starts: starts.into(), entries: entries.into() }
    }

    /// The identity on vectors of length `len`.
    pub fn identity(len: usize) -> Self {
        let entries = (0..len).map(|j| (j, 1.0)).collect();
        Self { n_inputs: len, starts: (0..=len).collect(), entries }
    }

    /// The `(column, value)` of row `i`, ascending.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn row(&self, i: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[i]..self.starts[i + 1]]
    }

    /// Each [`row`](Self::row) in turn.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[(usize, f64)]> + Clone {
        self.starts.windows(2).map(|ends| &self.entries[ends[0]..ends[1]])
    }

    /// Each `(row, column, value)`, row by row.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.rows().enumerate().flat_map(|(i, row)| row.iter().map(move |&(j, x)| (i, j, x)))
    }

    /// `Lᵀ`.
    pub fn transposed(&self) -> Self {
        let swapped = self.triplets().map(|(i, j, x)| (j, i, x));
        Self::of(self.n_inputs, self.n_outputs(), swapped.collect())
    }
}

impl LinearOperator for SparseOperator {
    fn n_inputs(&self) -> usize {
        self.n_inputs
    }

    fn n_outputs(&self) -> usize {
        self.starts.len() - 1
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) {
        for (out, row) in out.iter_mut().zip(self.rows()) {
            *out = row.iter().fold(0.0, |sum, &(j, entry)| sum + entry * x[j]);
        }
    }

    fn adjoint(&self, y: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        for (y, row) in y.iter().zip(self.rows()) {
            row.iter().for_each(|&(j, entry)| out[j] += entry * y);
        }
    }

    fn entries(&self) -> Option<SparseOperator> {
        Some(self.clone())
    }
}
