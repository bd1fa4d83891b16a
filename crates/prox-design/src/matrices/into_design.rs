use faer::sparse::{SparseColMat, SparseColMatRef, SparseRowMat, SparseRowMatRef};
use faer::{Index, Mat, MatRef};

use super::dense::DenseMatrix;
use super::sparse::{SparseIndex, SparseMatrix};
use crate::{Design, DesignRef, Element, Result};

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
    fn into_design(self) -> Result<DesignRef<'a>>;
}

fn owned<'a>(design: impl Design + 'a) -> DesignRef<'a> {
    DesignRef::Owned(Box::new(design))
}

/// Each line has the generic parameters, the type, and its conversion.
macro_rules! conversions {
    ($([$($generics:tt)*] $matrix:ty => $convert:expr;)*) => {$(
        impl<$($generics)*> IntoDesign<'a> for $matrix {
            fn into_design(self) -> Result<DesignRef<'a>> {
                let convert: fn(Self) -> _ = $convert;
                convert(self)
            }
        }
    )*};
}

conversions! {
    ['a, D: Design] &'a D => |x| Ok(DesignRef::Borrowed(x));
    ['a, 'b: 'a] &'a (dyn Design + 'b) => |x| Ok(DesignRef::Borrowed(x));
    ['a] DesignRef<'a> => Ok;
    ['a] Box<dyn Design + 'a> => |x| Ok(DesignRef::Owned(x));
    ['a, T: Element] MatRef<'a, T> => |x| DenseMatrix::from_faer(x).map(owned);
    ['a, T: Element] &'a Mat<T> => |x| x.as_ref().into_design();
    ['a, I: SparseIndex + Index, T: Element] SparseColMatRef<'a, I, T>
        => |x| SparseMatrix::from_faer(x).map(owned);
    ['a, I: SparseIndex + Index, T: Element] &'a SparseColMat<I, T> => |x| x.as_ref().into_design();
    ['a, I: SparseIndex + Index, T: Element] SparseRowMatRef<'a, I, T>
        => |x| SparseMatrix::from_faer_rows(x).map(owned);
    ['a, I: SparseIndex + Index, T: Element] &'a SparseRowMat<I, T> => |x| x.as_ref().into_design();
}
