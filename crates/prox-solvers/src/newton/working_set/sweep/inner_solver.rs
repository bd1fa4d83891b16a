use prox_core::BlockPenalty;

use super::model::QuadraticModel;

use crate::newton::working_set::hessian::Tuning;
use crate::results::Reason;

/// How one kind of penalty moves the point of a quadratic model.
pub trait InnerSolver {
    fn tuning(&self) -> Tuning;

    /// Updates every non-zero coordinate once, and the others too if it `is_full`. The unpenalised blocks come last, so
    /// that they are optimal when the sweeps end. Returns the sum of the squared steps, in the Hessian's norm.
    fn sweep(
        &mut self,
        model: &mut QuadraticModel<'_>,
        penalty: &dyn BlockPenalty,
        is_full: bool,
    ) -> f64;

    /// Gives the model's trial point the zeros and ties of the current one, and moves there unless that is uphill.
    /// Returns whether it moved.
    fn try_trial(&mut self, model: &mut QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> bool;

    /// The number of unknowns in a Newton step.
    fn newton_size(&mut self, model: &QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> usize;

    /// Takes Newton steps on the coordinates that are not zero, and returns how many systems it solved.
    fn descend(
        &mut self,
        model: &mut QuadraticModel<'_>,
        task: NewtonTask<'_>,
    ) -> Result<usize, Reason>;

    /// One such step as a compact vector, if it can be had to more digits than the point has.
    fn refinement(
        &self,
        _model: &mut QuadraticModel<'_>,

        _penalty: &dyn BlockPenalty,
    ) -> Option<Vec<f64>> {
        None
    }
}

pub struct NewtonTask<'t> {
    pub penalty: &'t dyn BlockPenalty,

    /// The sweeps so far at this strength.
    pub sweeps: usize,
    /// To be asked before each step.
    pub may_go_on: &'t mut dyn FnMut() -> Result<(), Reason>,
}
