//! Tibshirani and Taylor 2011, *The solution path of the generalized lasso*.

use prox_core::vector::{difference, dot, is_zero, norm_l1};
use prox_core::{LinearOperator, NormL2, Penalty, PenaltyError, SparseOperator};

use super::active_set::minimise;
use super::hessian::Hessian;
use super::iterate::Iterate;
use super::system::{Model, System};
use crate::certificate::{GeneralizedEvidence, resolved};

/// The relative gap to which a prox is solved, where its pattern is not found exactly.
const PROX_TOL: f64 = 1e-13;

/// The penalty `λ‖Dβ‖₁`, for a matrix `D` of any rank. With [`Differences`](prox_core::Differences) that is the fused
/// lasso on a line or a graph, or trend filtering.
///
/// Its solver is [`InteriorPoint`](crate::InteriorPoint). Its prox runs that too, so other solvers are slow with it.
///
/// ```
/// use prox_core::{Differences, Penalty};
/// use prox_solvers::GeneralizedLasso;
///
/// let mut x = [0.0, 3.0, 0.0];
/// GeneralizedLasso::new(5.0, Differences::line(3, 2)?)?.prox(&mut x, 1.0);
/// assert!(x.iter().all(|x| (x - 1.0).abs() < 1e-12));
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GeneralizedLasso {
    pub(crate) lambda: f64,
    pub(super) matrix: SparseOperator,
}

impl GeneralizedLasso {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, matrix: impl Into<SparseOperator>) -> Result<Self, PenaltyError> {
        NormL2::new(lambda).map(|_| Self { lambda, matrix: matrix.into() })
    }

    /// `D`.
    pub fn matrix(&self) -> &SparseOperator {
        &self.matrix
    }
}

impl Penalty for GeneralizedLasso {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * norm_l1(&resolved(&self.matrix, x))
    }

    /// NaN if `D` is too large to factorise.
    fn prox(&self, x: &mut [f64], step: f64) {
        let (lambda, zeros) = (step * self.lambda, vec![0.0; x.len()]);
        if lambda == 0.0 || is_zero(&resolved(&self.matrix, x)) {
            return;
        }
        let Ok(mut system) = System::new(&self.matrix, Hessian::identity(x.len())) else {
            return x.fill(f64::NAN);
        };
        let (gradient, height) = (difference(&zeros, x), dot(x, x) / 2.0);
        let magnitude = (2.0 * height).sqrt();
        let at = &GeneralizedEvidence { gradient, height, magnitude, ..Default::default() };
        let (start, may_step) = (Iterate::at(&self.matrix, zeros.clone()), &mut || Ok(()));
        let model = &mut Model { system: &mut system, origin: &zeros, at, lambda, may_step };
        match minimise(model, start, PROX_TOL) {
            Ok(found) => x.copy_from_slice(&found.snapped(&self.matrix).beta),
            Err(_) => x.fill(f64::NAN),
        }
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.matrix.n_inputs())
    }

    fn with_strength(&self, lambda: f64) -> Option<Box<dyn Penalty + '_>> {
        Some(Box::new(Self { lambda, matrix: self.matrix.clone() }))
    }
}
