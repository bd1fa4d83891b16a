use faer::{Mat, MatMut};

use crate::decompose::{eigen, eigenvalues, scaled_columns, symmetric_product};
use crate::nearby::{conjugate_near, value_near};
use crate::parameters::{PenaltyError, check_count, check_length};
use crate::probes::{ignores_order, require};
use crate::thresholding::{DUAL_SLACK, PRIMAL_SLACK, indicator};
use crate::vector::{norm, norm_of};
use crate::{BlockProperties, Bounds, Constraint, NegativeLog, Penalty};

/// A penalty on the eigenvalues of a matrix, with the constraint that it is symmetric. It needs the feature `faer`.
///
/// ```
/// use prox_core::{OfEigenvalues, Penalty, SumLargest};
///
/// let largest = OfEigenvalues::of(SumLargest::new(1.0, 1)?, 2)?;
/// assert!((largest.value(&[2.0, 1.0, 1.0, 2.0]) - 3.0).abs() < 1e-12);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct OfEigenvalues<P> {
    penalty: P,
    len: usize,
}

/// `−λ ln det X`, for a positive definite `X`. [Tilted](crate::Tilted) by a covariance, it is the graphical lasso's loss.
///
/// ```
/// use prox_core::{LogDet, Penalty};
///
/// assert!((LogDet::new(1.0, 2)?.value(&[2.0, 1.0, 1.0, 2.0]) + 3f64.ln()).abs() < 1e-12);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type LogDet = OfEigenvalues<NegativeLog>;

impl LogDet {
    /// On `len × len` matrices, at the finite strength `lambda > 0`.
    pub fn new(lambda: f64, len: usize) -> Result<Self, PenaltyError> {
        Self::of(NegativeLog::new(lambda)?, len)
    }
}

/// The constraint that a matrix is symmetric and positive semidefinite.
///
/// ```
/// use prox_core::{Penalty, SemidefiniteCone};
///
/// let mut x = [0.0, 2.0, 2.0, 0.0];
/// SemidefiniteCone::new(2)?.prox(&mut x, 1.0);
/// assert!(x.iter().all(|x| (x - 1.0).abs() < 1e-12));
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type SemidefiniteCone = OfEigenvalues<Bounds>;

impl SemidefiniteCone {
    /// On `len × len` matrices.
    pub fn new(len: usize) -> Result<Self, PenaltyError> {
        check_count("the number of entries", len.saturating_mul(len))?;
        Self::of(Bounds::new(&vec![0.0; len], &vec![f64::INFINITY; len])?, len)
    }
}

impl<P: Penalty> OfEigenvalues<P> {
    /// On `len × len` matrices. Refuses a penalty that minds the order, at some trial points.
    pub fn of(penalty: P, len: usize) -> Result<Self, PenaltyError> {
        check_count("the number of entries", len.saturating_mul(len))?;
        check_length("the spectrum", penalty.n_features().unwrap_or(len), len)?;
        require(ignores_order(&penalty, len), "a penalty on eigenvalues must ignore their order")?;
        Ok(Self { penalty, len })
    }

    fn symmetric_part(&self, x: &[f64]) -> Mat<f64> {
        Mat::from_fn(self.len, self.len, |i, j| x[i + j * self.len].midpoint(x[j + i * self.len]))
    }

    fn spectrum(&self, x: &[f64]) -> Vec<f64> {
        eigenvalues(self.symmetric_part(x).as_ref(), None).unwrap_or(vec![f64::NAN; self.len])
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for OfEigenvalues<P> {
    fn value(&self, x: &[f64]) -> f64 {
        let skew = norm_of((0..x.len()).map(|t| x[t] - x[t / self.len + t % self.len * self.len]));
        value_near(&self.penalty, &self.spectrum(x), norm(x))
            + indicator(skew <= PRIMAL_SLACK * norm(x))
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let Some((mut values, vectors)) = eigen(self.symmetric_part(x).as_ref()) else {
            return x.fill(f64::NAN);
        };
        self.penalty.prox(&mut values, step);
        let scaled = scaled_columns(vectors.as_ref(), &values);
        let mut out = MatMut::from_column_major_slice_mut(x, self.len, self.len);
        out.copy_from(symmetric_product(scaled.as_ref(), vectors.as_ref()));
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.len * self.len)
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        let (mut values, noise) = (self.spectrum(v), DUAL_SLACK * norm(v));
        conjugate_near(&self.penalty, &values).filter(|value| value.is_finite()).or_else(|| {
            values.iter_mut().filter(|value| value.abs() <= noise).for_each(|value| *value = 0.0);
            self.penalty.conjugate(&values)
        })
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        // Asked first at zero, so that a penalty without one costs no decomposition.
        self.penalty.dual_scale(&vec![0.0; self.len])?;
        self.penalty.dual_scale(&self.spectrum(v))
    }

    fn concavity(&self) -> f64 {
        self.penalty.concavity()
    }

    fn whole_properties(&self) -> BlockProperties {
        BlockProperties::confined(Constraint::Bounds)
    }

    crate::penalty::combinator_without!(prox_by_entry, subdifferential_distance, with_strength);
}
