//! Losses with kinks, by the method of multipliers: Rockafellar (1976), *Augmented Lagrangians and
//! applications of the proximal point algorithm in convex programming*.
//!
//! `multipliers` has the block solver minimise a smoothed loss, on residuals that the last dual point has
//! shifted. That only steers: `point` certifies by the duality gap of the loss itself.

mod loss;
mod multipliers;
mod point;

use prox_core::BlockPenalty;

use crate::block_cd::BlockCd;
use crate::driver::{Call, Grid, PathRun};
use crate::results::{Path, Result};
pub use loss::NonSmoothLoss;
use multipliers::Multipliers;

/// `λ_max` only needs some dual point at the null model, so it must not fail for want of digits.
const NULL_TOL: f64 = 1e-4;

impl BlockCd<'_> {
    /// As [`path`](Self::path), for a loss with kinks and a convex penalty that knows its conjugate.
    /// See [`NonSmoothLoss`] for an example.
    pub fn path_nonsmooth(
        &self,
        loss: &NonSmoothLoss<'_>,
        penalty: &dyn BlockPenalty,
        grid: impl Into<Grid>,
    ) -> Result<Path> {
        PathRun::new(call(self, loss, penalty)?, grid.into())?.finish()
    }
}

/// As [`lambda_max`](crate::lambda_max), for a loss with kinks. If the null model fits many rows exactly,
/// as it does tied quantiles, every group may be zero at smaller strengths too.
pub fn lambda_max_nonsmooth(loss: &NonSmoothLoss<'_>, penalty: &dyn BlockPenalty) -> Result<f64> {
    Ok(call(&BlockCd::default().tol(NULL_TOL), loss, penalty)?.lambda_max()?.0)
}

fn call<'a>(
    solver: &BlockCd<'a>,
    loss: &'a NonSmoothLoss<'_>,
    penalty: &'a dyn BlockPenalty,
) -> Result<Call<'a>> {
    Call::new(loss.design().n_cols(), penalty, &solver.settings, move |first, start, tol| {
        Multipliers::new(loss, first, start.to_vec(), tol)
    })
}
