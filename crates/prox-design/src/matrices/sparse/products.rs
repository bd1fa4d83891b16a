use std::array::from_fn;

use prox_core::vector::sum;

use super::column::{Column, Csc, PIECE};
use super::index::SparseIndex;
use super::packed::Packed;
use crate::design::{NO_RANGE, total_shifts, vector_count, widened};
use crate::{Design, Element, Kernels, Rounding, SweptColumns};

/// The vectors that are interleaved: one entry of each fills a cache line.
const WIDTH: usize = 8;
/// The fewest columns for which it pays to interleave the vectors.
const INTERLEAVED: usize = 65;
/// The columns whose products are written out together, in whole cache lines.
const TILE: usize = 128;
/// An entry is near a shift if within this share of it. Farther ones cost under 4 digits.
const NEAR: f64 = 1.0 / 64.0;

#[repr(align(64))]
struct Lanes([f64; WIDTH]);

impl<I: SparseIndex, T: Element> Csc<'_, I, T> {
    /// Products with up to `WIDTH` vectors, whose entries for one row share a register.
    fn interleaved_products(
        &self,
        columns: &[usize],
        vectors: &[f64],
        sums: [f64; WIDTH],
        out: &mut [f64],
    ) {
        let count = vectors.len() / self.n_rows;
        let entry = |v: usize, i: usize| if v < count { vectors[v * self.n_rows + i] } else { 0.0 };
        let rows: Vec<Lanes> = (0..self.n_rows).map(|i| Lanes(from_fn(|v| entry(v, i)))).collect();
        Kernels::default().vectorised(
            #[inline(always)]
            || {
                let mut tile = [[0.0; WIDTH]; TILE];
                for (first, picked) in (0..).step_by(TILE).zip(columns.chunks(TILE)) {
                    for (result, &j) in tile.iter_mut().zip(picked) {
                        let column = self.column(j);
                        let mut total = sums;
                        for total in &mut total {
                            *total *= -column.shift();
                        }
                        match &column {
                            Column::Stored { rows: indices, values, .. } => {
                                let mut start = 0;
                                while start < indices.len() {
                                    let span = start..indices.len().min(start + PIECE);
                                    let (indices, values) = (&indices[span.clone()], &values[span]);
                                    start += PIECE;
                                    let mut piece = [0.0; WIDTH];
                                    for (i, &x) in indices.iter().zip(values) {
                                        let (row, x): (_, f64) = (&rows[i.to_usize()].0, x.into());
                                        for (sum, entry) in piece.iter_mut().zip(row) {
                                            *sum += x * entry;
                                        }
                                    }
                                    for (total, piece) in total.iter_mut().zip(piece) {
                                        *total += piece;
                                    }
                                }
                            }
                            Column::Full(_) => total
                                .iter_mut()
                                .zip(vectors.chunks(self.n_rows))
                                .for_each(|(total, v)| *total = column.dot(v)),
                        }
                        *result = total;
                    }
                    for (v, out) in out.chunks_mut(columns.len()).enumerate() {
                        for (out, result) in out[first..].iter_mut().zip(&tile[..picked.len()]) {
                            *out = result[v % WIDTH];
                        }
                    }
                }
            },
        );
    }

    /// Calls `visit(position, dot)` for each of `columns`, where `dot(j)` is the weighted product
    /// of that column with column `j`.
    fn for_each_weighted(
        &self,
        weights: Option<&[f64]>,
        columns: &[usize],
        mut visit: impl FnMut(usize, &dyn Fn(usize) -> f64),
    ) {
        let weight = |i: usize| weights.map_or(1.0, |weights| weights[i]);
        let total_weight =
            weights.filter(|_| self.shifts.is_some()).map_or(self.n_rows as f64, sum);
        let mut spread = vec![0.0; self.n_rows];
        for (position, &j) in columns.iter().enumerate() {
            let (right, mut right_sum) = (self.column(j), 0.0);
            right.for_each(|i, x| {
                spread[i] += weight(i) * x;
                right_sum += weight(i) * x;
            });
            right_sum -= right.shift() * total_weight;
            visit(position, &|j| {
                let (left, mut left_sum) = (self.column(j), 0.0);
                if right.shift() != 0.0 {
                    left.for_each(|i, x| left_sum += weight(i) * x);
                }
                left.dot(&spread) - right.shift() * left_sum - left.shift() * right_sum
            });
            right.for_each(|i, _| spread[i] = 0.0);
        }
    }
}

