//! `XT` and `[X 1]`. Together they give any affine map of the columns, and so each other's shifts.

mod recombined;
mod with_ones;

use std::sync::Arc;

use super::recombination::Recombination;
use crate::{Design, DesignRef};

/// The view `XT`, for scaling columns or making groups orthonormal.
///
/// `T` is applied to coefficients and gradients, never to `X`, so a sparse `X` stays sparse.
///
/// ```
/// use prox_design::{DenseMatrix, Design, DesignRef, Recombination, Recombined};
///
/// let x = DenseMatrix::from_column_major(&[2.0, 4.0], 2, 1)?;
/// let mut halved = Recombination::identity(1);
/// halved.set(&[0], &[0], &[0.5]);
/// let mut out = [0.0; 2];
/// Recombined::new(DesignRef::Borrowed(&x), halved.into()).add_product(&[0], &[1.0], &mut out);
/// assert_eq!(out, [1.0, 2.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub struct Recombined<'a> {
    x: DesignRef<'a>,
    t: Arc<Recombination>,
}

impl<'a> Recombined<'a> {
    /// The sources of `t` must be columns of `x`, or products will panic.
    pub fn new(x: DesignRef<'a>, t: Arc<Recombination>) -> Self {
        Self { x, t }
    }
}

/// The view `[X 1]`: column `p` is all ones, for an intercept.
///
/// ```
/// use prox_design::{DenseMatrix, Design, DesignRef, WithOnes};
///
/// let x = DenseMatrix::from_column_major(&[1.0, 2.0], 2, 1)?;
/// let mut out = [0.0; 2];
/// WithOnes(DesignRef::Borrowed(&x)).add_product(&[0, 1], &[2.0, 10.0], &mut out);
/// assert_eq!(out, [12.0, 14.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub struct WithOnes<'a>(pub DesignRef<'a>);

/// [`Design::shifted`] for a design that cannot subtract inside its products. A shift far above a
/// column's spread costs digits.
///
/// # Panics
/// If there is not one shift per column.
pub fn shifted_by_ones<'a>(design: &'a dyn Design, shifts: &[f64]) -> Box<dyn Design + 'a> {
    let n_cols = design.n_cols();
    assert_eq!(shifts.len(), n_cols, "one shift per column");
    let mut recombination = Recombination::identity(n_cols);
    (0..n_cols).for_each(|j| recombination.set(&[j], &[j, n_cols], &[1.0, -shifts[j]]));
    let with_ones = DesignRef::Owned(Box::new(WithOnes(DesignRef::Borrowed(design))));
    Box::new(Recombined::new(with_ones, recombination.into()))
}
