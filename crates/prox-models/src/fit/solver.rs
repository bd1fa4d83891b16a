//! The one place that chooses a solver for a loss.

use std::ops::ControlFlow;

use prox_core::{BlockPenalty, Groups, NormL1, SlopeBlock};
use prox_design::{Design, DesignRef};
use prox_losses::{BlockLoss, Detail, Evaluation, LossError, SummedLoss};
use prox_solvers::{BlockCd, InteriorPoint, NonSmoothLoss, Path, SlopeCd, SolveError};
use prox_solvers::{lambda_max, lambda_max_in_passes, lambda_max_nonsmooth};

use super::whole::WholePenalty;
use crate::error::Result;
use crate::spec::limits::Limits;

/// The mean loss of some training rows, by where those are.
pub enum Loss<'p> {
    AtHand(Box<dyn BlockLoss + 'p>),
    NonSmooth(NonSmoothLoss<'p>),
    /// With a few rows that have the products of all.
    InPasses {
        loss: Box<dyn SummedLoss + Send + 'p>,
        view: DesignRef<'p>,
    },
}

impl Loss<'_> {
    /// The standardised columns.
    pub fn view(&self) -> &dyn Design {
        match self {
            Self::AtHand(loss) => loss.curvature().design,
            Self::NonSmooth(loss) => loss.design(),
            Self::InPasses { view, .. } => &**view,
        }
    }

    /// The number of coefficients, with any of a column of ones.
    pub fn n_features(&self) -> usize {
        match self {
            Self::AtHand(_) | Self::NonSmooth(_) => self.view().n_cols(),
            Self::InPasses { loss, .. } => loss.n_features(),
        }
    }

    /// The diagonal of a typical Hessian, on some of the coefficients.
    pub fn squared_norms(&self, columns: &[usize]) -> Result<Vec<f64>, LossError> {
        Ok(match self {
            Self::AtHand(loss) => {
                loss.curvature().column_norms(columns).iter().map(|norm| norm * norm).collect()
            }
            // Its slope turns over a distance of about the mean loss.
            Self::NonSmooth(loss) => {
                let distance = loss.at_zero() / loss.rows().weights.iter().sum::<f64>();
                loss.squared_norms(columns).iter().map(|square| square / distance).collect()
            }
            Self::InPasses { loss, .. } => {
                let all = loss.expand(&vec![0.0; loss.n_features()], Detail::Norms)?.squared_norms;
                columns.iter().filter_map(|&j| all.get(j)).copied().collect()
            }
        })
    }

    pub fn is_summary(&self) -> bool {
        matches!(self, Self::AtHand(loss) if loss.summary_error() > 0.0)
            || matches!(self, Self::NonSmooth(loss) if loss.summary_error() > 0.0)
    }

    pub fn at_zero(&self) -> Result<f64, LossError> {
        match self {
            Self::AtHand(loss) => {
                let mut at = Evaluation::default();
                loss.evaluate(1, &[], &[], &mut at)?;
                Ok(at.values[0])
            }
            Self::NonSmooth(loss) => Ok(loss.at_zero()),
            Self::InPasses { loss, .. } => {
                // In the detail that a solver will ask for, so that one pass can serve both.
                Ok(loss.expand(&vec![0.0; loss.n_features()], Detail::Norms)?.value)
            }
        }
    }

    fn at_hand(&self) -> Result<&dyn BlockLoss, LossError> {
        let rule = "on a cluster, the generalized lasso takes only least squares, from well-conditioned columns";
        if let Self::AtHand(loss) = self {
            Ok(loss.as_ref())
        } else {
            Err(LossError::Invalid(rule.into()))
        }
    }

    /// `whole` is as in a [`PathTask`].
    pub fn lambda_max(
        &self,
        penalty: &dyn BlockPenalty,
        whole: Option<&WholePenalty>,
    ) -> Result<f64, SolveError> {
        if let Some(penalty) = whole.and_then(|it| it.as_generalized(self.n_features())) {
            return penalty.lambda_max(self.at_hand()?);
        }
        match self {
            Self::AtHand(loss) => lambda_max(loss.as_ref(), penalty),
            Self::NonSmooth(loss) => lambda_max_nonsmooth(loss, penalty),
            Self::InPasses { loss, .. } => lambda_max_in_passes(loss.as_ref(), penalty),
        }
    }

    /// The `observer` is told how many strengths are done.
    pub fn path(
        &self,
        task: &PathTask<'_>,
        mut observer: impl FnMut(usize) -> ControlFlow<()> + Send,
    ) -> Result<Path, SolveError> {
        let PathTask { penalty, lambdas, limits, .. } = *task;
        // Solvers share their settings by name, and not by a trait.
        macro_rules! set_up {
            ($solver:ident) => {{
                let mut solver = $solver::default().tol(limits.tol).max_iter(limits.max_iter);
                solver = task.start.into_iter().fold(solver, $solver::warm_start);
                solver =
                    task.max_active_groups.into_iter().fold(solver, $solver::max_active_groups);
                solver = task.counted_groups.iter().cloned().fold(solver, $solver::counted_groups);
                solver.observer(|progress| observer(progress.finished))
            }};
        }
        if let Some(penalty) = task.whole.and_then(|it| it.as_generalized(self.n_features())) {
            return set_up!(InteriorPoint).path(self.at_hand()?, &penalty, lambdas);
        }
        match (self, task.whole) {
            (Self::AtHand(loss), Some(WholePenalty::Slope(block))) => {
                let (slope, columns) = (block.slope().clone(), block.groups().group(0));
                let widened = SlopeBlock::on_columns(slope, self.n_features(), columns);
                set_up!(SlopeCd).path(
                    loss.as_ref(),
                    &widened.expect("it only gains columns"),
                    lambdas,
                )
            }
            (Self::AtHand(loss), _) => set_up!(BlockCd).path(loss.as_ref(), penalty, lambdas),
            (Self::NonSmooth(loss), _) => set_up!(BlockCd).path_nonsmooth(loss, penalty, lambdas),
            (Self::InPasses { loss, .. }, _) => {
                set_up!(BlockCd).path_in_passes(loss.as_ref(), penalty, lambdas)
            }
        }
    }
}

/// A path in the solver's units and columns, with any column of ones.
pub struct PathTask<'t> {
    pub penalty: &'t dyn BlockPenalty,
    /// The same penalty without that column, if it brings a solver.
    pub whole: Option<&'t WholePenalty>,
    pub lambdas: &'t [f64],
    pub start: Option<&'t [f64]>,
    pub limits: Limits,
    pub max_active_groups: Option<usize>,
    /// The groups that count towards that, if they are not the penalty's.
    pub counted_groups: Option<Groups>,
}

/// The minimiser in the intercepts alone, of which `holds` keeps some at zero.
pub fn solve_intercepts(loss: &dyn BlockLoss, holds: &NormL1) -> Result<Vec<f64>, SolveError> {
    Ok(BlockCd::default().solve(loss, holds)?.coefficients)
}

/// The same in passes.
pub fn solve_intercepts_in_passes(loss: &dyn SummedLoss, holds: &NormL1) -> Result<Vec<f64>> {
    Ok(BlockCd::default().path_in_passes(loss, holds, [1.0])?[0].coefficients.to_vec())
}
