use std::iter::zip;

use super::affine::shifted_by_ones;
use crate::design::{each_vector, vector_count};
use crate::{Design, DesignRef, Hints, Rounding, SweptColumns, SweptStore};

/// The view `X ⊗ I` for `K` responses that share `X`, which is never expanded.
///
/// Column `j·K + k` is column `j` of `X` for response `k`. The rows are those of one response after
/// another.
///
/// ```
/// use prox_design::{DenseMatrix, Design, DesignRef, Stacked};
///
/// let x = DenseMatrix::from_column_major(&[1.0, 2.0], 2, 1)?;
/// let mut out = [0.0; 4];
/// Stacked::new(DesignRef::Borrowed(&x), 2).add_product(&[0, 1], &[1.0, 10.0], &mut out);
/// assert_eq!(out, [1.0, 2.0, 10.0, 20.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub struct Stacked<'a> {
    x: DesignRef<'a>,
    count: usize,
}

/// A list of columns as places in a table, which has a line per response and an entry per source.
struct Table {
    sources: Vec<usize>,
    places: Vec<usize>,
}

impl Table {
    fn new(columns: &[usize], count: usize) -> Self {
        let (mut sources, mut cells) = (Vec::new(), Vec::with_capacity(columns.len()));
        // The columns that may go on with the last source. Responses ascend, so no two share a place.
        let mut run = 0..0;
        for &j in columns {
            if !run.contains(&j) {
                sources.push(j / count);
                run.end = (j / count + 1) * count;
            }
            run.start = j + 1;
            cells.push((j + count - run.end, sources.len() - 1));
        }
        Self { places: cells.iter().map(|(k, entry)| k * sources.len() + entry).collect(), sources }
    }

    fn spread(&self, values: &[f64], table: &mut [f64]) {
        table.fill(0.0);
        prox_core::vector::scatter(values, &self.places, table);
    }

    fn collect(&self, table: &[f64], out: &mut [f64]) {
        out.iter_mut().zip(&self.places).for_each(|(out, &place)| *out = table[place]);
    }
}

impl<'a> Stacked<'a> {
    /// The view for `n_responses`, or for 1 if that is 0.
    pub fn new(x: DesignRef<'a>, n_responses: usize) -> Self {
        Self { x, count: n_responses.max(1) }
    }

    fn weights_of<'w>(&self, weights: Option<&'w [f64]>, k: usize) -> Option<&'w [f64]> {
        weights.map(|weights| &weights[k * self.x.n_rows()..][..self.x.n_rows()])
    }

    /// `len` numbers for each response's weights, computed once where those repeat.
    fn per_response(
        &self,
        weights: Option<&[f64]>,
        len: usize,
        fill: impl Fn(Option<&[f64]>, &mut [f64]),
    ) -> Vec<f64> {
        let mut all = vec![0.0; self.count * len];
        for k in 0..self.count {
            if k > 0 && self.weights_of(weights, k) == self.weights_of(weights, 0) {
                all.copy_within(..len, k * len);
            } else {
                fill(self.weights_of(weights, k), &mut all[k * len..][..len]);
            }
        }
        all
    }
}

