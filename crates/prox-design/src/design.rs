use std::ops::{Deref, Range};
use std::sync::Arc;

use prox_core::vector::sum;

use crate::error::DesignError;
use crate::kernels::Kernels;
use crate::marker::Marker;
use crate::sparse_column::SparseColumn;
use crate::swept::{Rounding, SweptColumns};

/// The most entries that are fetched at once: 64 MB.
pub(crate) const FETCHED: usize = 1 << 23;

/// An `n × p` matrix `X`, known by its products with lists of columns.
///
/// Several vectors stand one after another in one slice, and are served in one pass over `X`.
/// `weights` are the diagonal of `W`, one per row; `None` means all ones. They are an argument
/// because a Newton method changes them at every step.
///
/// Methods panic if a column is out of range or a slice has the wrong length.
///
/// ```
/// use prox_design::{DenseMatrix, Design};
///
/// let x = DenseMatrix::from_column_major(&[1e8 - 1.0, 1e8, 1e8 + 1.0], 3, 1)?;
/// let mut spread = [0.0];
/// x.shifted(&[1e8]).gram(None, &[0], &[0], &mut spread);
/// assert_eq!(spread, [2.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub trait Design: Send + Sync {
    /// The number of rows, `n`.
    fn n_rows(&self) -> usize;

    /// The number of columns, `p`.
    fn n_cols(&self) -> usize;

    /// `out += X[:, columns] · B`, for as many vectors `B` as `out` has room for.
    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]);

    /// `out = X[:, columns]ᵀ · V`, for the vectors `V` of length `n` in `vectors`.
    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]);

    /// `out = X[:, left]ᵀ W X[:, right]`, column by column.
    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]);

    /// The view `X − 1μᵀ`, for one `μⱼ` per column.
    ///
    /// `μ` is subtracted inside the products, so no copy is made and a large mean costs no digits.
    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_>;

    /// The number of stored entries in `columns`, as a measure of a product's cost.
    fn n_stored(&self, columns: &[usize]) -> usize {
        self.n_rows().saturating_mul(columns.len())
    }

    /// Whether its stored entries are reached through indices, which makes each several times as costly.
    fn is_sparse(&self) -> bool {
        false
    }

    /// The fewest columns in a stretch of `columns` on which [`transpose_product`](Self::transpose_product)
    /// gives the same bits as on all of them, so that threads may share it.
    fn narrowest_piece(&self, _columns: &[usize]) -> Option<usize> {
        None
    }

    /// The diagonal of `X[:, columns]ᵀ W X[:, columns]`.
    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        assert_eq!(columns.len(), out.len(), "one output per column");
        for (&j, out) in columns.iter().zip(out) {
            self.gram(weights, &[j], &[j], std::slice::from_mut(out));
        }
    }

    /// The least and the largest entry in `columns`, over the rows of positive weight.
    fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
        let mut column = vec![0.0; self.n_rows()];
        columns.iter().fold(NO_RANGE, |range, &j| {
            column.fill(0.0);
            self.add_product(&[j], &[1.0], &mut column);
            let counted = column.iter().zip(weights).filter(|row| *row.1 > 0.0);
            counted.fold(range, |range, row| widened(range, *row.0))
        })
    }

    /// Column `j` as a few entries, if it is held so and its shift costs them no digits. Beside other
    /// columns, its Gram blocks and its sweeps then cost only those entries.
    fn sparse_column(&self, _j: usize) -> Option<SparseColumn<'_>> {
        None
    }

    /// Says that `columns` are about to be read a few at a time. Where that would cost a pass over `X`
    /// each time, it may copy them in one, until the next call. No result changes.
    fn fetch(&self, _columns: &[usize]) {}

    /// The runs of its columns that are genotypes, each with its first column. A model keeps their markers and
    /// means, and matches other genotypes by them.
    fn genotypes(&self) -> Vec<(usize, &dyn GenotypeColumns)> {
        Vec::new()
    }

    /// A copy in another storage, if many products would repay that.
    fn repacked(&self) -> Option<Repacked> {
        None
    }

    /// An empty store for blocks of columns that are about to be swept many times. With `rounding`,
    /// it may work on copies in single precision.
    fn swept(
        &self,
        weights: Option<&[f64]>,
        _rounding: Option<Rounding>,
    ) -> Box<dyn SweptColumns + '_> {
        Box::new(InPlace::new(self, weights))
    }
}

/// What a run of [genotypes](Design::genotypes) knows beyond its entries.
pub trait GenotypeColumns {
    /// Each column's marker, if the calls come from a `.bed` file or were given markers.
    fn markers(&self) -> Option<&Arc<[Marker]>>;

    /// What a missing call of each column stands for, if calls can be missing.
    fn means(&self) -> Option<&[f64]>;

    /// The same calls, in which the missing ones stand for other `means`.
    fn imputed_with(&self, means: &[f64]) -> Result<Box<dyn Design + '_>, DesignError>;
}

/// Calls `visit` with runs of `blocks`, each as long as can be [fetched](Design::fetch) at once.
pub fn for_each_fetched(x: &dyn Design, blocks: &[&[usize]], mut visit: impl FnMut(Range<usize>)) {
    let mut end = 0;
    while end < blocks.len() {
        let (start, mut columns) = (end, Vec::new());
        while end == start
            || blocks
                .get(end)
                .is_some_and(|next| (columns.len() + next.len()) * x.n_rows() <= FETCHED)
        {
            columns.extend(blocks[end]);
            end += 1;
        }
        x.fetch(&columns);
        visit(start..end);
        x.fetch(&[]);
    }
}

