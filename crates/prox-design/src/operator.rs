//! Every public matrix and view as a [`LinearOperator`], and its `Debug` form.

use std::fmt;
use std::ops::Deref;

use prox_core::{LinearOperator, SparseOperator};

use crate::design::for_each_fetched;
use crate::{
    CategoricalMatrix, Decoded, DenseMatrix, Design, DesignRef, Element, Genotypes, Interactions,
    Recombined, Repeated, SideBySide, SparseIndex, SparseMatrix, Stacked, Values, WithOnes,
};

/// The most entries that are read out of dense columns, which take 100 MB as triplets.
const MAX_SCANNED: usize = 1 << 22;
/// A sparse matrix may also have so many read per stored entry, as for its few full columns.
const SCANNED_PER_STORED: usize = 4;

fn entries(x: &dyn Design) -> Option<SparseOperator> {
    let (n_rows, all) = (x.n_rows(), Vec::from_iter(0..x.n_cols()));
    let (mut triplets, mut dense) = (Vec::new(), Vec::new());
    for &j in &all {
        let Some(column) = x.sparse_column(j).filter(|column| column.shift == 0.0) else {
            dense.push(j);
            continue;
        };
        triplets.extend(column.rows.iter().enumerate().map(|(t, &i)| match &column.values {
            Values::Same(value) => (i as usize, j, *value),
            Values::Each(values) => (i as usize, j, values[t]),
        }));
    }

    let hints = x.hints(&all);
    let n_stored = if hints.is_sparse { hints.n_stored } else { 0 };
    let limit = n_stored.saturating_mul(SCANNED_PER_STORED).max(MAX_SCANNED);
    if n_rows.saturating_mul(dense.len()) > limit {
        return None;
    }
    for_each_fetched(x, &Vec::from_iter(dense.chunks(1)), |run| {
        for &j in &dense[run] {
            let mut column = vec![0.0; n_rows];
            x.add_product(&[j], &[1.0], &mut column);
            let stored = column.into_iter().enumerate().filter(|entry| entry.1 != 0.0);
            triplets.extend(stored.map(|(i, value)| (i, j, value)));
        }
    });
    SparseOperator::new(n_rows, all.len(), triplets).ok()
}

/// The trait is foreign, so no blanket impl can cover every [`Design`].
macro_rules! operators {
    ($($matrix:ident $(<$($argument:tt),+>)? $(where $($name:ident: $bound:ident),+)? $(as $deref:ident)?;)*) => {$(
        /// It has [`entries`](LinearOperator::entries), unless that means reading millions of them from dense columns.
        impl$(<$($name: $bound),+>)? LinearOperator for $matrix$(<$($argument),+>)? {
            fn n_inputs(&self) -> usize {
                self.n_cols()
            }

            fn n_outputs(&self) -> usize {
                self.n_rows()
            }

            fn apply(&self, x: &[f64], out: &mut [f64]) {
                out.fill(0.0);
                self.add_product(&Vec::from_iter(0..self.n_cols()), x, out);
            }

            fn adjoint(&self, y: &[f64], out: &mut [f64]) {
                self.transpose_product(&Vec::from_iter(0..self.n_cols()), y, out);
            }

            fn entries(&self) -> Option<SparseOperator> {
                entries(self$(.$deref())?)
            }
        }

        impl$(<$($name: $bound),+>)? fmt::Debug for $matrix$(<$($argument),+>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({} × {})", stringify!($matrix), self.n_rows(), self.n_cols())
            }
        }
    )*};
}

operators! {
    DenseMatrix<'_, T> where T: Element;
    SparseMatrix<'_, I, T> where I: SparseIndex, T: Element;
    CategoricalMatrix<'_>;
    Decoded<'_>;
    Genotypes<'_>;
    Interactions;
    SideBySide<'_>;
    Recombined<'_>;
    Repeated<'_>;
    Stacked<'_>;
    WithOnes<'_>;
    DesignRef<'_> as deref;
}
