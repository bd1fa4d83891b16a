use faer::sparse::{SparseColMat, SparseColMatRef, SparseRowMat, SparseRowMatRef};
use faer::{Index, Mat, MatRef};

use super::dense::DenseMatrix;
use super::sparse::{SparseIndex, SparseMatrix};
use crate::{Design, DesignError, DesignRef, Element};

/// What can stand for `X`: a reference to any [`Design`], or to one of faer's matrices.
///
/// ```
/// use prox_design::{IntoDesign, faer::mat};
///
/// let x = mat![[1.0, 2.0], [3.0, f64::NAN]];
/// let refusal = (&x).into_design().err().map(|error| error.to_string());
/// assert!(refusal.is_some_and(|message| message.starts_with("x[1, 1] is NaN")));
/// ```
pub trait IntoDesign<'a> {
    /// Checks the matrix, unless it is a [`Design`] and so checked already.
    fn into_design(self) -> Result<DesignRef<'a>, DesignError>;
}

fn owned<'a>(design: impl Design + 'a) -> DesignRef<'a> {
    DesignRef::Owned(Box::new(design))
}

impl<'a, D: Design> IntoDesign<'a> for &'a D {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        Ok(DesignRef::Borrowed(self))
    }
}

impl<'a, 'b: 'a> IntoDesign<'a> for &'a (dyn Design + 'b) {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        Ok(DesignRef::Borrowed(self))
    }
}

impl<'a> IntoDesign<'a> for DesignRef<'a> {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        Ok(self)
    }
}

impl<'a> IntoDesign<'a> for Box<dyn Design + 'a> {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        Ok(DesignRef::Owned(self))
    }
}

impl<'a, T: Element> IntoDesign<'a> for MatRef<'a, T> {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        DenseMatrix::from_faer(self).map(owned)
    }
}

impl<'a, T: Element> IntoDesign<'a> for &'a Mat<T> {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        self.as_ref().into_design()
    }
}

impl<'a, I: SparseIndex + Index, T: Element> IntoDesign<'a> for SparseColMatRef<'a, I, T> {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        SparseMatrix::from_faer(self).map(owned)
    }
}

impl<'a, I: SparseIndex + Index, T: Element> IntoDesign<'a> for &'a SparseColMat<I, T> {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        self.as_ref().into_design()
    }
}

impl<'a, I: SparseIndex + Index, T: Element> IntoDesign<'a> for SparseRowMatRef<'a, I, T> {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        SparseMatrix::from_faer_rows(self).map(owned)
    }
}

impl<'a, I: SparseIndex + Index, T: Element> IntoDesign<'a> for &'a SparseRowMat<I, T> {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        self.as_ref().into_design()
    }
}