/// A [`Design`] that is borrowed or owned. It makes any design, or a faer matrix, a
/// [`LinearOperator`](prox_core::LinearOperator).
///
/// ```
/// use prox_core::LinearOperator;
/// use prox_design::{IntoDesign, faer::Mat};
///
/// let x = Mat::<f32>::ones(4, 2);
/// assert_eq!((&x).into_design()?.n_rows(), 4);
/// assert_eq!((&x).into_design()?.image(&[1.0, 2.0]), [3.0; 4]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub enum DesignRef<'a> {
    /// The caller's own.
    Borrowed(&'a dyn Design),
    /// A view of the caller's data.
    Owned(Box<dyn Design + 'a>),
}

impl<'a, 'b: 'a> From<&'a (dyn Design + 'b)> for DesignRef<'a> {
    fn from(design: &'a (dyn Design + 'b)) -> Self {
        Self::Borrowed(design)
    }
}

impl<'a> Deref for DesignRef<'a> {
    type Target = dyn Design + 'a;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Borrowed(design) => *design,
            Self::Owned(design) => design.as_ref(),
        }
    }
}

/// [`SweptColumns`] without copies: the change is `Xδ`, computed by the design's own products.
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
    design: &'a D,
    weights: Vec<f64>,
    blocks: Vec<Vec<usize>>,
    weighted: Vec<f64>,
    kernels: Kernels,
}

impl<'a, D: Design + ?Sized> InPlace<'a, D> {
    /// An empty store over `design`.
    pub fn new(design: &'a D, weights: Option<&[f64]>) -> Self {
        let weights = weights.map_or_else(|| vec![1.0; design.n_rows()], Vec::from);
        let (weighted, kernels) = (weights.clone(), Kernels::default());
        Self { design, weights, blocks: Vec::new(), weighted, kernels }
    }

    fn weigh(&mut self, change: &[f64]) {
        let rows = self.weighted.iter_mut().zip(&self.weights).zip(change);
        self.kernels.vectorised(|| rows.for_each(|((out, weight), z)| *out = weight * z));
    }
}

impl<D: Design + ?Sized> SweptColumns for InPlace<'_, D> {
    fn change_len(&self) -> usize {
        self.design.n_rows()
    }

    fn push(&mut self, columns: &[usize]) -> usize {
        self.blocks.push(columns.to_vec());
        self.blocks.len() - 1
    }

    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]) {
        self.design.add_product(&self.blocks[block], step, change);
    }

    fn product(&mut self, block: usize, change: &[f64], out: &mut [f64]) {
        self.weigh(change);
        self.design.transpose_product(&self.blocks[block], &self.weighted, out);
    }

    fn add_constant(&mut self, step: f64, change: &mut [f64]) {
        change.iter_mut().for_each(|z| *z += step);
    }

    fn constant_product(&mut self, change: &[f64]) -> f64 {
        self.weigh(change);
        sum(&self.weighted)
    }

    fn inner(&self, a: &[f64], b: &[f64]) -> f64 {
        self.kernels.weighted_dot(&self.weights, a, b)
    }

    fn reweight(&mut self, weights: &[f64]) -> bool {
        self.weights.copy_from_slice(weights);
        true
    }
}

/// The range of nothing.
pub(crate) const NO_RANGE: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

pub(crate) fn widened([least, largest]: [f64; 2], entry: f64) -> [f64; 2] {
    [least.min(entry), largest.max(entry)]
}

/// The number of vectors in a product whose slices hold `long` and `short` entries.
pub(crate) fn vector_count(n_rows: usize, long: usize, n_columns: usize, short: usize) -> usize {
    let count = long / n_rows;
    assert_eq!(long, count * n_rows, "each vector needs one entry per row");
    assert_eq!(short, count * n_columns, "each vector needs one entry per column");
    count
}

/// Whether each of `columns` is the one after the last.
pub(crate) fn is_run(columns: &[usize]) -> bool {
    columns.is_sorted_by(|a, b| a + 1 == *b)
}

/// `shifts` on top of those that a view already has.
pub(crate) fn total_shifts(earlier: Option<&[f64]>, shifts: &[f64], n_cols: usize) -> Vec<f64> {
    assert_eq!(shifts.len(), n_cols, "one shift per column");
    (0..n_cols).map(|j| shifts[j] + earlier.map_or(0.0, |earlier| earlier[j])).collect()
}

pub(crate) fn roots(weights: Option<&[f64]>) -> Option<Vec<f64>> {
    weights.map(|weights| weights.iter().map(|w| w.sqrt()).collect())
}

/// A copy of a matrix in a storage that is faster for its entries. See [`repacked`](Design::repacked).
///
/// A dense matrix whose columns are mostly one value each, as indicators are even when scaled, becomes
/// sparse. A sparse matrix that is over half full becomes dense.
///
/// ```
/// use prox_design::{Design, IntoDesign, faer::Mat};
///
/// let x = Mat::from_fn(1000, 20, |i, j| if i % 20 == j { 4.0 } else { -0.25 });
/// let copy = x.as_ref().into_design()?.repacked().expect("one entry in twenty differs");
/// assert_eq!(copy.design().n_stored(&[0, 1]), 100);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub enum Repacked {
    /// Its other entries, beside each column's usual value.
    Sparse(Box<dyn Design>),
    /// All its entries.
    Dense(faer::Mat<f64>),
}
