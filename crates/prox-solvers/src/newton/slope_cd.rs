use prox_core::SlopeBlock;
use prox_losses::BlockLoss;

use super::any_penalty::AnyPenalty;
use super::pairs::{AnyLoss, DEFAULT_MAX_SWEEPS, call};
use crate::driver::{Call, DEFAULT_TOL, Grid, PathRun, Settings, impl_settings};
use crate::results::{Path, Result, Solution};

/// Coordinate descent for least squares or a generalised linear model `f`, and the sorted ℓ1 norm:
///
/// ```text
/// minimise  f(β) + λ Σᵢ wᵢ |β|₍ᵢ₎
/// ```
///
/// Coefficients of equal magnitude form a *cluster*, and move as one. Its settings and their defaults are
/// those of [`BlockCd`](crate::BlockCd). The penalty has one group, so
/// [`max_active_groups`](Self::max_active_groups) needs [`counted_groups`](Self::counted_groups).
///
/// ```
/// use prox_core::{Slope, SlopeBlock};
/// use prox_design::faer::mat;
/// use prox_losses::LeastSquaresLoss;
/// use prox_solvers::SlopeCd;
///
/// let x = mat![[1.0, 0.0], [0.0, 1.0]];
/// let loss = LeastSquaresLoss::new(&x, &[-3.0, 3.5])?;
/// let penalty = SlopeBlock::new(Slope::new(1.0, &[2.0, 1.0])?)?;
/// let beta = SlopeCd::default().solve(&loss, &penalty)?.coefficients;
/// assert!(beta[0] == -beta[1] && (beta[1] - 1.75).abs() < 1e-6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct SlopeCd<'a> {
    settings: Settings<'a>,
}

impl_settings!(SlopeCd, DEFAULT_TOL, DEFAULT_MAX_SWEEPS);

impl<'a> SlopeCd<'a> {
    /// Minimises `loss + penalty`.
    pub fn solve(&self, loss: &dyn BlockLoss, penalty: &SlopeBlock) -> Result<Solution> {
        self.call(loss, penalty)?.solve()
    }

    /// Solves at each strength of `grid`, as [`BlockCd::path`](crate::BlockCd::path) does.
    pub fn path(
        &self,
        loss: &dyn BlockLoss,
        penalty: &SlopeBlock,
        grid: impl Into<Grid>,
    ) -> Result<Path> {
        self.start(loss, penalty, grid)?.finish()
    }

    /// Begins a path that the caller advances.
    pub fn start(
        &self,
        loss: &'a dyn BlockLoss,
        penalty: &'a SlopeBlock,
        grid: impl Into<Grid>,
    ) -> Result<PathRun<'a>> {
        PathRun::new(self.call(loss, penalty)?, grid.into())
    }

    fn call(&self, loss: &'a dyn BlockLoss, penalty: &'a SlopeBlock) -> Result<Call<'a>> {
        call(&self.settings, AnyLoss::Smooth(loss), penalty, AnyPenalty::Slope(penalty))
    }
}
