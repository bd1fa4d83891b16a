//! Pairs any loss with any penalty.

use prox_core::{BlockPenalty, LinearOperator, NonNegative, SingleBlock};
use prox_losses::{BlockLoss, SummedLoss};

use super::any_penalty::AnyPenalty;
use super::interior::{DistributedOracle, InteriorNewton, LocalOracle};
use super::nonsmooth::{Multipliers, NonSmoothLoss};
use crate::driver::{Call, DEFAULT_TOL, Grid, PathRun, Settings, impl_settings};
use crate::results::{Path, Result, Solution};

pub const DEFAULT_MAX_SWEEPS: usize = 100_000;
/// The most Newton steps at one strength of a distributed loss, since `max_iter` is meant for sweeps.
const MAX_DISTRIBUTED_STEPS: usize = 1000;
/// A non-smooth `λ_max` only needs some dual point at the null model, so it must not fail for want of digits.
const NONSMOOTH_NULL_TOL: f64 = 1e-4;

/// A loss, by how it is evaluated. See [`ProximalNewton`] for an example.
#[derive(Clone, Copy)]
pub enum AnyLoss<'a> {
    /// Least squares or a generalised linear model, on rows at hand.
    Smooth(&'a dyn BlockLoss),
    /// The quantile or the square-root loss. The penalty must be convex and know its conjugate.
    NonSmooth(&'a NonSmoothLoss<'a>),
    /// A smooth loss whose every evaluation is a pass over rows that are kept elsewhere.
    Distributed(&'a dyn SummedLoss),
}

/// The proximal Newton method, for [any loss](AnyLoss) and [any penalty](AnyPenalty).
///
/// [`BlockCd`](crate::BlockCd), [`SlopeCd`](crate::SlopeCd) and [`InteriorPoint`](crate::InteriorPoint) are
/// this method for a smooth loss and one kind of penalty. Its settings and their defaults are those of the first.
///
/// ```
/// use prox_core::{Slope, SlopeBlock};
/// use prox_design::faer::mat;
/// use prox_solvers::{AnyLoss, AnyPenalty, NonSmoothLoss, ProximalNewton};
///
/// let (x, median) = (mat![[1.0], [1.0], [1.0]], prox_losses::Quantile::default());
/// let loss = NonSmoothLoss::new(&x, &[1.0, 2.0, 90.0], &median)?;
/// let penalty = SlopeBlock::new(Slope::new(0.1, &[1.0])?)?;
/// let found = ProximalNewton::default().solve(AnyLoss::NonSmooth(&loss), AnyPenalty::Slope(&penalty))?;
/// assert!((found.coefficients[0] - 2.0).abs() < 1e-6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ProximalNewton<'a> {
    settings: Settings<'a>,
}

impl_settings!(ProximalNewton, DEFAULT_TOL, DEFAULT_MAX_SWEEPS);

impl ProximalNewton<'_> {
    /// Minimises `loss + penalty`.
    pub fn solve(&self, loss: AnyLoss<'_>, penalty: AnyPenalty<'_>) -> Result<Solution> {
        with_call(&self.settings, loss, penalty, |call| call.solve())
    }

    /// Solves at each strength of `grid`, as [`BlockCd::path`](crate::BlockCd::path) does.
    pub fn path(
        &self,
        loss: AnyLoss<'_>,
        penalty: AnyPenalty<'_>,
        grid: impl Into<Grid>,
    ) -> Result<Path> {
        path(&self.settings, loss, penalty, grid.into())
    }
}

impl AnyPenalty<'_> {
    /// A strength from which on every penalised group, or `Dβ`, is zero.
    ///
    /// It is the least such strength, unless the rows of `D` are dependent, or the null model of a non-smooth
    /// loss fits many rows exactly, as it does tied quantiles.
    pub fn lambda_max(self, loss: AnyLoss<'_>) -> Result<f64> {
        let tol = if let AnyLoss::NonSmooth(_) = loss { NONSMOOTH_NULL_TOL } else { DEFAULT_TOL };
        with_call(&Settings::new(tol, DEFAULT_MAX_SWEEPS), loss, self, |mut call| {
            let Self::Generalized(penalty) = self else { return Ok(call.lambda_max()?.0) };
            let oracle = match loss {
                AnyLoss::Smooth(loss) => LocalOracle::boxed(loss),
                AnyLoss::Distributed(loss) => DistributedOracle::boxed(loss),
                AnyLoss::NonSmooth(loss) => {
                    let multipliers = Multipliers::new(loss, self, call.penalty, &call.point, tol)?;
                    return multipliers.largest_multiplier(call.penalty, &mut call.budget);
                }
            };
            InteriorNewton::new(oracle, penalty, 0.0)?.lambda_max()
        })
    }
}

pub fn path(
    settings: &Settings<'_>,
    loss: AnyLoss<'_>,
    penalty: AnyPenalty<'_>,
    mut grid: Grid,
) -> Result<Path> {
    with_call(settings, loss, penalty, |call| {
        // The driver's own `λ_max` is that of groups.
        if let AnyPenalty::Generalized(_) = penalty {
            grid = grid.resolve(|| penalty.lambda_max(loss))?.into();
        }
        PathRun::new(call, grid)?.finish()
    })
}

/// The driver sees every penalty as blocks.
pub fn with_call<T>(
    settings: &Settings<'_>,
    loss: AnyLoss<'_>,
    penalty: AnyPenalty<'_>,
    action: impl FnOnce(Call<'_>) -> Result<T>,
) -> Result<T> {
    let blocks: &dyn BlockPenalty = match penalty {
        AnyPenalty::Blocks(blocks) => blocks,
        AnyPenalty::Slope(block) => block,
        AnyPenalty::NonNegativeSlope(block) => &NonNegative::new(block.clone()),
        AnyPenalty::Generalized(own) => &SingleBlock::new(own, own.matrix().n_inputs())?,
    };
    action(call(settings, loss, blocks, penalty)?)
}

/// `blocks` is the `penalty` as the driver sees it.
pub fn call<'a>(
    settings: &Settings<'a>,
    loss: AnyLoss<'a>,
    blocks: &'a dyn BlockPenalty,
    penalty: AnyPenalty<'a>,
) -> Result<Call<'a>> {
    let mut settings = settings.clone();
    let n_features = match loss {
        AnyLoss::Smooth(loss) => loss.curvature().design.n_cols(),
        AnyLoss::NonSmooth(loss) => loss.design().n_cols(),
        AnyLoss::Distributed(loss) => {
            settings.max_iter = settings.max_iter.min(MAX_DISTRIBUTED_STEPS);
            loss.n_features()
        }
    };
    Call::new(n_features, blocks, &settings.clone(), move |first, start| {
        penalty.start(loss, first, start, &settings)
    })
}
