use std::borrow::Cow;

use super::affine::shifted_by_ones;
use crate::design::vector_count;
use crate::{Design, DesignRef, Hints, Rounding, SparseColumn, SweptColumns, SweptStore};

/// The view `X[:, sources]`, in which a column may stand several times. Nothing is copied.
///
/// With one place for each group that holds a column, a group lasso on it is the latent group lasso.
///
/// ```
/// use prox_design::{DenseMatrix, Design, DesignRef, Repeated};
///
/// let x = DenseMatrix::from_row_major(&[1.0, 10.0], 1, 2)?;
/// let mut out = [0.0];
/// Repeated::new(DesignRef::Borrowed(&x), &[0, 1, 1]).add_product(&[0, 1, 2], &[1.0; 3], &mut out);
/// assert_eq!(out, [21.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub struct Repeated<'a> {
    x: DesignRef<'a>,
    sources: Cow<'a, [usize]>,
}

impl<'a> Repeated<'a> {
    /// The `sources` must be columns of `x`, or products will panic.
    pub fn new(x: DesignRef<'a>, sources: impl Into<Cow<'a, [usize]>>) -> Self {
        Self { x, sources: sources.into() }
    }

    fn sources_of(&self, columns: &[usize]) -> Vec<usize> {
        columns.iter().map(|&j| self.sources[j]).collect()
    }
}

#[deny(clippy::missing_trait_methods)]
impl Design for Repeated<'_> {
    fn n_rows(&self) -> usize {
        self.x.n_rows()
    }

    fn n_cols(&self) -> usize {
        self.sources.len()
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        self.x.hints(&self.sources_of(columns))
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        self.x.add_product(&self.sources_of(columns), coefficients, out);
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let (count, n_cols) =
            (vector_count(self.n_rows(), vectors.len(), columns.len(), out.len()), self.x.n_cols());
        if columns.len() < n_cols {
            return self.x.transpose_product(&self.sources_of(columns), vectors, out);
        }
        let mut all = vec![0.0; count * n_cols];
        self.x.transpose_product(&Vec::from_iter(0..n_cols), vectors, &mut all);
        for (out, all) in out.chunks_mut(columns.len()).zip(all.chunks(n_cols)) {
            out.iter_mut().zip(columns).for_each(|(out, &j)| *out = all[self.sources[j]]);
        }
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        self.x.gram(weights, &self.sources_of(left), &self.sources_of(right), out);
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        self.x.squared_norms(weights, &self.sources_of(columns), out);
    }

    fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
        self.x.range(weights, &self.sources_of(columns))
    }

    fn sparse_column(&self, j: usize) -> Option<SparseColumn<'_>> {
        self.x.sparse_column(self.sources[j])
    }

    // Both are about the whole matrix, whose columns this view has renumbered.
    prox_core::decline! {
        fn genotypes(&Self) -> Vec<(usize, &dyn crate::GenotypeColumns)>;
        fn repacked(&Self) -> Option<crate::Repacked>;
    }

    fn fetch(&self, columns: &[usize]) {
        self.x.fetch(&self.sources_of(columns));
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        let mut shared = vec![0.0; self.x.n_cols()];
        prox_core::vector::scatter(shifts, &self.sources, &mut shared);
        if self.sources.iter().zip(shifts).any(|(&j, &shift)| shared[j] != shift) {
            return shifted_by_ones(self, shifts);
        }
        Box::new(Repeated::new(DesignRef::Owned(self.x.shifted(&shared)), &*self.sources))
    }

    fn swept(&self, weights: Option<&[f64]>, rounding: Option<Rounding>) -> SweptStore<'_> {
        Box::new(Swept { inner: self.x.swept(weights, rounding), view: self })
    }
}

struct Swept<'a> {
    inner: SweptStore<'a>,
    view: &'a Repeated<'a>,
}

#[deny(clippy::missing_trait_methods)]
impl SweptColumns for Swept<'_> {
    fn push(&mut self, columns: &[usize]) -> usize {
        self.inner.push(&self.view.sources_of(columns))
    }

    prox_core::forward! { self => self.inner;
        fn add(&mut Self, block: usize, step: &[f64], change: &mut [f64]);
        fn product(&mut Self, block: usize, change: &[f64], out: &mut [f64]);
    }

    crate::forward::forward_changes!();
}
