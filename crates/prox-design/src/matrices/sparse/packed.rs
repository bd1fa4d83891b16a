use prox_core::vector::dot;

use super::column::{Csc, sparse_dot};
use super::index::SparseIndex;
use crate::design::roots;
use crate::{Element, SweptColumns};

/// Exact, weighted copies of sparse columns, whose shifts are never spread over the rows.
///
/// With `r = √w`, column `j` is `aⱼ − μⱼ r`, where `aⱼ` is sparse. A change is `u = Σ δⱼ aⱼ`
/// followed by the two numbers `μᵀδ` and `rᵀu`.
pub struct Packed<'a, 'm, I: SparseIndex, T: Element> {
    x: &'a Csc<'m, I, T>,
    root_weights: Option<Vec<f64>>,
    total_weight: f64,
    blocks: Vec<Block>,
}

#[derive(Default)]
struct Block {
    rows: Vec<u32>,
    values: Vec<f64>,
    columns: Vec<PackedColumn>,
}

struct PackedColumn {
    span: std::ops::Range<usize>,
    shift: f64,
    /// `rᵀaⱼ`.
    sum: f64,
}

impl<'a, 'm, I: SparseIndex, T: Element> Packed<'a, 'm, I, T> {
    pub fn new(x: &'a Csc<'m, I, T>, weights: Option<&[f64]>) -> Self {
        let total_weight = weights.map_or(x.n_rows as f64, prox_core::vector::sum);
        Self { x, root_weights: roots(weights), total_weight, blocks: Vec::new() }
    }

    fn split<'i>(&self, change: &'i [f64]) -> (&'i [f64], f64, f64) {
        let n_rows = self.x.n_rows;
        (&change[..n_rows], change[n_rows], change[n_rows + 1])
    }
}

impl<I: SparseIndex, T: Element> SweptColumns for Packed<'_, '_, I, T> {
    fn change_len(&self) -> usize {
        self.x.n_rows + 2
    }

    fn push(&mut self, columns: &[usize]) -> usize {
        let mut block = Block::default();
        for &j in columns {
            let (column, start, mut sum) = (self.x.column(j), block.rows.len(), 0.0);
            column.for_each(|i, x| {
                let root = self.root_weights.as_ref().map_or(1.0, |roots| roots[i]);
                if root * x != 0.0 {
                    block.rows.push(i as u32);
                    block.values.push(root * x);
                    sum += root * root * x;
                }
            });
            let span = start..block.rows.len();
            block.columns.push(PackedColumn { span, shift: column.shift(), sum });
        }
        block.rows.shrink_to_fit();
        block.values.shrink_to_fit();
        self.blocks.push(block);
        self.blocks.len() - 1
    }

    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]) {
        let Block { rows, values, columns } = &self.blocks[block];
        let (u, totals) = change.split_at_mut(self.x.n_rows);
        for (column, &factor) in columns.iter().zip(step) {
            for (&i, x) in rows[column.span.clone()].iter().zip(&values[column.span.clone()]) {
                u[i as usize] += factor * x;
            }
            totals[0] += factor * column.shift;
            totals[1] += factor * column.sum;
        }
    }

    fn product(&mut self, block: usize, change: &[f64], out: &mut [f64]) {
        let Block { rows, values, columns } = &self.blocks[block];
        let (u, shift, sum) = self.split(change);
        let shifted_sum = sum - shift * self.total_weight;
        for (column, out) in columns.iter().zip(out) {
            let stored = sparse_dot(&rows[column.span.clone()], &values[column.span.clone()], u);
            *out = stored - shift * column.sum - column.shift * shifted_sum;
        }
    }

    fn add_constant(&mut self, step: f64, change: &mut [f64]) {
        change[self.x.n_rows] -= step;
    }

    fn constant_product(&mut self, change: &[f64]) -> f64 {
        let (_, shift, sum) = self.split(change);
        sum - shift * self.total_weight
    }

    fn inner(&self, a: &[f64], b: &[f64]) -> f64 {
        let ((a, a_shift, a_sum), (b, b_shift, b_sum)) = (self.split(a), self.split(b));
        dot(a, b) - b_shift * a_sum - a_shift * (b_sum - b_shift * self.total_weight)
    }
}
