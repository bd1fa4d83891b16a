//! Reading the columns of a sparse matrix, with their shifts.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use faer::{MatMut, MatRef};

use super::compressed::Compressed;
use super::index::SparseIndex;
use crate::design::{NO_RANGE, widened};
use crate::kernels::{Columns, vector, vector_mut};
use crate::shifts::Shifts;
use crate::{Element, Kernels, SparseColumn, Values};

/// An entry is near a shift if within this fraction of it. Farther ones cost under 4 digits.
const NEARNESS_TOL: f64 = 1.0 / 64.0;

#[derive(Clone)]
pub struct Csc<'a, I: SparseIndex, T: Element> {
    pub n_rows: usize,
    pub storage: Arc<Storage<'a, I, T>>,
    pub shifts: Shifts,
    /// Which columns are shifted entry by entry. Empty if there are no shifts.
    is_full: Arc<[bool]>,
}

pub struct Storage<'a, I: SparseIndex, T: Element> {
    pub columns: Compressed<'a, I, T>,
    /// The least and the largest stored value of each column.
    ranges: Vec<[f64; 2]>,
    /// The columns with entries in most rows, each written out when it is first shifted.
    dense_copies: BTreeMap<usize, OnceLock<Vec<f64>>>,
}

/// A column of `X − 1μᵀ`.
pub enum Column<'a, I, T> {
    /// Its shift is applied to the sum of a vector, and not to each entry.
    Stored { rows: &'a [I], values: &'a [T], shift: f64 },
    /// Shifted entry by entry, where the shift might dwarf the spread about it.
    Full(Full<'a>),
}

pub struct Full<'a> {
    values: Cow<'a, [f64]>,
    shift: [f64; 1],
}

impl Full<'_> {
    /// `out += x · factorsᵀ`, with one vector of `out` for each factor.
    pub fn add_product(&self, factors: &[f64], out: &mut [f64]) {
        let out = MatMut::from_column_major_slice_mut(out, self.values.len(), factors.len());
        Kernels::default().add_combination(self.columns(), vector(factors).transpose(), out);
    }

    /// Adds its product with each of `vectors` to `out`.
    pub fn add_dots(&self, vectors: &[f64], out: &mut [f64]) {
        let vectors = MatRef::from_column_major_slice(vectors, self.values.len(), out.len());
        Kernels::default().add_dots(self.columns(), vectors, vector_mut(out).transpose_mut());
    }

    fn columns(&self) -> Columns<'_, f64> {
        Columns { matrix: vector(&self.values), picked: None, shifts: Some(&self.shift) }
    }
}

impl<'a, I: SparseIndex, T: Element> Csc<'a, I, T> {
    pub fn new(n_rows: usize, columns: Compressed<'a, I, T>) -> Self {
        let all = 0..columns.spans.len();
        let range = |j: usize| columns.line(j).1.iter().map(|&x| x.into()).fold(NO_RANGE, widened);
        let dense_copies = all.clone().filter(|&j| 2 * columns.spans[j].len() > n_rows);
        let storage = Storage {
            ranges: all.map(range).collect(),
            dense_copies: dense_copies.map(|j| (j, OnceLock::new())).collect(),
            columns,
        };
        Self { n_rows, storage: Arc::new(storage), shifts: Shifts::NONE, is_full: Arc::default() }
    }

    pub fn with_shifts(&self, more: &[f64]) -> Self {
        let shifts = self.shifts.plus(more, self.storage.ranges.len());
        // If no entry is near the shift, the spread is of the shift's size under any row weights.
        let is_full = (0..more.len()).map(|j| {
            let shift = shifts.of(j);
            let (values, [least, largest]) =
                (self.storage.columns.line(j).1, self.storage.ranges[j]);
            let is_near = |x: f64| (x - shift).abs() < NEARNESS_TOL * shift.abs();
            let has_near = || {
                is_near(shift.min(largest).max(least)) && values.iter().any(|&x| is_near(x.into()))
            };
            shift != 0.0 && (2 * values.len() > self.n_rows || has_near())
        });
        Self { is_full: is_full.collect(), shifts, ..self.clone() }
    }

    #[inline(always)]
    pub fn is_full(&self, j: usize) -> bool {
        self.is_full.get(j) == Some(&true)
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> Column<'_, I, T> {
        let (rows, values) = self.storage.columns.line(j);
        let shift = self.shifts.of(j);
        if self.is_full(j) {
            return Column::Full(Full { values: self.written_out(j), shift: [shift] });
        }
        Column::Stored { rows, values, shift }
    }

    /// The rows that have entries, each once, and the shifted column's values there.
    pub fn merged(&self, j: usize) -> (Vec<usize>, Vec<f64>) {
        let (column, mut entries) = (self.column(j), Vec::new());
        column.for_each(|i, x| entries.push((i, x)));
        entries.sort_by_key(|entry| entry.0);
        let value = |repeats: &[(usize, f64)]| repeats.iter().map(|entry| entry.1).sum::<f64>();
        let runs = entries.chunk_by(|a, b| a.0 == b.0);
        runs.map(|run| (run[0].0, value(run) - column.shift())).unzip()
    }

    /// Without a copy, if it is held in the same types.
    pub fn as_sparse(&self, j: usize) -> Option<SparseColumn<'_>> {
        let Column::Stored { rows, values, shift } = self.column(j) else { return None };
        let rows = if size_of::<I>() == size_of::<u32>() {
            bytemuck::cast_slice(rows).into()
        } else {
            rows.iter().map(|i| i.to_usize() as u32).collect()
        };
        let values = match self.storage.ranges[j] {
            [least, largest] if least == largest => Values::Same(least),
            _ if size_of::<T>() == size_of::<f64>() => {
                Values::Each(bytemuck::cast_slice(values).into())
            }
            _ => Values::Each(values.iter().map(|&x| x.into()).collect()),
        };
        Some(SparseColumn { rows, values, shift })
    }

    fn written_out(&self, j: usize) -> Cow<'_, [f64]> {
        let write = || {
            let ((rows, values), mut full) = (self.storage.columns.line(j), vec![0.0; self.n_rows]);
            rows.iter().zip(values).for_each(|(i, &x)| full[i.to_usize()] += x.into());
            full
        };
        let Some(kept) = self.storage.dense_copies.get(&j) else { return write().into() };
        kept.get_or_init(write).into()
    }
}

impl<I: SparseIndex, T: Element> Column<'_, I, T> {
    /// The part of the shift that [`for_each`](Self::for_each) leaves out.
    pub fn shift(&self) -> f64 {
        match self {
            Self::Stored { shift, .. } => *shift,
            Self::Full(_) => 0.0,
        }
    }

    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Stored { rows, values, .. } => {
                rows.iter().zip(*values).for_each(|(i, &x)| visit(i.to_usize(), x.into()));
            }
            Self::Full(Full { values, shift: [shift] }) => {
                values.iter().enumerate().for_each(|(i, x)| visit(i, x - shift));
            }
        }
    }
}
