use std::cell::RefCell;
use std::rc::Rc;

use crate::kernels::bytes::ByteColumn;
use crate::kernels::single::Chunk;

/// Blocks of columns of `X`, arranged for the inner loop of block coordinate descent on `XᵀWX`.
///
/// The caller keeps the predictor's *change*: a vector that stands for `Xδ` and is linear in `δ`, so changes may
/// be added and scaled. Zeros are the change made by `δ = 0`. On a dense or a sparse
/// matrix, only [`push`](Self::push) and [`reweight`](Self::reweight) allocate.
///
/// ```
/// use prox_design::{DenseMatrix, Design};
///
/// let x = DenseMatrix::from_column_major(&[1.0, 2.0, 0.0, 3.0], 2, 2)?;
/// let mut swept = x.swept(None, None);
/// let (first, second) = (swept.push(&[0]), swept.push(&[1]));
/// let (mut change, mut product) = (vec![0.0; swept.change_len()], [0.0]);
/// swept.add(first, &[1.0], &mut change);
/// swept.product(second, &change, &mut product);
/// assert_eq!((product, swept.inner(&change, &change)), ([6.0], 5.0));
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub trait SweptColumns {
    /// The length of a change.
    fn change_len(&self) -> usize;

    /// Takes in a block of columns, and returns its number: 0 for the first, and so on.
    fn push(&mut self, columns: &[usize]) -> usize;

    /// Adds the change made by `X[:, block] · step`.
    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]);

    /// `out = X[:, block]ᵀ W Xδ`.
    fn product(&mut self, block: usize, change: &[f64], out: &mut [f64]);

    /// Adds the change made by `step` times a column of ones in `X`.
    fn add_constant(&mut self, step: f64, change: &mut [f64]);

    /// The [`product`](Self::product) of a column of ones in `X`.
    fn constant_product(&mut self, change: &[f64]) -> f64;

    /// `(Xδ)ᵀ W (Xδ′)`, from the two changes.
    fn inner(&self, a: &[f64], b: &[f64]) -> f64;

    /// Says which block will be asked for after the next, so that it can be fetched early.
    fn expect(&mut self, _block: usize) {}

    /// Says that all calls until [`release`](Self::release) are on `change`. The store may work on
    /// a copy of its own meanwhile, so the caller must not read it.
    fn hold(&mut self, _change: &[f64]) {}

    /// Brings the change that was held up to date.
    fn release(&mut self, _change: &mut [f64]) {}

    /// Replaces `W` and returns true, if this store's change is `Xδ` itself. A row whose weight was
    /// zero at first must keep that weight.
    fn reweight(&mut self, _weights: &[f64]) -> bool {
        false
    }
}

/// The store that [`swept`](crate::Design::swept) returns.
pub type SweptStore<'a> = Box<dyn SweptColumns + 'a>;

/// Permission for [`SweptColumns`] to work in single precision. See [`swept`](crate::Design::swept).
///
/// Stores that are given clones of one value share the copies of blocks that they take in turn.
#[derive(Clone)]
pub struct Rounding {
    pub(crate) bytes: usize,
    pub(crate) unit: f64,
    pub(crate) is_coarse: bool,
    pub(crate) latest: Rc<RefCell<(Vec<usize>, Rc<RoundedBlock>)>>,
    /// The block of bytes that was last widened, and its columns in `f32`.
    pub(crate) widened: Rc<RefCell<(Rc<RoundedBlock>, Vec<Chunk>)>>,
}

impl Rounding {
    /// With room for `bytes` of copies. `unit` is the size of an entry of `Xδ`, to within many orders
    /// of magnitude.
    pub fn new(bytes: usize, unit: f64) -> Self {
        Self { bytes, unit, is_coarse: false, latest: Rc::default(), widened: Rc::default() }
    }

    /// Also allows copies in 16 bits, which are good for about four digits, once `f32` outgrows the cache.
    pub fn coarse(self, is_coarse: bool) -> Self {
        Self { is_coarse, ..self }
    }
}

/// Columns in `f32`, each divided by its size. Empty if the block is read in place.
#[derive(Default)]
pub(crate) struct RoundedBlock {
    pub columns: Vec<Chunk>,
    /// In their place: in 16 bits, or as bytes for whole numbers.
    pub coarse: Vec<Chunk<i16>>,
    pub bytes: Vec<ByteColumn>,
    pub sizes: Vec<f64>,
    pub mask: Option<Rc<[f64]>>,
}

impl RoundedBlock {
    /// What a sweep reads.
    pub fn memory(&self) -> &[u8] {
        if self.coarse.is_empty() {
            bytemuck::cast_slice(&self.columns)
        } else {
            bytemuck::cast_slice(&self.coarse)
        }
    }
}