impl<I: SparseIndex, T: Element> Design for Csc<'_, I, T> {
    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn n_cols(&self) -> usize {
        self.storage.spans.len()
    }

    fn n_stored(&self, columns: &[usize]) -> usize {
        columns.iter().map(|&j| self.storage.spans[j].len()).sum()
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        vector_count(self.n_rows, out.len(), columns.len(), coefficients.len());
        for (vector, out) in out.chunks_mut(self.n_rows).enumerate() {
            let mut shift = 0.0;
            for (&j, &factor) in columns.iter().zip(&coefficients[vector * columns.len()..]) {
                if factor != 0.0 {
                    let column = self.column(j);
                    column.for_each(|i, x| out[i] += factor * x);
                    shift += factor * column.shift();
                }
            }
            if shift != 0.0 {
                out.iter_mut().for_each(|out| *out -= shift);
            }
        }
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        vector_count(self.n_rows, vectors.len(), columns.len(), out.len());
        let len = columns.len().max(1);
        for (vectors, out) in vectors.chunks(WIDTH * self.n_rows).zip(out.chunks_mut(WIDTH * len)) {
            let mut sums = [0.0; WIDTH];
            if self.shifts.is_some() {
                sums.iter_mut().zip(vectors.chunks(self.n_rows)).for_each(|(out, v)| *out = sum(v));
            }
            if vectors.len() > self.n_rows && columns.len() >= INTERLEAVED {
                self.interleaved_products(columns, vectors, sums, out);
                continue;
            }
            for ((vector, out), sum) in
                vectors.chunks(self.n_rows).zip(out.chunks_mut(len)).zip(sums)
            {
                for (out, &j) in out.iter_mut().zip(columns) {
                    let column = self.column(j);
                    *out = column.dot(vector) - column.shift() * sum;
                }
            }
        }
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        assert_eq!(out.len(), left.len() * right.len(), "one output per pair of columns");
        let (is_symmetric, height) = (left == right, left.len());
        self.for_each_weighted(weights, right, |b, dot| {
            for (a, &j) in left.iter().enumerate() {
                let is_known = is_symmetric && a < b;
                out[a + b * height] = if is_known { out[b + a * height] } else { dot(j) };
            }
        });
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        assert_eq!(columns.len(), out.len(), "one output per column");
        self.for_each_weighted(weights, columns, |b, dot| out[b] = dot(columns[b]).max(0.0));
    }

    fn narrowest_piece(&self, _: &[usize]) -> Option<usize> {
        Some(INTERLEAVED)
    }

    fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
        let n_counted = weights.iter().filter(|&&weight| weight > 0.0).count();
        columns.iter().fold(NO_RANGE, |range, &j| {
            let (column, mut entries) = (self.column(j), Vec::new());
            column.for_each(|i, x| entries.extend((weights[i] > 0.0).then_some((i, x))));
            entries.sort_by_key(|entry| entry.0);
            let rows = entries.chunk_by(|a, b| a.0 == b.0);
            let zero = (rows.clone().count() < n_counted).then_some(0.0);
            let values = rows.map(|repeats| repeats.iter().map(|entry| entry.1).sum()).chain(zero);
            values.fold(range, |range, x: f64| widened(range, x - column.shift()))
        })
    }

    fn sparse_column(&self, j: usize) -> Option<crate::SparseColumn<'_>> {
        let (rows, values) = self.storage.line(j);
        (self.is_full.get(j) != Some(&true)).then(|| crate::SparseColumn {
            rows: rows.iter().map(|i| i.to_usize() as u32).collect(),
            values: Some(values.iter().map(|&x| x.into()).collect()),
            shift: self.shifts.as_ref().map_or(0.0, |shifts| shifts[j]),
        })
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        let shifts = total_shifts(self.shifts.as_deref(), shifts, self.n_cols());
        // If no entry is near the shift, the spread is of the shift's size under any row weights.
        let is_full = shifts.iter().enumerate().map(|(j, &shift)| {
            let values = self.storage.line(j).1;
            let is_near = |x: &T| ((*x).into() - shift).abs() < NEAR * shift.abs();
            shift != 0.0 && (2 * values.len() > self.n_rows || values.iter().any(is_near))
        });
        Box::new(Self { is_full: is_full.collect(), shifts: Some(shifts.into()), ..self.clone() })
    }

    fn swept(&self, weights: Option<&[f64]>, _: Option<Rounding>) -> Box<dyn SweptColumns + '_> {
        Box::new(Packed::new(self, weights))
    }
}
