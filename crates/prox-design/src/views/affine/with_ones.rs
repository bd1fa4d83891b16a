use prox_core::vector::sum;

use super::{WithOnes, shifted_by_ones};
use crate::design::{each_vector, or_ones, vector_count};
use crate::{Design, Hints, Rounding, SweptColumns, SweptStore};

/// A list of columns, with the ones taken out.
struct Split {
    columns: Vec<usize>,
    /// Where they stood.
    ones: Vec<usize>,
}

impl Split {
    fn new(columns: &[usize], ones: usize) -> Self {
        let mut split = Self { columns: Vec::with_capacity(columns.len()), ones: Vec::new() };
        for (place, &j) in columns.iter().enumerate() {
            if j == ones { split.ones.push(place) } else { split.columns.push(j) }
        }
        split
    }

    /// Appends the entries of `X`'s columns to `rest`, and returns the sum of the others.
    fn take(&self, entries: &[f64], rest: &mut Vec<f64>) -> f64 {
        let pairs = entries.iter().enumerate();
        rest.extend(pairs.filter(|pair| !self.ones.contains(&pair.0)).map(|pair| pair.1));
        self.ones.iter().map(|&place| entries[place]).sum()
    }

    /// Inserts `value` at each place of the ones, among the entries of `X`'s columns that `out` starts with.
    fn insert(&self, value: f64, out: &mut [f64]) {
        for &place in &self.ones {
            out.copy_within(place..out.len() - 1, place + 1);
            out[place] = value;
        }
    }

    fn has_ones(&self) -> bool {
        !self.ones.is_empty()
    }
}

impl WithOnes<'_> {
    fn split(&self, columns: &[usize]) -> Split {
        Split::new(columns, self.0.n_cols())
    }
}

#[deny(clippy::missing_trait_methods)]
impl Design for WithOnes<'_> {
    fn n_rows(&self) -> usize {
        self.0.n_rows()
    }

    fn n_cols(&self) -> usize {
        self.0.n_cols() + 1
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        let split = self.split(columns);
        let own = self.0.hints(&split.columns);
        let of_ones = if split.has_ones() { self.n_rows() } else { 0 };
        Hints { n_stored: own.n_stored + of_ones, narrowest_piece: None, ..own }
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        vector_count(self.n_rows(), out.len(), columns.len(), coefficients.len());
        let (split, mut rest) = (self.split(columns), Vec::new());
        for (entries, out) in each_vector(coefficients, columns.len(), out, self.n_rows()) {
            let constant = split.take(entries, &mut rest);
            if constant != 0.0 {
                out.iter_mut().for_each(|out| *out += constant);
            }
        }
        self.0.add_product(&split.columns, &rest, out);
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows(), vectors.len(), columns.len(), out.len());
        let split = self.split(columns);
        let (len, inner) = (columns.len(), split.columns.len());
        self.0.transpose_product(&split.columns, vectors, &mut out[..inner * count]);
        if !split.has_ones() {
            return;
        }
        // From the back, so that no vector's products are overwritten before they have moved.
        for (v, vector) in vectors.chunks(self.n_rows()).enumerate().rev() {
            out.copy_within(v * inner..(v + 1) * inner, v * len);
            split.insert(sum(vector), &mut out[v * len..][..len]);
        }
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        assert_eq!(out.len(), left.len() * right.len(), "one output per pair of columns");
        let (a, b) = (self.split(left), self.split(right));
        if !a.has_ones() && !b.has_ones() {
            return self.0.gram(weights, left, right, out);
        }
        let mut inner = vec![0.0; a.columns.len() * b.columns.len()];
        self.0.gram(weights, &a.columns, &b.columns, &mut inner);
        let weights = or_ones(weights, self.n_rows());
        let [left_sums, right_sums] = [left, right].map(|columns| {
            let mut sums = vec![0.0; columns.len()];
            self.transpose_product(columns, &weights, &mut sums);
            sums
        });
        let mut rest = &inner[..];
        for (position, out) in out.chunks_mut(left.len().max(1)).enumerate() {
            if b.ones.contains(&position) {
                out.copy_from_slice(&left_sums);
            } else {
                out[..a.columns.len()].copy_from_slice(&rest[..a.columns.len()]);
                a.insert(right_sums[position], out);
                rest = &rest[a.columns.len()..];
            }
        }
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        let split = self.split(columns);
        self.0.squared_norms(weights, &split.columns, &mut out[..split.columns.len()]);
        split.insert(weights.map_or(self.n_rows() as f64, sum), out);
    }

    fn fetch(&self, columns: &[usize]) {
        self.0.fetch(&self.split(columns).columns);
    }

    crate::forward::derived_columns!();

    fn swept(&self, weights: Option<&[f64]>, rounding: Option<Rounding>) -> SweptStore<'_> {
        let inner = self.0.swept(weights, rounding);
        Box::new(Swept { inner, ones: self.0.n_cols(), blocks: Vec::new(), scratch: Vec::new() })
    }
}

struct Swept<'a> {
    inner: SweptStore<'a>,
    ones: usize,
    blocks: Vec<Split>,
    scratch: Vec<f64>,
}

#[deny(clippy::missing_trait_methods)]
impl SweptColumns for Swept<'_> {
    fn push(&mut self, columns: &[usize]) -> usize {
        let split = Split::new(columns, self.ones);
        self.scratch.reserve(columns.len());
        let block = self.inner.push(&split.columns);
        self.blocks.push(split);
        block
    }

    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]) {
        if !self.blocks[block].has_ones() {
            return self.inner.add(block, step, change);
        }
        self.scratch.clear();
        let constant = self.blocks[block].take(step, &mut self.scratch);
        self.inner.add(block, &self.scratch, change);
        self.inner.add_constant(constant, change);
    }

    fn product(&mut self, block: usize, change: &[f64], out: &mut [f64]) {
        let split = &self.blocks[block];
        self.inner.product(block, change, &mut out[..split.columns.len()]);
        if split.has_ones() {
            split.insert(self.inner.constant_product(change), out);
        }
    }

    crate::forward::forward_changes!();
}
