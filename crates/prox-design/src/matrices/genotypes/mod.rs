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
pub struct Genotypes<'a> {
    decoded: Decoded<'a>,
    calls: Calls<'a>,
    markers: Option<Arc<[Marker]>>,
}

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
        Ok(Self::of(Calls::Bytes(Bytes { matrix, missing: None }.into()), None))
    }

    /// Maps a PLINK 1 `.bed` file, whose shape comes from the `.fam` and `.bim` files beside it, and
    /// reads it once for the means. An entry counts the first allele of the `.bim` file.
    ///
    /// The file must not change while it is mapped.
    pub fn open_bed(path: impl AsRef<Path>) -> Result<Self, BedError> {
        let (packed, markers) = bed::open(path.as_ref())?;
        Ok(Self::of(Calls::Packed(packed.into()), Some(markers.into())))
    }

    /// Says which marker each column is. A model then matches other genotypes by them.
    pub fn with_markers(self, markers: Arc<[Marker]>) -> Result<Self> {
        check_length("markers", self.n_cols(), markers.len())?;
        Ok(Self { markers: Some(markers), ..self })
    }

    /// Takes the `i8` entries that equal `code` for missing calls, and reads the matrix once for the
    /// means. A `.bed` file has its own code, and stays as it is.
    pub fn with_missing(self, code: i8) -> Self {
        let Calls::Bytes(bytes) = &self.calls else { return self };
        Self::of(Calls::Bytes(Bytes::with_means(bytes.matrix, code).into()), self.markers)
    }

    /// What a missing call of each marker stands for, if calls can be missing.
    pub fn means(&self) -> Option<&[f64]> {
        match &self.calls {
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
        let calls = match &self.calls {
            Calls::Bytes(bytes) => {
                let missing = bytes.missing.as_ref().map(|missing| (missing.0, means.to_vec()));
                Calls::Bytes(Bytes { matrix: bytes.matrix, missing }.into())
            }
            Calls::Packed(packed) => Calls::Packed(packed.with_means(means.to_vec()).into()),
        };
        Ok(Self::of(calls, self.markers))
    }

    /// Uses `kernels` in place of the widest that the processor has. It comes after the other settings.
    pub fn with_kernels(self, kernels: Kernels) -> Self {
        Self { decoded: self.decoded.with_kernels(kernels), ..self }
    }

    // Inlined into a caller's crate, this would take the decoding with it.
    #[inline(never)]
    fn of(calls: Calls<'a>, markers: Option<Arc<[Marker]>>) -> Self {
        let decoded = match &calls {
            Calls::Bytes(bytes) => Decoded::trusted(bytes.clone()),
            Calls::Packed(packed) => Decoded::trusted(packed.clone()),
        };
        Self { decoded, calls, markers }
    }
}

#[deny(clippy::missing_trait_methods)]
impl Design for Genotypes<'_> {
    crate::forward::forward_design!(self => self.decoded);

    fn genotypes(&self) -> Vec<(usize, &dyn GenotypeColumns)> {
        vec![(0, self)]
    }
}

impl GenotypeColumns for Genotypes<'_> {
    fn markers(&self) -> Option<&Arc<[Marker]>> {
        self.markers.as_ref()
    }

    fn means(&self) -> Option<&[f64]> {
        Genotypes::means(self)
    }

    fn imputed_with(&self, means: &[f64]) -> Result<Box<dyn Design + '_>> {
        Ok(Box::new(self.clone().with_means(means)?))
    }
}
