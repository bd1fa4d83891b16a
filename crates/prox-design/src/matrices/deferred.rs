use prox_core::vector::{dot, scatter, sum};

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
    /// A number for each full column of a block.
    scratch: Vec<f64>,
}

struct Block<'a> {
    /// Each with its place in the block.
    sparse: Vec<(usize, SparseColumn<'a>)>,
    /// The columns that the design's own products serve, and their places.
    full: Vec<usize>,
    full_places: Vec<usize>,
    /// Each column's product with the weights, without a deferred shift.
    sums: Vec<f64>,
    /// They are renewed when next needed, since many blocks are not swept under every Hessian.
    has_sums: bool,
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
            scratch: Vec::new(),
        }
    }

    fn renew_sums(&mut self, block: usize) {
        let Block { sparse, full, full_places, sums, has_sums } = &mut self.blocks[block];
        if std::mem::replace(has_sums, true) {
            return;
        }
        let (weights, products) = (&self.weights[..], &mut self.scratch[..full.len()]);
        sparse.iter().for_each(|(place, column)| [sums[*place]] = column.dots(|i| [weights[i]]));
        if !full.is_empty() {
            self.x.transpose_product(full, weights, products);
            scatter(products, full_places, sums);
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
        let (mut sparse, mut full, mut full_places) = (Vec::new(), Vec::new(), Vec::new());
        for (place, &j) in columns.iter().enumerate() {
            if let Some(column) = self.x.sparse_column(j) {
                sparse.push((place, column));
            } else {
                full.push(j);
                full_places.push(place);
            }
        }
        self.scratch.resize(self.scratch.len().max(full.len()), 0.0);
        let sums = vec![0.0; columns.len()];
        self.blocks.push(Block { sparse, full, full_places, sums, has_sums: false });
        self.blocks.len() - 1
    }

    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]) {
        self.renew_sums(block);
        let Block { sparse, full, full_places, sums, .. } = &self.blocks[block];
        for (place, column) in sparse.iter().filter(|column| step[column.0] != 0.0) {
            column.add_to(step[*place], change);
            self.constant -= step[*place] * column.shift;
        }
        if !full.is_empty() {
            let factors = &mut self.scratch[..full.len()];
            factors.iter_mut().zip(full_places).for_each(|(out, &place)| *out = step[place]);
            self.x.add_product(full, factors, change);
        }
        self.total = self.total.map(|total| total + dot(step, sums));
        self.settle_unless_held(change);
    }

    fn product(&mut self, block: usize, change: &[f64], out: &mut [f64]) {
        self.renew_sums(block);
        let of_ones = self.constant_product(change);
        let Block { sparse, full, full_places, sums, .. } = &self.blocks[block];
        let (weights, constant) = (&self.weights[..change.len()], self.constant);
        for (place, column) in sparse {
            let [stored] = column.dots(|i| [weights[i] * change[i]]);
            out[*place] = stored + constant * sums[*place] - column.shift * of_ones;
        }
        if !full.is_empty() {
            let rows = self.weighted.iter_mut().zip(weights).zip(change);
            self.kernels.vectorised(|| rows.for_each(|((out, w), z)| *out = w * (z + constant)));
            let products = &mut self.scratch[..full.len()];
            self.x.transpose_product(full, &self.weighted, products);
            scatter(products, full_places, out);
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
            self.kernels.vectorised(|| change.iter_mut().for_each(|z| *z += constant));
        }
        (self.total, self.is_held) = (None, false);
    }

    fn reweight(&mut self, weights: &[f64]) -> bool {
        self.weights.copy_from_slice(weights);
        (self.total_weight, self.total) = (sum(weights), None);
        self.blocks.iter_mut().for_each(|block| block.has_sums = false);
        true
    }
}
