//! Products with several vectors at once, whose entries for one row share a register.

use std::array::from_fn;

use prox_core::vector::sum;

use super::column::{Column, Csc};
use super::index::SparseIndex;
use crate::sparse_column::PIECE;
use crate::{Element, vectorised};

/// The vectors that are interleaved: one entry of each fills a cache line.
pub const WIDTH: usize = 8;
/// The columns whose products are written out together, in whole cache lines.
const TILE: usize = 128;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; WIDTH]);

impl Lanes {
    const ZERO: Self = Self([0.0; WIDTH]);

    /// Entry `i` of up to `WIDTH` vectors of this `len`.
    #[inline(always)]
    fn across(vectors: &[f64], len: usize, i: usize) -> Self {
        Self(from_fn(|v| vectors.get(v * len + i).copied().unwrap_or(0.0)))
    }

    #[inline(always)]
    fn add_scaled(&mut self, factor: f64, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, entry)| *sum += factor * entry);
    }
}

impl<I: SparseIndex, T: Element> Csc<'_, I, T> {
    /// `add_product`, for up to `WIDTH` vectors.
    pub fn add_interleaved(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        let count = out.len() / self.n_rows;
        let (mut sums, mut shifts) = (vec![Lanes::ZERO; self.n_rows], Lanes::ZERO);
        vectorised!(|| {
            for (place, &j) in columns.iter().enumerate() {
                let factors = Lanes::across(coefficients, columns.len(), place);
                if factors.0 == Lanes::ZERO.0 {
                    continue;
                }
                match self.column(j) {
                    Column::Stored { rows, values, shift } => {
                        for (i, &x) in rows.iter().zip(values) {
                            sums[i.to_usize()].add_scaled(x.into(), &factors);
                        }
                        shifts.add_scaled(shift, &factors);
                    }
                    Column::Full(full) => full.add_product(&factors.0[..count], out),
                }
            }
        });
        for (first, sums) in (0..).step_by(TILE).zip(sums.chunks(TILE)) {
            for (v, out) in (0..WIDTH).zip(out.chunks_mut(self.n_rows)) {
                let rows = out[first..].iter_mut().zip(sums);
                rows.for_each(|(out, sum)| *out += sum.0[v] - shifts.0[v]);
            }
        }
    }

    /// `transpose_product`, for up to `WIDTH` vectors.
    pub fn interleaved_products(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vectors.len() / self.n_rows;
        let by_row =
            Vec::from_iter((0..self.n_rows).map(|i| Lanes::across(vectors, self.n_rows, i)));
        let sums = Lanes(from_fn(|v| vectors.chunks(self.n_rows).nth(v).map_or(0.0, sum)));
        vectorised!(|| {
            let mut tile = [Lanes::ZERO; TILE];
            for (first, picked) in (0..).step_by(TILE).zip(columns.chunks(TILE)) {
                for (result, &j) in tile.iter_mut().zip(picked) {
                    *result = Lanes::ZERO;
                    match self.column(j) {
                        Column::Stored { rows, values, shift } => {
                            *result = product(rows, values, &by_row);
                            result.add_scaled(-shift, &sums);
                        }
                        Column::Full(full) => full.add_dots(vectors, &mut result.0[..count]),
                    }
                }
                for (v, out) in (0..WIDTH).zip(out.chunks_mut(columns.len())) {
                    let results = out[first..].iter_mut().zip(&tile[..picked.len()]);
                    results.for_each(|(out, result)| *out = result.0[v]);
                }
            }
        });
    }
}

#[inline(always)]
fn product<I: SparseIndex, T: Element>(rows: &[I], values: &[T], by_row: &[Lanes]) -> Lanes {
    let (mut total, mut start) = (Lanes::ZERO, 0);
    while start < rows.len() {
        let (span, mut piece) = (start..rows.len().min(start + PIECE), Lanes::ZERO);
        for (i, &x) in rows[span.clone()].iter().zip(&values[span]) {
            piece.add_scaled(x.into(), &by_row[i.to_usize()]);
        }
        total.add_scaled(1.0, &piece);
        start += PIECE;
    }
    total
}
