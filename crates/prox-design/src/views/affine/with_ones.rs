use super::{WithOnes, shifted_by_ones};
use crate::design::vector_count;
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

    fn merge(&self, rest: &[f64], of_ones: f64, out: &mut [f64]) {
        let mut next = 0;
        for (place, out) in out.iter_mut().enumerate() {
            let is_ones = self.ones.contains(&place);
            *out = if is_ones { of_ones } else { rest[next] };
            next += usize::from(!is_ones);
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

    fn total(&self, weights: Option<&[f64]>) -> f64 {
        weights.map_or(self.n_rows() as f64, prox_core::vector::sum)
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
        for (entries, out) in
            coefficients.chunks(columns.len().max(1)).zip(out.chunks_mut(self.n_rows()))
        {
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
        // From the back, each run of `X`'s columns moves to its place.
        let mut end = inner * count;
        for (v, vector) in vectors.chunks(self.n_rows()).enumerate().rev() {
            let (total, mut place) = (prox_core::vector::sum(vector), (v + 1) * len);
            for &ones in split.ones.iter().rev() {
                let run = place - (v * len + ones + 1);
                out.copy_within(end - run..end, place - run);
                (end, place) = (end - run, v * len + ones);
                out[place] = total;
            }
            let run = place - v * len;
            out.copy_within(end - run..end, v * len);
            end -= run;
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
        let weights = weights.map_or(vec![1.0; self.n_rows()], <[f64]>::to_vec);
        let [left_sums, right_sums] = [left, right].map(|columns| {
            let mut sums = vec![0.0; columns.len()];
            self.transpose_product(columns, &weights, &mut sums);
            sums
        });
        let mut next = 0;
        for (position, out) in out.chunks_mut(left.len().max(1)).enumerate() {
            if b.ones.contains(&position) {
                out.copy_from_slice(&left_sums);
            } else {
                a.merge(&inner[next..], right_sums[position], out);
                next += a.columns.len();
            }
        }
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        let split = self.split(columns);
        let mut rest = vec![0.0; split.columns.len()];
        self.0.squared_norms(weights, &split.columns, &mut rest);
        split.merge(&rest, self.total(weights), out);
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
        if !split.has_ones() {
            return self.inner.product(block, change, out);
        }
        self.scratch.resize(split.columns.len(), 0.0);
        self.inner.product(block, change, &mut self.scratch);
        split.merge(&self.scratch, self.inner.constant_product(change), out);
    }

    crate::forward::forward_changes!();
}
