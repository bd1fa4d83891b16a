mod in_place;

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::sync::Arc;

pub use self::in_place::InPlace;
use crate::error::Result;
use crate::marker::Marker;
use crate::sparse_column::SparseColumn;
use crate::swept::{Rounding, SweptStore};

/// The most entries that are fetched at once: 64 MB.
pub(crate) const MAX_FETCHED: usize = 1 << 23;

/// An `n × p` matrix `X`, known by its products with lists of columns.
///
/// Several vectors stand one after another in one slice, and are served in one pass over `X`.
/// `weights` are the diagonal of `W`, one per row; `None` means all ones. They are an argument
/// because a Newton method changes them at every step.
///
/// Six methods are required. The others only make fits faster, apart from `genotypes`. Sweeps, the inner loop of
/// block coordinate descent, go through the one capability that [`swept`](Self::swept) returns.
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

    /// What products with `columns` cost, and how they may be split. The default suits a dense matrix.
    fn hints(&self, columns: &[usize]) -> Hints {
        Hints::dense(self.n_rows(), columns)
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
        range_by_products(self, weights, columns)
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
    fn swept(&self, weights: Option<&[f64]>, _rounding: Option<Rounding>) -> SweptStore<'_> {
        Box::new(InPlace::new(self, weights))
    }
}

impl dyn Design + '_ {
    /// The number of stored entries in `columns`, from the [`hints`](Design::hints).
    pub fn n_stored(&self, columns: &[usize]) -> usize {
        self.hints(columns).n_stored
    }
}

/// What a [`Design`] says about its products with a list of columns. Solvers choose their strategy by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hints {
    /// The number of stored entries in those columns, which measures a product's cost.
    pub n_stored: usize,
    /// Whether any entries of the matrix are reached through indices, which makes each several times as costly.
    pub is_sparse: bool,
    /// The fewest columns in a piece of the list on which [`transpose_product`](Design::transpose_product)
    /// gives the same bits as on the whole list. Threads may split the list into such pieces.
    pub narrowest_piece: Option<usize>,
}

impl Hints {
    /// Of full columns, which may not be split.
    pub fn dense(n_rows: usize, columns: &[usize]) -> Self {
        Self { is_sparse: false, ..Self::sparse(n_rows.saturating_mul(columns.len())) }
    }

    /// Of sparse columns, which may not be split.
    pub fn sparse(n_stored: usize) -> Self {
        Self { n_stored, is_sparse: true, narrowest_piece: None }
    }
}

/// [`Design::range`], by writing out each column.
pub(crate) fn range_by_products(
    x: &(impl Design + ?Sized),
    weights: &[f64],
    columns: &[usize],
) -> [f64; 2] {
    let mut column = vec![0.0; x.n_rows()];
    columns.iter().fold(NO_RANGE, |range, &j| {
        column.fill(0.0);
        x.add_product(&[j], &[1.0], &mut column);
        let counted = column.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
        counted.fold(range, |range, (&entry, _)| widened(range, entry))
    })
}

/// What a run of [genotypes](Design::genotypes) knows beyond its entries.
pub trait GenotypeColumns {
    /// Each column's marker, if the calls come from a `.bed` file or were given markers.
    fn markers(&self) -> Option<&Arc<[Marker]>>;

    /// What a missing call of each column stands for, if calls can be missing.
    fn means(&self) -> Option<&[f64]>;

    /// The same calls, in which the missing ones stand for other `means`.
    fn imputed_with(&self, means: &[f64]) -> Result<Box<dyn Design + '_>>;
}

/// Calls `visit` with runs of `blocks`, each as long as can be [fetched](Design::fetch) at once.
pub fn for_each_fetched(x: &dyn Design, blocks: &[&[usize]], mut visit: impl FnMut(Range<usize>)) {
    let (most, mut end) = (MAX_FETCHED / x.n_rows().max(1), 0);
    while end < blocks.len() {
        let (start, mut columns) = (end, Vec::new());
        while end < blocks.len() && (end == start || columns.len() + blocks[end].len() <= most) {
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

/// Each of the vectors of length `len` in `inputs`, with its output of length `out_len`. Either may be 0.
pub(crate) fn each_vector<'a>(
    inputs: &'a [f64],
    len: usize,
    outputs: &'a mut [f64],
    out_len: usize,
) -> impl Iterator<Item = (&'a [f64], &'a mut [f64])> {
    inputs.chunks(len.max(1)).zip(outputs.chunks_mut(out_len.max(1)))
}

/// Whether each of `columns` is the one after the last.
pub(crate) fn is_run(columns: &[usize]) -> bool {
    columns.is_sorted_by(|a, b| a + 1 == *b)
}

/// The row weights, written out if they are all ones.
pub(crate) fn or_ones(weights: Option<&[f64]>, n_rows: usize) -> Cow<'_, [f64]> {
    weights.map_or_else(|| vec![1.0; n_rows].into(), Cow::from)
}

/// 1 for each row of positive weight, and 0 for the others.
pub(crate) fn row_mask(weights: &[f64]) -> Vec<f64> {
    weights.iter().map(|&weight| if weight > 0.0 { 1.0 } else { 0.0 }).collect()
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
