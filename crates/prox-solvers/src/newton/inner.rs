use prox_core::{BlockPenalty, Slope};
use prox_iterates::WorkingSet;
use prox_losses::BlockLoss;

use super::interior::{GeneralizedLasso, InteriorNewton, LocalOracle};
use super::slope::ClusterDescent;
use super::working_set::{Batches, BlockDescent, InnerSolver};
use crate::driver::{Budget, Settings, Solver, Stage, Started};
use crate::results::Result;

/// The inner solver that a penalty has.
#[derive(Clone, Copy)]
pub enum Inner<'a> {
    Blocks,
    Slope(&'a Slope),
    Interior(&'a GeneralizedLasso),
}

impl<'a> Inner<'a> {
    /// A solver for a smooth loss on local rows, and for stages like `first`.
    pub fn start(
        self,
        loss: &'a dyn BlockLoss,
        first: &dyn BlockPenalty,
        start: &[f64],
        settings: &Settings<'_>,
    ) -> Started<'a> {
        // At the strengths 0 and ∞ nothing is sorted, and only unpenalised columns move.
        let is_sorted = || !first.is_unpenalised(0) && first.radial_slope(0, 0.0).is_none();
        let (set, inner): (_, Box<dyn InnerSolver>) = match self {
            Self::Interior(penalty) => {
                let newton = InteriorNewton::new(LocalOracle::boxed(loss), penalty, settings.tol)?;
                return Ok(Box::new(newton.bounded()?.starting_at(start)?));
            }
            Self::Slope(slope) if is_sorted() => {
                (WorkingSet::joint(first), Box::new(ClusterDescent::new(slope, first)))
            }
            _ => (WorkingSet::free_columns(first), Box::new(BlockDescent::new(start.len()))),
        };
        Ok(Box::new(Batches::new(loss, first, set, inner, start, settings)?))
    }

    /// The best point that it finds within the `settings`, for a problem that only steers another solver.
    /// `lambda` is the `penalty`'s strength, if that is not its own.
    ///
    /// Also returns the multipliers of a generalized lasso.
    pub fn minimise(
        self,
        loss: &dyn BlockLoss,
        penalty: &dyn BlockPenalty,
        lambda: Option<f64>,
        start: &[f64],
        settings: Settings<'_>,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let mut budget = Budget::new(settings);
        if let Self::Interior(penalty) = self {
            let newton =
                InteriorNewton::new(LocalOracle::boxed(loss), penalty, budget.settings.tol)?;
            let mut newton = newton.starting_at(start)?;
            let (best, ..) = newton.solve(lambda, &mut budget.meter(None))?;
            return Ok((best.beta, best.dual));
        }
        let mut solver = self.start(loss, penalty, start, &budget.settings)?;
        let fit = Solver::advance(solver.as_mut(), &[Stage::Alone(penalty)], 0, &mut budget)?;
        Ok((fit.expect("a first stage is always begun").point.to_vec(), Vec::new()))
    }
}
