//! Matrices that are known only by decoding their entries.

mod products;
mod source;

use std::sync::Arc;

use faer::Mat;
use prox_core::vector::norm_linf;

use crate::element::is_admissible;
use crate::error::{check_not_tiny, check_shape};
use crate::kernels::chunks;
use crate::shifts::Shifts;
use crate::{DesignError, Kernels, Result};
pub use source::Decode;
use source::Source;

/// The rows that are checked at a time, which stay in the first cache.
const CHECKED_ROWS: usize = 2048;

/// The [`Design`](crate::Design) of a [`Decode`]. It decodes small tiles for the kernels of the dense matrices, and
/// shares their centring, Gram blocks and sweeps in `f32`.
///
/// ```
/// use prox_design::{Decode, Decoded, Design};
///
/// struct Bytes<'a>(&'a [Vec<i8>]);
///
/// impl Decode for Bytes<'_> {
///     fn shape(&self) -> (usize, usize) {
///         (self.0[0].len(), self.0.len())
///     }
///
///     #[inline]
///     fn decode(&self, column: usize, first_row: usize, out: &mut [f64]) {
///         out.iter_mut().zip(&self.0[column][first_row..]).for_each(|(out, &x)| *out = x.into());
///     }
/// }
///
/// let (columns, mut out) = ([vec![0, 1, 2], vec![2, 2, 1]], [0.0; 2]);
/// Decoded::new(Bytes(&columns))?.transpose_product(&[0, 1], &[1.0; 3], &mut out);
/// assert_eq!(out, [3.0, 5.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
#[derive(Clone)]
pub struct Decoded<'a> {
    source: Arc<dyn Source + 'a>,
    n_rows: usize,
    n_cols: usize,
    kernels: Kernels,
    shifts: Shifts,
}

impl<'a> Decoded<'a> {
    /// Checks the shape and every entry.
    pub fn new(entries: impl Decode + 'a) -> Result<Self> {
        let (n_rows, n_cols) = entries.shape();
        check_shape(n_rows, n_cols)?;
        Self::trusted(Arc::new(entries)).checked()
    }

    /// For entries that are known to be in range.
    pub(crate) fn trusted(source: Arc<impl Decode + 'a>) -> Self {
        let ((n_rows, n_cols), kernels) = (source.shape(), Kernels::default());
        Self { source, n_rows, n_cols, kernels, shifts: Shifts::NONE }
    }

    /// Uses `kernels` in place of the widest that the processor has.
    pub fn with_kernels(self, kernels: Kernels) -> Self {
        Self { kernels, ..self }
    }

    fn checked(self) -> Result<Self> {
        let Self { source, kernels, n_rows, n_cols, .. } = &self;
        let (mut tile, mut largest) = (Mat::zeros(CHECKED_ROWS.min(*n_rows), 1), 0.0);
        for (first_row, height) in chunks(*n_rows, CHECKED_ROWS) {
            for column in 0..*n_cols {
                source.columns(*kernels, first_row, &[column], tile.subrows_mut(0, height));
                let line = &tile.col_as_slice(0)[..height];
                largest = norm_linf(&[largest, kernels.vectorised(|| norm_linf(line))]);
                if !is_admissible(largest) {
                    let i = line.iter().position(|&x| !is_admissible(x)).unwrap_or(0);
                    return Err(DesignError::Entry { row: first_row + i, column, value: line[i] });
                }
            }
        }
        check_not_tiny([largest].into_iter())?;
        Ok(self)
    }
}
