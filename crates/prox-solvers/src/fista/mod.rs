mod checker;
mod iteration;
mod run;

use prox_core::{BlockPenalty, Penalty, SingleBlock, SmoothLoss};

use crate::method::Call;
use crate::settings::{Settings, impl_settings};
use crate::{Grid, Path, Solution, SolveError};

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

impl Default for Fista<'_> {
    fn default() -> Self {
        Self { settings: Settings::new(1_000_000) }
    }
}

impl_settings!(Fista);

impl Fista<'_> {
    /// Minimises `loss + penalty`.
    pub fn solve(
        &self,
        loss: &dyn SmoothLoss,
        penalty: &dyn Penalty,
    ) -> Result<Solution, SolveError> {
        self.call(loss, penalty, |call| call.solve())
    }

    /// Solves at each strength of `grid`, as [`BlockCd::path`](crate::BlockCd::path) does.
    pub fn path(
        &self,
        loss: &dyn SmoothLoss,
        penalty: &dyn Penalty,
        grid: impl Into<Grid>,
    ) -> Result<Path, SolveError> {
        self.call(loss, penalty, |call| call.path(grid.into()))
    }

    fn call<T>(
        &self,
        loss: &dyn SmoothLoss,
        penalty: &dyn Penalty,
        action: impl FnOnce(Call<'_, '_>) -> Result<T, SolveError>,
    ) -> Result<T, SolveError> {
        let single;
        let blocks: &dyn BlockPenalty = match penalty.as_blocks() {
            Some(blocks) => blocks,
            None => {
                single =
                    SingleBlock::new(penalty, penalty.n_features().unwrap_or(loss.n_features()))?;
                &single
            }
        };
        action(Call::new(&run::ByFista(loss), blocks, &self.settings)?)
    }
}
