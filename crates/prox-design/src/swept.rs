use std::cell::RefCell;
use std::rc::Rc;

use prox_core::vector::sum;

use crate::dense::packed::Rounded;
use crate::{Design, Kernels};

/// Blocks of columns of `X`, arranged for the inner loop of block coordinate descent on `XᵀWX`.
///
/// The caller keeps an *image*: a vector that stands for `Xδ` and is linear in `δ`, so images may
/// be added and scaled. Zeros are the image of `δ = 0`. Only [`push`](Self::push) and
/// [`reweight`](Self::reweight) allocate.
///
/// ```
/// use prox_design::{DenseMatrix, Design};
///
/// let x = DenseMatrix::from_column_major(&[1.0, 2.0, 0.0, 3.0], 2, 2)?;
/// let mut swept = x.swept(None, None);
/// let (first, second) = (swept.push(&[0]), swept.push(&[1]));
/// let (mut image, mut product) = (vec![0.0; swept.image_len()], [0.0]);
/// swept.add(first, &[1.0], &mut image);
/// swept.product(second, &image, &mut product);
/// assert_eq!((product, swept.inner(&image, &image)), ([6.0], 5.0));
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub trait SweptColumns {
    /// The length of an image.
    fn image_len(&self) -> usize;

    /// Takes in a block of columns, and returns its number: 0 for the first, and so on.
    fn push(&mut self, columns: &[usize]) -> usize;

    /// Adds the image of `X[:, block] · step`.
    fn add(&mut self, block: usize, step: &[f64], image: &mut [f64]);

    /// `out = X[:, block]ᵀ W Xδ`.
    fn product(&mut self, block: usize, image: &[f64], out: &mut [f64]);

    /// Adds the image of `step` times a column of ones in `X`.
    fn add_constant(&mut self, step: f64, image: &mut [f64]);

    /// The [`product`](Self::product) of a column of ones in `X`.
    fn constant_product(&mut self, image: &[f64]) -> f64;

    /// `(Xδ)ᵀ W (Xδ′)`, from the two images.
    fn inner(&self, a: &[f64], b: &[f64]) -> f64;

    /// Says which block will be asked for after the next, so that it can be fetched early.
    fn expect(&mut self, _block: usize) {}

    /// Says that all calls until [`release`](Self::release) are on `image`. The store may work on
    /// a copy of its own meanwhile, so the caller must not read it.
    fn hold(&mut self, _image: &[f64]) {}

    /// Brings the image that was held up to date.
    fn release(&mut self, _image: &mut [f64]) {}

    /// Replaces `W` and returns true, if this store's image is `Xδ` itself. A row whose weight was
    /// zero at first must keep that weight.
    fn reweight(&mut self, _weights: &[f64]) -> bool {
        false
    }
}

/// Leave for [`SweptColumns`] to work in single precision. See [`Design::swept`].
///
/// Stores that are given clones of one value share the copies of blocks that they take in turn.
///
/// ```
/// let rounding = prox_design::Rounding::new(1 << 20, 1.0);
/// ```
#[derive(Clone)]
pub struct Rounding {
    pub(crate) bytes: usize,
    pub(crate) unit: f64,
    pub(crate) latest: Rc<RefCell<(Vec<usize>, Rc<Rounded>)>>,
}

impl Rounding {
    /// With room for `bytes` of copies. `unit` is the size of an entry of `Xδ`, to within many orders
    /// of magnitude.
    pub fn new(bytes: usize, unit: f64) -> Self {
        Self { bytes, unit, latest: Rc::default() }
    }
}

/// [`SweptColumns`] without copies: the image is `Xδ`, computed by the design's own products.
///
/// ```
/// use prox_design::{DenseMatrix, InPlace, SweptColumns};
///
/// let x = DenseMatrix::from_column_major(&[1.0, 2.0], 2, 1)?;
/// let (mut swept, mut image) = (InPlace::new(&x, Some(&[4.0, 9.0])), [0.0; 2]);
/// let block = swept.push(&[0]);
/// swept.add(block, &[1.0], &mut image);
/// assert_eq!((image, swept.inner(&image, &image)), ([1.0, 2.0], 40.0));
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub struct InPlace<'a, D: ?Sized> {
    design: &'a D,
    pub(crate) weights: Vec<f64>,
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

    fn weigh(&mut self, image: &[f64]) {
        let rows = self.weighted.iter_mut().zip(&self.weights).zip(image);
        self.kernels.vectorised(|| rows.for_each(|((out, weight), z)| *out = weight * z));
    }
}

pub(crate) fn roots(weights: Option<&[f64]>) -> Option<Vec<f64>> {
    weights.map(|weights| weights.iter().map(|w| w.sqrt()).collect())
}

impl<D: Design + ?Sized> SweptColumns for InPlace<'_, D> {
    fn image_len(&self) -> usize {
        self.design.n_rows()
    }

    fn push(&mut self, columns: &[usize]) -> usize {
        self.blocks.push(columns.to_vec());
        self.blocks.len() - 1
    }

    fn add(&mut self, block: usize, step: &[f64], image: &mut [f64]) {
        self.design.add_product(&self.blocks[block], step, image);
    }

    fn product(&mut self, block: usize, image: &[f64], out: &mut [f64]) {
        self.weigh(image);
        self.design.transpose_product(&self.blocks[block], &self.weighted, out);
    }

    fn add_constant(&mut self, step: f64, image: &mut [f64]) {
        image.iter_mut().for_each(|z| *z += step);
    }

    fn constant_product(&mut self, image: &[f64]) -> f64 {
        self.weigh(image);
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

/// The methods of a view's store that only pass on to its field `inner`.
macro_rules! same_images_as_inner {
    () => {
        fn image_len(&self) -> usize {
            self.inner.image_len()
        }

        fn add_constant(&mut self, step: f64, image: &mut [f64]) {
            self.inner.add_constant(step, image);
        }

        fn constant_product(&mut self, image: &[f64]) -> f64 {
            self.inner.constant_product(image)
        }

        fn inner(&self, a: &[f64], b: &[f64]) -> f64 {
            self.inner.inner(a, b)
        }

        fn expect(&mut self, block: usize) {
            self.inner.expect(block);
        }

        fn hold(&mut self, image: &[f64]) {
            self.inner.hold(image);
        }

        fn release(&mut self, image: &mut [f64]) {
            self.inner.release(image);
        }

        fn reweight(&mut self, weights: &[f64]) -> bool {
            self.inner.reweight(weights)
        }
    };
}
pub(crate) use same_images_as_inner;