#[deny(clippy::missing_trait_methods)]
impl Design for Stacked<'_> {
    fn n_rows(&self) -> usize {
        self.count * self.x.n_rows()
    }

    fn n_cols(&self) -> usize {
        self.count * self.x.n_cols()
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        let sources = Vec::from_iter(columns.iter().map(|j| j / self.count));
        Hints { narrowest_piece: None, ..self.x.hints(&sources) }
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        let n_vectors = vector_count(self.n_rows(), out.len(), columns.len(), coefficients.len());
        let table = Table::new(columns, self.count);
        let size = self.count * table.sources.len();
        let mut all = vec![0.0; n_vectors * size];
        for (values, lines) in each_vector(coefficients, columns.len(), &mut all, size) {
            table.spread(values, lines);
        }
        self.x.add_product(&table.sources, &all, out);
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let n_vectors = vector_count(self.n_rows(), vectors.len(), columns.len(), out.len());
        let table = Table::new(columns, self.count);
        let size = self.count * table.sources.len();
        let mut all = vec![0.0; n_vectors * size];
        self.x.transpose_product(&table.sources, vectors, &mut all);
        for (lines, out) in each_vector(&all, size, out, columns.len()) {
            table.collect(lines, out);
        }
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        assert_eq!(out.len(), left.len() * right.len(), "one output per pair of columns");
        let (a, b) = (Table::new(left, self.count), Table::new(right, self.count));
        let (height, width) = (a.sources.len(), b.sources.len());
        let grams = self.per_response(weights, height * width, |weights, out| {
            self.x.gram(weights, &a.sources, &b.sources, out)
        });
        for (out, &column) in out.chunks_mut(left.len().max(1)).zip(&b.places) {
            let (gram, first) = (&grams[column * height..][..height], column / width * height);
            for (out, &row) in out.iter_mut().zip(&a.places) {
                *out = gram.get(row.wrapping_sub(first)).copied().unwrap_or(0.0);
            }
        }
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        let table = Table::new(columns, self.count);
        let fill = |weights: Option<&[f64]>, out: &mut [f64]| {
            self.x.squared_norms(weights, &table.sources, out)
        };
        table.collect(&self.per_response(weights, table.sources.len(), fill), out);
    }

    fn fetch(&self, columns: &[usize]) {
        self.x.fetch(&Table::new(columns, self.count).sources);
    }

    crate::forward::derived_columns!();

    fn swept(&self, weights: Option<&[f64]>, rounding: Option<Rounding>) -> SweptStore<'_> {
        let store = |k: usize| self.x.swept(self.weights_of(weights, k), rounding.clone());
        let stores = Vec::from_iter((0..self.count).map(store));
        let len = stores[0].change_len();
        Box::new(Swept { len, stores, tables: Vec::new(), lines: Vec::new() })
    }
}

/// A store for each response. They share their copies of `X`, through clones of one `Rounding`.
struct Swept<'a> {
    stores: Vec<SweptStore<'a>>,
    /// Of one response's change.
    len: usize,
    tables: Vec<Table>,
    lines: Vec<f64>,
}

#[deny(clippy::missing_trait_methods)]
impl SweptColumns for Swept<'_> {
    fn change_len(&self) -> usize {
        self.len * self.stores.len()
    }

    fn push(&mut self, columns: &[usize]) -> usize {
        let table = Table::new(columns, self.stores.len());
        for store in &mut self.stores {
            store.push(&table.sources);
        }
        self.lines.resize(self.lines.len().max(table.sources.len() * self.stores.len()), 0.0);
        self.tables.push(table);
        self.tables.len() - 1
    }

    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]) {
        let width = self.tables[block].sources.len();
        let lines = &mut self.lines[..width * self.stores.len()];
        self.tables[block].spread(step, lines);
        let parts = each_vector(lines, width, change, self.len);
        for (store, (line, change)) in zip(&mut self.stores, parts) {
            store.add(block, line, change);
        }
    }

    fn product(&mut self, block: usize, change: &[f64], out: &mut [f64]) {
        let width = self.tables[block].sources.len();
        let lines = &mut self.lines[..width * self.stores.len()];
        let parts = each_vector(change, self.len, lines, width);
        for (store, (change, line)) in zip(&mut self.stores, parts) {
            store.product(block, change, line);
        }
        self.tables[block].collect(&self.lines, out);
    }

    fn add_constant(&mut self, step: f64, change: &mut [f64]) {
        zip(&mut self.stores, change.chunks_mut(self.len))
            .for_each(|(store, change)| store.add_constant(step, change));
    }

    fn constant_product(&mut self, change: &[f64]) -> f64 {
        zip(&mut self.stores, change.chunks(self.len))
            .map(|(store, change)| store.constant_product(change))
            .sum()
    }

    fn inner(&self, a: &[f64], b: &[f64]) -> f64 {
        let pairs = a.chunks(self.len).zip(b.chunks(self.len));
        self.stores.iter().zip(pairs).map(|(store, (a, b))| store.inner(a, b)).sum()
    }

    fn expect(&mut self, block: usize) {
        self.stores.iter_mut().for_each(|store| store.expect(block));
    }

    fn hold(&mut self, change: &[f64]) {
        zip(&mut self.stores, change.chunks(self.len))
            .for_each(|(store, change)| store.hold(change));
    }

    fn release(&mut self, change: &mut [f64]) {
        zip(&mut self.stores, change.chunks_mut(self.len))
            .for_each(|(store, change)| store.release(change));
    }

    fn reweight(&mut self, weights: &[f64]) -> bool {
        let parts = weights.chunks(weights.len() / self.stores.len());
        self.stores.iter_mut().zip(parts).all(|(store, weights)| store.reweight(weights))
    }
}
