//! Genotypes in a byte or in two bits each.

mod bed;
mod bytes;
mod packed;

use std::path::Path;
use std::sync::Arc;

use faer::MatRef;

use super::decoded::Decoded;
use crate::element::is_admissible;
use crate::error::{check_length, check_shape, check_slice};
use crate::{Design, DesignError, GenotypeColumns, Kernels, Marker, Result};
pub use bed::BedError;
use bytes::Bytes;
use packed::Packed;

/// A matrix of `i8`, or a PLINK `.bed` file, used in place. A row is a sample and a column a marker.
///
/// Every `i8` stands for itself, unless it is named by [`with_missing`](Self::with_missing). A missing
/// call stands for the mean of its marker's other calls, or for 0 if there are none.
///
/// ```
/// use prox_design::{Design, Genotypes};
///
/// let x = Genotypes::from_column_major(&[0, -1, 2, 2, 2, 1], 3, 2)?.with_missing(-1);
/// let mut out = [0.0; 3];
/// x.add_product(&[0], &[1.0], &mut out);
/// assert_eq!(out, [0.0, 1.0, 2.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
#[derive(Clone)]
pub struct Genotypes<'a>(Decoded<'a>, Calls<'a>, Option<Arc<[Marker]>>);

#[derive(Clone)]
enum Calls<'a> {
    Bytes(Arc<Bytes<'a>>),
    Packed(Arc<Packed>),
}

impl<'a> Genotypes<'a> {
    /// `X[i, j] = data[i + j·n_rows]`, which is the faster order.
    pub fn from_column_major(data: &'a [i8], n_rows: usize, n_cols: usize) -> Result<Self> {
        check_slice(data, n_rows, n_cols)?;
        Self::from_faer(MatRef::from_column_major_slice(data, n_rows, n_cols))
    }

    /// `X[i, j] = data[i·n_cols + j]`.
    pub fn from_row_major(data: &'a [i8], n_rows: usize, n_cols: usize) -> Result<Self> {
        check_slice(data, n_rows, n_cols)?;
        Self::from_faer(MatRef::from_row_major_slice(data, n_rows, n_cols))
    }

    /// A faer view, with any strides.
    pub fn from_faer(matrix: MatRef<'a, i8>) -> Result<Self> {
        check_shape(matrix.nrows(), matrix.ncols())?;
        Ok(Self::of_bytes(Bytes { matrix, missing: None }, None))
    }

    /// Maps a PLINK 1 `.bed` file, whose shape comes from the `.fam` and `.bim` files beside it, and
    /// reads it once for the means. An entry counts the first allele of the `.bim` file.
    ///
    /// The file must not change while it is mapped.
    pub fn open_bed(path: impl AsRef<Path>) -> Result<Self, BedError> {
        let (packed, markers) = bed::open(path.as_ref())?;
        Ok(Self::of_packed(packed, Some(markers.into())))
    }

    /// Says which marker each column is. A model then matches other genotypes by them.
    pub fn with_markers(self, markers: Arc<[Marker]>) -> Result<Self> {
        check_length("markers", self.n_cols(), markers.len())?;
        Ok(Self(self.0, self.1, Some(markers)))
    }

    /// Takes the `i8` entries that equal `code` for missing calls, and reads the matrix once for the
    /// means. A `.bed` file has its own code, and stays as it is.
    pub fn with_missing(self, code: i8) -> Self {
        match &self.1 {
            Calls::Bytes(bytes) => Self::of_bytes(Bytes::with_means(bytes.matrix, code), self.2),
            Calls::Packed(_) => self,
        }
    }

    /// What a missing call of each marker stands for, if calls can be missing.
    pub fn means(&self) -> Option<&[f64]> {
        match &self.1 {
            Calls::Bytes(bytes) => bytes.missing.as_ref().map(|missing| &missing.1[..]),
            Calls::Packed(packed) => Some(&packed.means),
        }
    }

    /// Lets missing calls stand for other `means`, such as those of the samples that a model was fitted on.
    pub fn with_means(self, means: &[f64]) -> Result<Self> {
        check_length("means", self.n_cols(), means.len())?;
        if let Some(column) = means.iter().position(|&mean| !is_admissible(mean)) {
            return Err(DesignError::Mean { column, value: means[column] });
        }
        Ok(match &self.1 {
            Calls::Bytes(bytes) => {
                let missing = bytes.missing.as_ref().map(|missing| (missing.0, means.to_vec()));
                Self::of_bytes(Bytes { matrix: bytes.matrix, missing }, self.2)
            }
            Calls::Packed(packed) => Self::of_packed(packed.with_means(means.to_vec()), self.2),
        })
    }

    /// Uses `kernels` in place of the widest that the processor has. It comes after the other settings.
    pub fn with_kernels(self, kernels: Kernels) -> Self {
        Self(self.0.with_kernels(kernels), self.1, self.2)
    }

    // Inlined into a caller's crate, these would take the decoding with them.
    #[inline(never)]
    fn of_bytes(bytes: Bytes<'a>, markers: Option<Arc<[Marker]>>) -> Self {
        let bytes = Arc::new(bytes);
        Self(Decoded::trusted(bytes.clone()), Calls::Bytes(bytes), markers)
    }

    #[inline(never)]
    fn of_packed(packed: Packed, markers: Option<Arc<[Marker]>>) -> Self {
        let packed = Arc::new(packed);
        Self(Decoded::trusted(packed.clone()), Calls::Packed(packed), markers)
    }
}

#[deny(clippy::missing_trait_methods)]
impl Design for Genotypes<'_> {
    crate::forward::forward_design!(self => self.0);

    fn genotypes(&self) -> Vec<(usize, &dyn GenotypeColumns)> {
        vec![(0, self)]
    }
}

impl GenotypeColumns for Genotypes<'_> {
    fn markers(&self) -> Option<&Arc<[Marker]>> {
        self.2.as_ref()
    }

    fn means(&self) -> Option<&[f64]> {
        Genotypes::means(self)
    }

    fn imputed_with(&self, means: &[f64]) -> Result<Box<dyn Design + '_>> {
        Ok(Box::new(self.clone().with_means(means)?))
    }
}
