use prox_losses::BlockLoss;

use super::any_penalty::AnyPenalty;
use super::interior::GeneralizedLasso;
use super::pairs::{AnyLoss, path, with_call};
use crate::driver::{DEFAULT_TOL, Grid, Settings, impl_settings};
use crate::results::{Path, Result, Solution};

const DEFAULT_MAX_STEPS: usize = 1000;

/// An interior-point method for a [`GeneralizedLasso`] under least squares or a generalised linear model.
///
/// It takes a few dozen factorisations however ill-conditioned `D` is, and a few at each further strength of a
/// path. It stops on a duality gap. Rows of `D` that ask for a zero, or for two equal coefficients, get that exactly.
///
/// | Setting | Default |
/// |---|---|
/// | [`tol`](Self::tol) | 1e-8 |
/// | [`max_iter`](Self::max_iter) | 1,000 factorisations |
/// | [`max_time`](Self::max_time), [`observer`](Self::observer) | none |
/// | [`max_active_groups`](Self::max_active_groups) | none |
/// | [`warm_start`](Self::warm_start) | zero |
///
/// ```
/// use prox_core::Differences;
/// use prox_design::faer::Mat;
/// use prox_losses::LeastSquaresLoss;
/// use prox_solvers::{GeneralizedLasso, InteriorPoint};
///
/// let x = Mat::<f64>::identity(4, 4);
/// let loss = LeastSquaresLoss::new(&x, &[0.0, 0.2, 4.0, 4.0])?;
/// let penalty = GeneralizedLasso::new(1.0, Differences::line(4, 1)?)?;
/// let beta = InteriorPoint::default().solve(&loss, &penalty)?.coefficients;
/// assert!(beta[0] == beta[1] && (beta[1] - 0.6).abs() < 1e-12 && (beta[3] - 3.5).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct InteriorPoint<'a> {
    settings: Settings<'a>,
}

impl_settings!(InteriorPoint, DEFAULT_TOL, DEFAULT_MAX_STEPS);

impl InteriorPoint<'_> {
    /// Minimises `loss + penalty`.
    pub fn solve(&self, loss: &dyn BlockLoss, penalty: &GeneralizedLasso) -> Result<Solution> {
        let (loss, penalty) = (AnyLoss::Smooth(loss), AnyPenalty::Generalized(penalty));
        with_call(&self.settings, loss, penalty, |call| call.solve())
    }

    /// Solves at each strength of `grid`, as [`BlockCd::path`](crate::BlockCd::path) does. A geometric grid starts at
    /// [`GeneralizedLasso::lambda_max`].
    pub fn path(
        &self,
        loss: &dyn BlockLoss,
        penalty: &GeneralizedLasso,
        grid: impl Into<Grid>,
    ) -> Result<Path> {
        path(&self.settings, AnyLoss::Smooth(loss), AnyPenalty::Generalized(penalty), grid.into())
    }
}

impl GeneralizedLasso {
    /// A strength from which on `Dβ = 0`. It is the least such if the rows of `D` are independent.
    pub fn lambda_max(&self, loss: &dyn BlockLoss) -> Result<f64> {
        AnyPenalty::Generalized(self).lambda_max(AnyLoss::Smooth(loss))
    }
}
