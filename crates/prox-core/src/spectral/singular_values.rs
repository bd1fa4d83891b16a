use faer::{MatMut, MatRef};

use crate::decompose::{change_singular_values, singular_values};
use crate::nearby::{conjugate_near, value_near};
use crate::parameters::{PenaltyError, check_count, check_length};
use crate::probes::{ignores_order, ignores_signs, require};
use crate::vector::norm;
use crate::{BlockProperties, Penalty};

/// A singular value below this fraction of the largest is rounding error, and does not count towards a rank.
const RANK_TOL: f64 = 1e-14;

/// A penalty on the singular values of a matrix. It needs the feature `faer`.
///
/// | On | It is |
/// |---|---|
/// | `BallL0`, `NormL0` | a bound or a penalty on the rank |
/// | `NormLinf`, `BallLinf` | the spectral norm, and its ball |
/// | `BallL1` | the nuclear norm's ball |
/// | `Binary::new(-1.0, 1.0)` | orthonormal columns |
///
/// ```
/// use prox_core::{BallL0, OfSingularValues, Penalty};
///
/// let mut x = [3.0, 0.0, 0.0, 0.5];
/// OfSingularValues::of(BallL0::new(1), 2, 2)?.prox(&mut x, 1.0);
/// assert!((x[0] - 3.0).abs() < 1e-12 && x[3].abs() < 1e-12);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct OfSingularValues<P> {
    penalty: P,
    n_rows: usize,
    n_cols: usize,
}

impl<P: Penalty> OfSingularValues<P> {
    /// Refuses a penalty that minds signs or order, at some trial points.
    pub fn of(penalty: P, n_rows: usize, n_cols: usize) -> Result<Self, PenaltyError> {
        check_count("the number of entries", n_rows.saturating_mul(n_cols))?;
        let len = n_rows.min(n_cols);
        check_length("the spectrum", penalty.n_features().unwrap_or(len), len)?;
        let rule = "a penalty on singular values must ignore their signs and their order";
        require(ignores_signs(&penalty, len) && ignores_order(&penalty, len), rule)?;
        Ok(Self { penalty, n_rows, n_cols })
    }

    fn spectrum(&self, x: &[f64]) -> Vec<f64> {
        let all =
            singular_values(MatRef::from_column_major_slice(x, self.n_rows, self.n_cols), None);
        all.iter().map(|&value| if value < RANK_TOL * all[0] { 0.0 } else { value }).collect()
    }
}

#[deny(clippy::missing_trait_methods)]
impl<P: Penalty> Penalty for OfSingularValues<P> {
    fn value(&self, x: &[f64]) -> f64 {
        value_near(&self.penalty, &self.spectrum(x), norm(x))
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let matrix = MatMut::from_column_major_slice_mut(x, self.n_rows, self.n_cols);
        change_singular_values(matrix, |values| self.penalty.prox(values, step));
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.n_rows * self.n_cols)
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        conjugate_near(&self.penalty, &self.spectrum(v))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        self.penalty.dual_scale(&self.spectrum(v))
    }

    fn with_strength(&self, lambda: f64) -> Option<Box<dyn Penalty + '_>> {
        let (penalty, Self { n_rows, n_cols, .. }) = (self.penalty.with_strength(lambda)?, self);
        Some(Box::new(OfSingularValues { penalty, n_rows: *n_rows, n_cols: *n_cols }))
    }

    fn concavity(&self) -> f64 {
        self.penalty.concavity()
    }

    fn whole_properties(&self) -> BlockProperties {
        self.penalty.whole_properties().in_other_coordinates()
    }

    crate::penalty::combinator_without!(prox_by_entry, subdifferential_distance);
}
