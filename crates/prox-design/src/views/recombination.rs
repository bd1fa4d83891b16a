use std::collections::BTreeMap;
use std::ops::Range;

use faer::{MatMut, MatRef};
use prox_core::vector::{add_scaled, dot, is_zero};

use crate::design::each_vector;
use crate::linalg::multiply;

/// With so many sources, faer's product repays its set-up.
const MIN_MATMUL_WIDTH: usize = 32;

/// A sparse matrix `T` that makes each column of `XT` from a few *source* columns of `X`.
///
/// ```
/// use prox_design::Recombination;
///
/// let mut t = Recombination::identity(3);
/// t.set(&[0, 2], &[0, 2], &[1.0, 1.0, 1.0, -1.0]); // their sum and their difference
/// assert_eq!(t.apply(&[0, 2], &[5.0, 1.0]), (vec![0, 2], vec![6.0, 4.0]));
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Recombination {
    recipes: Vec<Recipe>,
    sources: Vec<usize>,
    factors: Vec<f64>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Recipe {
    /// In `sources`. Columns that were set together share it.
    span: Range<usize>,
    /// In `factors`: one per source, or none for a column of zeros that has several.
    factors: Range<usize>,
}

impl Recombination {
    /// `T = I`.
    pub fn identity(n_cols: usize) -> Self {
        let recipes = (0..n_cols).map(|j| Recipe { span: j..j + 1, factors: j..j + 1 }).collect();
        Self { recipes, sources: (0..n_cols).collect(), factors: vec![1.0; n_cols] }
    }

    /// Makes `columns` from `sources` alone, with `T[sources, columns] = factors`, column by column.
    ///
    /// # Panics
    /// If a column is out of range, there are no sources, or there is not one factor per pair.
    pub fn set(&mut self, columns: &[usize], sources: &[usize], factors: &[f64]) {
        assert!(!sources.is_empty() && factors.len() == sources.len() * columns.len());
        let span = self.sources.len()..self.sources.len() + sources.len();
        self.sources.extend(sources);
        for (&j, factors) in columns.iter().zip(factors.chunks(sources.len())) {
            let first = self.factors.len();
            if sources.len() == 1 || !is_zero(factors) {
                self.factors.extend(factors);
            }
            self.recipes[j] = Recipe { span: span.clone(), factors: first..self.factors.len() };
        }
    }

    /// `Tθ` as sources and their values, for a `θ` with `values` on `columns`. A source that serves
    /// columns which were set separately is listed for each.
    ///
    /// # Panics
    /// If a column is out of range, or there is not one value per column.
    pub fn apply(&self, columns: &[usize], values: &[f64]) -> (Vec<usize>, Vec<f64>) {
        assert_eq!(columns.len(), values.len(), "one value per column");
        let plan = self.plan(columns);
        let mut spread = vec![0.0; plan.sources.len()];
        plan.spread(values, &mut spread);
        (plan.sources, spread)
    }

    pub(crate) fn n_cols(&self) -> usize {
        self.recipes.len()
    }

    pub(crate) fn shares_sources(&self, a: usize, b: usize) -> bool {
        self.recipes[a].span == self.recipes[b].span
    }

    pub(crate) fn plan(&self, columns: &[usize]) -> Plan<'_> {
        let (mut sources, mut placed) = (Vec::with_capacity(columns.len()), BTreeMap::new());
        let terms = columns.iter().map(|&j| {
            let Recipe { span, factors } = &self.recipes[j];
            let end = sources.len();
            let start =
                if span.len() == 1 { end } else { *placed.entry(span.start).or_insert(end) };
            if start == end {
                sources.extend(&self.sources[span.clone()]);
            }
            (start, factors.clone())
        });
        Plan { terms: terms.collect(), sources, factors: &self.factors }
    }
}

/// The part of `T` that serves one list of columns.
pub(crate) struct Plan<'a> {
    pub sources: Vec<usize>,
    /// For each column: where its sources start, and their factors.
    terms: Vec<(usize, Range<usize>)>,
    factors: &'a [f64],
}

impl Plan<'_> {
    pub fn is_diagonal(&self) -> bool {
        self.terms.iter().all(|term| term.1.len() == 1)
    }

    /// `out = T · values`.
    pub fn spread(&self, values: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        for ((start, own), &value) in self.terms.iter().zip(values) {
            add_scaled(&mut out[*start..][..own.len()], value, &self.factors[own.clone()]);
        }
    }

    /// `out = Tᵀ · values`, for any number of vectors.
    pub fn collect(&self, values: &[f64], out: &mut [f64]) {
        let (height, mut first) = (self.terms.len(), 0);
        if self.terms.iter().all(|term| term.1.len() < MIN_MATMUL_WIDTH) {
            for (values, out) in each_vector(values, self.sources.len(), out, height) {
                for ((start, own), out) in self.terms.iter().zip(out) {
                    *out = dot(&values[*start..][..own.len()], &self.factors[own.clone()]);
                }
            }
            return;
        }
        let count = out.len() / height;
        let values = MatRef::from_column_major_slice(values, self.sources.len(), count);
        let mut out = MatMut::from_column_major_slice_mut(out, height, count);
        for run in
            self.terms.chunk_by(|a, b| (a.0, a.1.end, a.1.len()) == (b.0, b.1.start, b.1.len()))
        {
            let (start, own) = &run[0];
            let factors = &self.factors[own.start..][..run.len() * own.len()];
            let factors = MatRef::from_row_major_slice(factors, run.len(), own.len());
            let (out, values) =
                (out.as_mut().subrows_mut(first, run.len()), values.subrows(*start, own.len()));
            multiply(out, factors, values);
            first += run.len();
        }
    }
}
