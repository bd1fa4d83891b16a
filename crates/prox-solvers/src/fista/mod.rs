//! Beck and Teboulle (2009), *A fast iterative shrinkage-thresholding algorithm for linear inverse
//! problems*, with the gradient restart of O'Donoghue and Candès (2015), *Adaptive restart for
//! accelerated gradient schemes*. Here the step may also grow, and each group has its own scale.

mod iteration;
mod stepper;

use prox_core::{BlockPenalty, Penalty, SingleBlock, SmoothLoss};

use crate::driver::{Call, DEFAULT_TOL, Grid, PathRun, Settings, impl_settings};
use crate::results::{Path, Result, Solution};
use stepper::FistaStepper;

const DEFAULT_MAX_STEPS: usize = 1_000_000;

/// Accelerated proximal gradient descent, for any [`SmoothLoss`] `f` and any [`Penalty`] `g`:
///
/// ```text
/// β⁺ = prox(z − t ∇f(z), t)        z⁺ = β⁺ + m (β⁺ − β)
/// ```
///
/// The step `t` is found by backtracking, and the momentum `m` restarts whenever it points uphill.
/// Where the penalty is a sum over groups, each group's step is scaled to its columns.
///
/// | Setting | Default |
/// |---|---|
/// | [`tol`](Self::tol) | 1e-8 |
/// | [`max_iter`](Self::max_iter) | 1,000,000 steps |
/// | [`max_time`](Self::max_time), [`observer`](Self::observer) | none |
/// | [`max_active_groups`](Self::max_active_groups) | none |
/// | [`warm_start`](Self::warm_start) | zero |
///
/// ```
/// use prox_core::NormL1;
/// use prox_design::faer::mat;
/// use prox_losses::LeastSquaresLoss;
/// use prox_solvers::Fista;
///
/// let x = mat![[2.0, 0.0], [0.0, 1.0]];
/// let loss = LeastSquaresLoss::new(&x, &[3.0, 0.5])?;
/// let beta = Fista::default().tol(1e-12).solve(&loss, &NormL1::new(1.0, 2)?)?.coefficients;
/// assert!((beta[0] - 1.25).abs() < 1e-10 && beta[1] == 0.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fista<'a> {
    settings: Settings<'a>,
}

impl_settings!(Fista, DEFAULT_TOL, DEFAULT_MAX_STEPS);

impl<'a> Fista<'a> {
    /// Minimises `loss + penalty`.
    pub fn solve(&self, loss: &dyn SmoothLoss, penalty: &dyn Penalty) -> Result<Solution> {
        with_blocks(loss, penalty, |blocks| self.call(loss, blocks)?.solve())
    }

    /// Solves at each strength of `grid`, as [`BlockCd::path`](crate::BlockCd::path) does.
    pub fn path(
        &self,
        loss: &dyn SmoothLoss,
        penalty: &dyn Penalty,
        grid: impl Into<Grid>,
    ) -> Result<Path> {
        with_blocks(loss, penalty, |blocks| self.start(loss, blocks, grid)?.finish())
    }

    /// Begins a path that the caller advances. [`SingleBlock`] adapts a penalty that has no groups.
    pub fn start(
        &self,
        loss: &'a dyn SmoothLoss,
        penalty: &'a dyn BlockPenalty,
        grid: impl Into<Grid>,
    ) -> Result<PathRun<'a>> {
        PathRun::new(self.call(loss, penalty)?, grid.into())
    }

    fn call(&self, loss: &'a dyn SmoothLoss, penalty: &'a dyn BlockPenalty) -> Result<Call<'a>> {
        let tol = self.settings.tol;
        Call::new(loss.n_features(), penalty, &self.settings, move |first, start| {
            Ok(Box::new(FistaStepper::new(loss, first, start.to_vec(), tol)?))
        })
    }
}

fn with_blocks<T>(
    loss: &dyn SmoothLoss,
    penalty: &dyn Penalty,
    action: impl FnOnce(&dyn BlockPenalty) -> Result<T>,
) -> Result<T> {
    let whole = || SingleBlock::new(penalty, penalty.n_features().unwrap_or(loss.n_features()));
    if let Some(blocks) = penalty.as_blocks() { action(blocks) } else { action(&whole()?) }
}
