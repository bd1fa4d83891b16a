use prox_core::vector::{dot, sum};

use crate::{Design, Kernels, SparseColumn, SweptColumns};

/// Sweeps on sparse and dense blocks together. The change is `Xδ` itself, but while it is held, the
/// shifts of sparse columns are gathered in one constant, so that a step costs only its entries.
pub struct Deferred<'a> {
    x: &'a dyn Design,
    kernels: Kernels,
    weights: Vec<f64>,
    total_weight: f64,
    blocks: Vec<Block<'a>>,
    /// What has yet to be added to every row of the change.
    constant: f64,
    /// The weighted sum of the change without that, if it is known.
    total: Option<f64>,
    is_held: bool,
    weighted: Vec<f64>,
}

enum Block<'a> {
    /// Columns with entries in most rows, which the design's own products serve.
    Full(Vec<usize>),
    /// Each with the weighted sum of its entries.
    Sparse(Vec<(SparseColumn<'a>, f64)>),
}

impl<'a> Deferred<'a> {
    pub fn new(x: &'a dyn Design, weights: Option<&[f64]>) -> Self {
        let weights = weights.map_or_else(|| vec![1.0; x.n_rows()], Vec::from);
        Self {
            x,
            kernels: Kernels::default(),
            total_weight: sum(&weights),
            weighted: weights.clone(),
            weights,
            blocks: Vec::new(),
            constant: 0.0,
            total: None,
            is_held: false,
        }
    }

    fn settle_unless_held(&mut self, change: &mut [f64]) {
        if !self.is_held {
            self.release(change);
        }
    }
}

impl SweptColumns for Deferred<'_> {
    fn change_len(&self) -> usize {
        self.x.n_rows()
    }

    fn push(&mut self, columns: &[usize]) -> usize {
        let with_sum = |&j: &usize| {
            let column = self.x.sparse_column(j)?;
            let sum = column.sum_with(|i| self.weights[i]);
            Some((column, sum))
        };
        let is_sparse = 2 * self.x.n_stored(columns) <= self.x.n_rows();
        let sparse = is_sparse.then(|| columns.iter().map(with_sum).collect()).flatten();
        self.blocks.push(sparse.map_or_else(|| Block::Full(columns.to_vec()), Block::Sparse));
        self.blocks.len() - 1
    }

    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]) {
        match &self.blocks[block] {
            Block::Full(columns) => {
                self.x.add_product(columns, step, change);
                self.total = None;
            }
            Block::Sparse(columns) => {
                for ((column, sum), &factor) in columns.iter().zip(step) {
                    column.add_to(factor, change);
                    self.constant -= factor * column.shift;
                    self.total = self.total.map(|total| total + factor * sum);
                }
            }
        }
        self.settle_unless_held(change);
    }

    fn product(&mut self, block: usize, change: &[f64], out: &mut [f64]) {
        let is_sparse = matches!(self.blocks[block], Block::Sparse(_));
        let of_ones = if is_sparse { self.constant_product(change) } else { 0.0 };
        let (weights, constant) = (&self.weights[..], self.constant);
        match &self.blocks[block] {
            Block::Full(columns) => {
                let rows = self.weighted.iter_mut().zip(weights).zip(change);
                self.kernels
                    .vectorised(|| rows.for_each(|((out, w), z)| *out = w * (z + constant)));
                self.x.transpose_product(columns, &self.weighted, out);
            }
            Block::Sparse(columns) => {
                for ((column, sum), out) in columns.iter().zip(out) {
                    let stored = column.sum_with(|i| weights[i] * change[i]);
                    *out = stored + constant * sum - column.shift * of_ones;
                }
            }
        }
    }

    fn add_constant(&mut self, step: f64, change: &mut [f64]) {
        self.constant += step;
        self.settle_unless_held(change);
    }

    fn constant_product(&mut self, change: &[f64]) -> f64 {
        let total =
            self.total.unwrap_or_else(|| self.kernels.vectorised(|| dot(&self.weights, change)));
        self.total = self.is_held.then_some(total);
        total + self.constant * self.total_weight
    }

    fn inner(&self, a: &[f64], b: &[f64]) -> f64 {
        self.kernels.weighted_dot(&self.weights, a, b)
    }

    fn hold(&mut self, _: &[f64]) {
        self.is_held = true;
    }

    fn release(&mut self, change: &mut [f64]) {
        let constant = std::mem::take(&mut self.constant);
        if constant != 0.0 {
            change.iter_mut().for_each(|z| *z += constant);
        }
        (self.total, self.is_held) = (None, false);
    }

    fn reweight(&mut self, weights: &[f64]) -> bool {
        self.weights.copy_from_slice(weights);
        (self.total_weight, self.total) = (sum(weights), None);
        for block in &mut self.blocks {
            let Block::Sparse(columns) = block else { continue };
            columns.iter_mut().for_each(|(column, sum)| *sum = column.sum_with(|i| weights[i]));
        }
        true
    }
}
