//! Proximal Newton for a loss whose every evaluation is a pass over rows that are kept elsewhere:
//! Lee, Sun and Saunders (2014), *Proximal Newton-type methods for minimizing composite functions*,
//! with a damped Hessian in place of their line search.
//!
//! A pass gives the exact value, gradient and Hessian. `model` minimises that expansion with the block
//! solver, which needs no rows. Two such steps and one on the unpenalised columns usually prove a strength.
//! Where a pass can serve many points, `waves` works ahead, and `newton` mostly has only to certify.

mod model;
mod newton;
mod point;
mod scout;
mod waves;

use prox_core::BlockPenalty;
use prox_losses::SummedLoss;

use crate::block_cd::BlockCd;
use crate::driver::{Call, Grid, PathRun};
use crate::results::{Path, Result};
use newton::ProximalNewton;
use waves::Waves;

/// The most Newton steps at one strength, since `max_iter` is meant for sweeps.
const MAX_STEPS: usize = 1000;

impl BlockCd<'_> {
    /// As [`path`](Self::path), for a loss whose rows are kept elsewhere. An iteration is a Newton step,
    /// and a strength takes about three passes over the rows. If the loss
    /// [shares passes](SummedLoss::shares_passes) and the penalty is convex, a pass serves many strengths.
    ///
    /// ```
    /// # use prox_core::NormL1;
    /// # use prox_design::faer::mat;
    /// use prox_losses::{Detail, Expansion, GlmLoss, Logistic, LossError, SummedLoss};
    ///
    /// struct Parts<'a>([GlmLoss<'a>; 2]);
    ///
    /// impl SummedLoss for Parts<'_> {
    ///     fn n_features(&self) -> usize {
    ///         1
    ///     }
    ///     fn expand(&self, beta: &[f64], detail: Detail) -> Result<Expansion, LossError> {
    ///         let mut sum = Expansion::of(&self.0[0], beta, detail)?;
    ///         sum.add(1.0, &Expansion::of(&self.0[1], beta, detail)?);
    ///         Ok(sum)
    ///     }
    /// }
    ///
    /// let (left, right) = (mat![[-1.0]], mat![[1.0]]);
    /// let loss = Parts([GlmLoss::new(&left, &[0.0], &Logistic)?, GlmLoss::new(&right, &[1.0], &Logistic)?]);
    /// let path = prox_solvers::BlockCd::default().path_in_passes(&loss, &NormL1::new(1.0, 1)?, [0.5])?;
    /// assert!((path[0].coefficients.values()[0] - 3f64.ln()).abs() < 1e-4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn path_in_passes(
        &self,
        loss: &dyn SummedLoss,
        penalty: &dyn BlockPenalty,
        grid: impl Into<Grid>,
    ) -> Result<Path> {
        PathRun::new(call(self, loss, penalty)?, grid.into())?.finish()
    }
}

/// As [`lambda_max`](crate::lambda_max), for a loss whose rows are kept elsewhere.
pub fn lambda_max_in_passes(loss: &dyn SummedLoss, penalty: &dyn BlockPenalty) -> Result<f64> {
    Ok(call(&BlockCd::default(), loss, penalty)?.lambda_max()?.0)
}

fn call<'a>(
    solver: &BlockCd<'a>,
    loss: &'a dyn SummedLoss,
    penalty: &'a dyn BlockPenalty,
) -> Result<Call<'a>> {
    let solver = solver.clone().max_iter(solver.settings.max_iter.min(MAX_STEPS));
    Call::new(loss.n_features(), penalty, &solver.settings, move |first, start, tol| {
        ProximalNewton::new(loss, first, start.to_vec(), tol).map(Waves::new)
    })
}
