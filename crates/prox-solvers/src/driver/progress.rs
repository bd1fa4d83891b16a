use crate::results::Report;

/// What an observer is told before each iteration.
///
/// ```
/// # use prox_core::NormL1;
/// # use prox_design::faer::mat;
/// # use prox_losses::LeastSquaresLoss;
/// # use prox_solvers::Fista;
/// use std::ops::ControlFlow;
///
/// let x = mat![[1.0, 0.9], [0.9, 1.0]];
/// let (loss, penalty) = (LeastSquaresLoss::new(&x, &[1.0, 2.0])?, NormL1::new(0.01, 2)?);
/// let mut objectives = Vec::new();
/// let solution = Fista::default()
///     .observer(|progress| {
///         objectives.push(progress.report.objective);
///         ControlFlow::Continue(())
///     })
///     .solve(&loss, &penalty)?;
/// assert_eq!(objectives.len(), solution.report.iterations);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The strength being solved, on a path.
    pub lambda: Option<f64>,
    /// How many distinct strengths are finished.
    pub finished: usize,
    /// The iterations so far at this strength, and the latest measure of the objective and the
    /// gap. Those are taken every few iterations, and may cover only a working set.
    pub report: Report,
    /// The engine that [`BlockCd`](crate::BlockCd) is sweeping with.
    pub engine: Option<Engine>,
}

/// How the block solver keeps its gradient current between exact checks. The two kinds of update are
/// those of Friedman, Hastie and Tibshirani (2010), *Regularization paths for generalized linear
/// models via coordinate descent*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Residual updates, on copies in `f32` where the columns are dense.
    ResidualF32,
    /// Residual updates in full precision.
    ResidualF64,
    /// Updates from the working set's Gram matrix.
    Gram,
}
