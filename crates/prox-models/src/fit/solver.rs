//! The one place that chooses a solver for a loss.

use std::ops::ControlFlow;

use prox_core::{BlockPenalty, Constraint, Groups, NormL1, SlopeBlock};
use prox_design::{Design, DesignRef};
use prox_losses::{BlockLoss, Detail, Evaluation, LossError, SummedLoss};
use prox_solvers::{AnyLoss, AnyPenalty, BlockCd, NonSmoothLoss, Path, ProximalNewton, SolveError};

use crate::error::Result;
use crate::penalty::nonseparable::NonSeparable;
use crate::spec::limits::Limits;

/// The mean loss of some training rows, by where those are.
pub enum Loss<'p> {
    Smooth(Box<dyn BlockLoss + 'p>),
    NonSmooth(NonSmoothLoss<'p>),
    /// With a few rows that have the products of all.
    Distributed {
        loss: Box<dyn SummedLoss + Send + 'p>,
        view: DesignRef<'p>,
    },
}

impl Loss<'_> {
    /// The standardised columns.
    pub fn view(&self) -> &dyn Design {
        match self {
            Self::Smooth(loss) => loss.curvature().design,
            Self::NonSmooth(loss) => loss.design(),
            Self::Distributed { view, .. } => &**view,
        }
    }

    /// The number of coefficients, with any of a column of ones.
    pub fn n_features(&self) -> usize {
        match self {
            Self::Smooth(_) | Self::NonSmooth(_) => self.view().n_cols(),
            Self::Distributed { loss, .. } => loss.n_features(),
        }
    }

    /// The diagonal of a typical Hessian, on some of the coefficients.
    pub fn squared_norms(&self, columns: &[usize]) -> Result<Vec<f64>, LossError> {
        Ok(match self {
            Self::Smooth(loss) => {
                loss.curvature().column_norms(columns).iter().map(|norm| norm * norm).collect()
            }
            // Its slope turns over a distance of about the mean loss.
            Self::NonSmooth(loss) => {
                let distance = loss.at_zero() / loss.rows().weights.iter().sum::<f64>();
                loss.squared_norms(columns).iter().map(|square| square / distance).collect()
            }
            Self::Distributed { loss, .. } => {
                let all = loss.expand(&vec![0.0; loss.n_features()], Detail::Norms)?.squared_norms;
                columns.iter().filter_map(|&j| all.get(j)).copied().collect()
            }
        })
    }

    pub fn is_summary(&self) -> bool {
        matches!(self, Self::Smooth(loss) if loss.summary_error() > 0.0)
            || matches!(self, Self::NonSmooth(loss) if loss.summary_error() > 0.0)
    }

    pub fn at_zero(&self) -> Result<f64, LossError> {
        match self {
            Self::Smooth(loss) => {
                let mut at = Evaluation::default();
                loss.evaluate(1, &[], &[], &mut at)?;
                Ok(at.values[0])
            }
            Self::NonSmooth(loss) => Ok(loss.at_zero()),
            Self::Distributed { loss, .. } => {
                // In the detail that a solver will ask for, so that one pass can serve both.
                Ok(loss.expand(&vec![0.0; loss.n_features()], Detail::Norms)?.value)
            }
        }
    }

    /// Hands `solve` the loss and the penalty, each by its kind. `nonseparable` is as in a [`PathTask`].
    fn pose<T>(
        &self,
        penalty: &dyn BlockPenalty,
        nonseparable: Option<&NonSeparable>,
        solve: impl FnOnce(AnyLoss<'_>, AnyPenalty<'_>) -> T,
    ) -> T {
        let loss = match self {
            Self::Smooth(loss) => AnyLoss::Smooth(loss.as_ref()),
            Self::NonSmooth(loss) => AnyLoss::NonSmooth(loss),
            Self::Distributed { loss, .. } => AnyLoss::Distributed(loss.as_ref()),
        };
        if let Some(penalty) =
            nonseparable.and_then(|nonseparable| nonseparable.as_generalized(self.n_features()))
        {
            return solve(loss, AnyPenalty::Generalized(&penalty));
        }
        let Some(NonSeparable::Slope(block) | NonSeparable::NonNegativeSlope(block, _)) =
            nonseparable
        else {
            return solve(loss, AnyPenalty::Blocks(penalty));
        };
        let (slope, columns) = (block.slope().clone(), block.groups().group(0));
        let block = SlopeBlock::on_columns(slope, self.n_features(), columns)
            .expect("it only gains columns");
        match penalty.properties(0).constraint {
            Constraint::Signs => solve(loss, AnyPenalty::NonNegativeSlope(&block)),
            _ => solve(loss, AnyPenalty::Slope(&block)),
        }
    }

    /// `nonseparable` is as in a [`PathTask`].
    pub fn lambda_max(
        &self,
        penalty: &dyn BlockPenalty,
        nonseparable: Option<&NonSeparable>,
    ) -> Result<f64, SolveError> {
        self.pose(penalty, nonseparable, |loss, penalty| penalty.lambda_max(loss))
    }

    /// The `observer` is told how many strengths are done.
    pub fn path(
        &self,
        task: &PathTask<'_>,
        mut observer: impl FnMut(usize) -> ControlFlow<()> + Send,
    ) -> Result<Path, SolveError> {
        let mut solver =
            ProximalNewton::default().tol(task.limits.tol).max_iter(task.limits.max_iter);
        if let Some(start) = task.start {
            solver = solver.warm_start(start);
        }
        if let Some(most) = task.max_active_groups {
            solver = solver.max_active_groups(most);
        }
        if let Some(groups) = task.counted_groups {
            solver = solver.counted_groups(groups.clone());
        }
        let solver = solver.observer(|progress| observer(progress.finished));
        self.pose(task.penalty, task.nonseparable, |loss, penalty| {
            solver.path(loss, penalty, task.lambdas)
        })
    }
}

/// A path in the solver's units and columns, with any column of ones.
#[derive(Clone, Copy)]
pub struct PathTask<'t> {
    pub penalty: &'t dyn BlockPenalty,
    /// The same penalty without that column, if it brings a solver.
    pub nonseparable: Option<&'t NonSeparable>,
    pub lambdas: &'t [f64],
    pub start: Option<&'t [f64]>,
    pub limits: Limits,
    pub max_active_groups: Option<usize>,
    /// The groups that count towards that, if they are not the penalty's.
    pub counted_groups: Option<&'t Groups>,
}

/// The minimiser in the intercepts alone, of which `holds` keeps some at zero.
pub fn solve_intercepts(loss: &dyn BlockLoss, holds: &NormL1) -> Result<Vec<f64>, SolveError> {
    Ok(BlockCd::default().solve(loss, holds)?.coefficients)
}

/// The same in passes.
pub fn solve_distributed_intercepts(loss: &dyn SummedLoss, holds: &NormL1) -> Result<Vec<f64>> {
    Ok(BlockCd::default().path_in_passes(loss, holds, [1.0])?[0].coefficients.to_vec())
}
