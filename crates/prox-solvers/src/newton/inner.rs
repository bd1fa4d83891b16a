//! The inner solver that each kind of penalty has.

use prox_core::{BlockPenalty, is_radial};
use prox_iterates::WorkingSet;
use prox_losses::BlockLoss;

use super::any_penalty::AnyPenalty;
use super::distributed::LookAhead;
use super::interior::{DistributedOracle, InteriorNewton, LocalOracle};
use super::nonsmooth::Multipliers;
use super::pairs::AnyLoss;
use super::slope::ClusterDescent;
use super::working_set::{Batches, BlockDescent, InnerSolver};
use crate::driver::{Budget, Settings, Stage, Started};
use crate::results::Result;

impl<'a> AnyPenalty<'a> {
    /// A solver for stages like `first`, which are this penalty at other strengths.
    pub(super) fn start(
        self,
        loss: AnyLoss<'a>,
        first: &dyn BlockPenalty,
        start: &[f64],
        settings: &Settings<'_>,
    ) -> Started<'a> {
        let tol = settings.tol;
        let (oracle, penalty) = match (loss, self) {
            (AnyLoss::Smooth(loss), Self::Generalized(own)) => (LocalOracle::boxed(loss), own),
            (AnyLoss::Distributed(loss), Self::Generalized(own)) => {
                (DistributedOracle::boxed(loss), own)
            }
            (AnyLoss::Smooth(loss), _) => {
                let (set, inner) = self.sweeps(first);
                return Ok(Box::new(Batches::new(loss, first, set, inner, start, settings)?));
            }
            (AnyLoss::Distributed(loss), _) => {
                return Ok(Box::new(LookAhead::new(loss, self, first, start, tol)?));
            }
            (AnyLoss::NonSmooth(loss), _) => {
                return Ok(Box::new(Multipliers::new(loss, self, first, start, tol)?));
            }
        };
        Ok(Box::new(InteriorNewton::new(oracle, penalty, tol)?.bounded()?.starting_at(start)?))
    }

    /// An empty working set, and the inner solver that sweeps it.
    fn sweeps(self, first: &dyn BlockPenalty) -> (WorkingSet, Box<dyn InnerSolver>) {
        // At the strengths 0 and ∞ nothing is sorted, and only unpenalised columns move.
        if let Self::Slope(block) | Self::NonNegativeSlope(block) = self
            && !(first.is_unpenalised(0) || is_radial(first, 0))
        {
            return (WorkingSet::joint(first), Box::new(ClusterDescent::new(block.slope(), first)));
        }
        (WorkingSet::free_columns(first), Box::new(BlockDescent::new(first.groups().n_features())))
    }

    /// The best point that it finds within the `settings`, for a problem that only steers another solver.
    /// `lambda` is the `penalty`'s strength, if that is not its own.
    ///
    /// Also returns the multipliers of a generalized lasso.
    pub(super) fn minimise(
        self,
        loss: &dyn BlockLoss,
        penalty: &dyn BlockPenalty,
        lambda: Option<f64>,
        start: &[f64],
        settings: Settings<'_>,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let (tol, mut budget) = (settings.tol, Budget::new(settings));
        if let Self::Generalized(penalty) = self {
            let newton = InteriorNewton::new(LocalOracle::boxed(loss), penalty, tol)?;
            let (best, ..) = newton.starting_at(start)?.solve(lambda, &mut budget.meter(None))?;
            return Ok((best.beta, best.dual));
        }
        let mut solver = self.start(AnyLoss::Smooth(loss), penalty, start, &budget.settings)?;
        let fit = solver.advance(&[Stage::Alone(penalty)], 0, &mut budget)?;
        Ok((fit.expect("a first stage is always begun").point.to_vec(), Vec::new()))
    }
}
