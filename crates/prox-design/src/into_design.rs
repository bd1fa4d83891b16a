use std::ops::Deref;

use faer::sparse::{SparseColMat, SparseColMatRef, SparseRowMat, SparseRowMatRef};
use faer::{Index, Mat, MatRef};

use crate::{DenseMatrix, Design, DesignError, Element, SparseIndex, SparseMatrix};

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

/// A [`Design`] that is borrowed or owned.
///
/// ```
/// use prox_design::{IntoDesign, faer::Mat};
///
/// let x = Mat::<f32>::zeros(4, 2);
/// assert_eq!((&x).into_design()?.n_rows(), 4);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub enum DesignRef<'a> {
    /// The caller's own.
    Borrowed(&'a dyn Design),
    /// A view of the caller's data.
    Owned(Box<dyn Design + 'a>),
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
