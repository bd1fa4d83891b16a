use prox_core::vector::{dot, scatter, sum};

use super::{Design, or_ones};
use crate::{Kernels, SparseColumn, SweptColumns};

/// [`SweptColumns`] without copies: the change is `Xδ`, computed by the design's own products and its
/// [sparse columns](Design::sparse_column).
///
/// A sparse column's shift would touch every row. So while the change is held, such shifts are gathered in one
/// constant, and a step costs only the stored entries.
///
/// ```
/// use prox_design::{DenseMatrix, InPlace, SweptColumns};
///
/// let x = DenseMatrix::from_column_major(&[1.0, 2.0], 2, 1)?;
/// let (mut swept, mut change) = (InPlace::new(&x, Some(&[4.0, 9.0])), [0.0; 2]);
/// let block = swept.push(&[0]);
/// swept.add(block, &[1.0], &mut change);
/// assert_eq!((change, swept.inner(&change, &change)), ([1.0, 2.0], 40.0));
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub struct InPlace<'a, D: ?Sized> {
    x: &'a D,
    /// Otherwise no shift is deferred, and no sums are kept.
    is_sparse: bool,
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

impl<'a, D: Design + ?Sized> InPlace<'a, D> {
    /// An empty store over `x`.
    pub fn new(x: &'a D, weights: Option<&[f64]>) -> Self {
        let weights = or_ones(weights, x.n_rows()).into_owned();
        Self {
            x,
            is_sparse: x.hints(&[]).is_sparse,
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
        if !self.is_sparse || std::mem::replace(has_sums, true) {
            return;
        }
        let (weights, products) = (&self.weights[..], &mut self.scratch[..full.len()]);
        sparse.iter().for_each(|(place, column)| sums[*place] = column.dot(|i| weights[i]));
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

impl<D: Design + ?Sized> SweptColumns for InPlace<'_, D> {
    fn change_len(&self) -> usize {
        self.x.n_rows()
    }

    fn push(&mut self, columns: &[usize]) -> usize {
        let (mut sparse, mut full, mut full_places) = (Vec::new(), Vec::new(), Vec::new());
        for (place, &j) in columns.iter().enumerate() {
            if let Some(column) = self.x.sparse_column(j).filter(|_| self.is_sparse) {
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
        if !self.is_sparse {
            return self.x.add_product(&self.blocks[block].full, step, change);
        }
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
        let of_ones = if self.is_sparse { self.constant_product(change) } else { 0.0 };
        let Block { sparse, full, full_places, sums, .. } = &self.blocks[block];
        let (weights, constant) = (&self.weights[..change.len()], self.constant);
        for (place, column) in sparse {
            let stored = column.dot(|i| weights[i] * change[i]);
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
        self.is_held = self.is_sparse;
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
