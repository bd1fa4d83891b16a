use prox_core::BlockPenalty;
use prox_losses::{BlockLoss, SummedLoss};

use super::any_penalty::AnyPenalty;
use super::pairs::{AnyLoss, DEFAULT_MAX_SWEEPS, call, path};
use crate::driver::{DEFAULT_TOL, Engine, Grid, PathRun, Settings, impl_settings};
use crate::results::{Path, Result, Solution};

/// Block coordinate descent, for least squares or a generalised linear model `f`, and any
/// [`BlockPenalty`]. For one group after another:
///
/// ```text
/// β[Gₖ] ← argmin  f(β) + gₖ(β[Gₖ])
/// ```
///
/// It sweeps a working set of groups, and checks the others for several strengths in one pass over
/// `X`. It chooses by itself between residual and Gram updates, and when to extrapolate.
///
/// A loss that is not quadratic is solved by proximal Newton: the sweeps minimise its quadratic
/// model, and a line search follows.
///
/// | Setting | Default |
/// |---|---|
/// | [`tol`](Self::tol) | 1e-8 |
/// | [`max_iter`](Self::max_iter) | 100,000 sweeps |
/// | [`max_time`](Self::max_time), [`observer`](Self::observer) | none |
/// | [`max_active_groups`](Self::max_active_groups) | none |
/// | [`warm_start`](Self::warm_start) | zero |
/// | [`engine`](Self::engine) | chosen from the shapes and the work so far |
///
/// ```
/// use prox_core::{GroupNormL2, Groups};
/// use prox_design::faer::mat;
/// use prox_losses::LeastSquaresLoss;
/// use prox_solvers::BlockCd;
///
/// let x = mat![[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
/// let loss = LeastSquaresLoss::new(&x, &[3.0, 4.0, 1.0])?;
/// let penalty = GroupNormL2::new(2.5, Groups::from_sizes([2, 1])?)?.with_weights([1.0, 1.0])?;
/// let beta = BlockCd::default().solve(&loss, &penalty)?.coefficients;
/// assert!((beta[0] - 1.5).abs() < 1e-12 && (beta[1] - 2.0).abs() < 1e-12 && beta[2] == 0.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct BlockCd<'a> {
    settings: Settings<'a>,
}

impl_settings!(BlockCd, DEFAULT_TOL, DEFAULT_MAX_SWEEPS);

impl<'a> BlockCd<'a> {
    /// Sweeps with this engine, for tests and comparisons. It still gives way to `ResidualF64` where it
    /// lacks the digits or the memory; [`Progress`](crate::Progress) says which is running.
    pub fn engine(mut self, engine: Engine) -> Self {
        self.settings.engine = Some(engine);
        self
    }

    /// Minimises `loss + penalty`.
    pub fn solve(&self, loss: &dyn BlockLoss, penalty: &dyn BlockPenalty) -> Result<Solution> {
        call(&self.settings, AnyLoss::Smooth(loss), penalty, AnyPenalty::Blocks(penalty))?.solve()
    }

    /// Solves at each strength of `grid`, starting each from its neighbours.
    ///
    /// A strength replaces a built-in penalty's own `lambda`; see [`prox_core::at_strength`].
    /// If one strength fails to converge, the others are still solved, and the error carries all.
    pub fn path(
        &self,
        loss: &dyn BlockLoss,
        penalty: &dyn BlockPenalty,
        grid: impl Into<Grid>,
    ) -> Result<Path> {
        self.start(loss, penalty, grid)?.finish()
    }

    /// Begins a path that the caller advances.
    pub fn start(
        &self,
        loss: &'a dyn BlockLoss,
        penalty: &'a dyn BlockPenalty,
        grid: impl Into<Grid>,
    ) -> Result<PathRun<'a>> {
        let call =
            call(&self.settings, AnyLoss::Smooth(loss), penalty, AnyPenalty::Blocks(penalty));
        PathRun::new(call?, grid.into())
    }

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
        path(&self.settings, AnyLoss::Distributed(loss), AnyPenalty::Blocks(penalty), grid.into())
    }
}

/// The smallest strength at which every penalised group is zero.
///
/// For the group lasso it is `maxₖ ‖X[:, Gₖ]ᵀ r‖ / wₖ`, where `r` is the residual of the
/// unpenalised columns' own fit. A built-in penalty's own `lambda` plays no part.
///
/// ```
/// use prox_core::NormL1;
/// use prox_design::faer::mat;
/// use prox_losses::LeastSquaresLoss;
///
/// let x = mat![[1.0, 0.0], [1.0, 1.0]];
/// let loss = LeastSquaresLoss::new(&x, &[1.0, 5.0])?;
/// let penalty = NormL1::new(1.0, 2)?.with_weights([0.0, 1.0])?;
/// assert!((prox_solvers::lambda_max(&loss, &penalty)? - 2.0).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn lambda_max(loss: &dyn BlockLoss, penalty: &dyn BlockPenalty) -> Result<f64> {
    AnyPenalty::Blocks(penalty).lambda_max(AnyLoss::Smooth(loss))
}
