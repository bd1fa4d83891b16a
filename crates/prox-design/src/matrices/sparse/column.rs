//! Reading the columns of a sparse matrix, with their shifts.

use std::sync::Arc;

use super::compressed::Compressed;
use super::index::SparseIndex;
use crate::Element;

#[derive(Clone)]
pub struct Csc<'a, I: SparseIndex, T: Element> {
    pub n_rows: usize,
    pub storage: Arc<Compressed<'a, I, T>>,
    pub shifts: Option<Arc<[f64]>>,
    /// Which columns are shifted entry by entry. Empty if there are no shifts.
    pub is_full: Arc<[bool]>,
}

impl<'a, I: SparseIndex, T: Element> Csc<'a, I, T> {
    pub fn new(n_rows: usize, columns: Compressed<'a, I, T>) -> Self {
        Self { n_rows, storage: Arc::new(columns), shifts: None, is_full: Arc::default() }
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> Column<'_, I, T> {
        let (rows, values) = self.storage.line(j);
        let shift = self.shifts.as_ref().map_or(0.0, |shifts| shifts[j]);
        let stored = Column::Stored { rows, values, shift };
        if self.is_full.get(j) != Some(&true) {
            return stored;
        }
        Column::Full(self.spread(&stored))
    }

    #[cold]
    fn spread(&self, stored: &Column<'_, I, T>) -> Vec<f64> {
        let mut full = vec![-stored.shift(); self.n_rows];
        stored.for_each(|i, x| full[i] += x);
        full
    }
}

/// A column of `X − 1μᵀ`: some entries, and a constant to subtract from every row.
pub enum Column<'a, I: SparseIndex, T> {
    Stored {
        rows: &'a [I],
        values: &'a [T],
        shift: f64,
    },
    /// Shifted entry by entry, where the shift might dwarf the spread about it.
    Full(Vec<f64>),
}

impl<I: SparseIndex, T: Element> Column<'_, I, T> {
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
            Self::Full(values) => values.iter().enumerate().for_each(|(i, &x)| visit(i, x)),
        }
    }

    /// The entries' product with `vector`, without the shift.
    #[inline]
    pub fn dot(&self, vector: &[f64]) -> f64 {
        match self {
            Self::Stored { rows, values, .. } => sparse_dot(rows, values, vector),
            Self::Full(values) => {
                let pieces = values.chunks(PIECE).zip(vector.chunks(PIECE));
                pieces.map(|(x, v)| prox_core::vector::dot(x, v)).sum()
            }
        }
    }
}

/// Long sums are added up in pieces, which keeps their rounding error small.
pub const PIECE: usize = 1024;

#[inline]
pub fn sparse_dot<I: SparseIndex, T: Element>(rows: &[I], values: &[T], vector: &[f64]) -> f64 {
    let mut total = 0.0;
    for (rows, values) in rows.chunks(PIECE).zip(values.chunks(PIECE)) {
        let term = |i: &I, x: &T| (*x).into() * vector[i.to_usize()];
        let (rows, values) = (rows.as_chunks::<4>(), values.as_chunks::<4>());
        let mut sums = [0.0; 4];
        for (rows, values) in rows.0.iter().zip(values.0) {
            (0..4).for_each(|lane| sums[lane] += term(&rows[lane], &values[lane]));
        }
        rows.1.iter().zip(values.1).for_each(|(i, x)| sums[0] += term(i, x));
        total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    total
}
