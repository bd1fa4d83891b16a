use prox_core::BlockPenalty;
use prox_design::Kernels;

use super::extrapolation::Extrapolation;
use super::inner_solver::InnerSolver;
use super::model::QuadraticModel;

use crate::results::Reason;

/// Every this many sweeps also visit the blocks that are zero.
const FULL_SWEEP_PERIOD: usize = 4;
/// Sweeps that have grown this much use block steps that no longer fit the Hessian.
const MAX_GROWTH: f64 = 1e3;
/// A sweep must be this many times its products' error to be worth another.
const MIN_SIGNAL_TO_NOISE: f64 = 30.0;

/// Sweeps over a model. Under a sum over groups, nothing allocates once they have begun.
pub struct Sweeper {
    pub inner: Box<dyn InnerSolver>,

    extrapolation: Extrapolation,
    kernels: Kernels,
}

/// When the sweeps on one model end.
#[derive(Clone, Copy)]
pub struct InnerTolerance {
    /// A sweep this short, in the Hessian's norm, is the last.
    pub length: f64,
    /// The length that rounding alone can give a sweep.
    pub noise: f64,
    /// A sweep this short beside the first is the last too: the model is no more accurate.
    pub reduction: f64,
    /// The relative error of a change.
    pub precision: f64,
    pub sweeps: usize,
}

/// The lengths of the first and the last sweep on a model, in the Hessian's norm.
#[derive(Clone, Copy)]
pub struct Sweeps {
    pub first: f64,
    pub last: f64,
    pub count: usize,
}

impl Sweeper {
    pub fn new(inner: Box<dyn InnerSolver>) -> Self {
        Self { inner, extrapolation: Extrapolation::default(), kernels: Kernels::default() }
    }

    pub fn run(
        &mut self,
        model: &mut QuadraticModel<'_>,
        penalty: &dyn BlockPenalty,
        tolerance: InnerTolerance,
        mut may_go_on: impl FnMut() -> Result<(), Reason>,
    ) -> Result<Sweeps, Reason> {
        self.extrapolation.reset(&model.current);
        let (mut first, mut count) = (None, 0);
        // A move that the sweeps start with adds its error to every product.
        let error_bound = tolerance.precision * model.squared_distance().sqrt();
        let shortest = tolerance.length.max(tolerance.noise).max(MIN_SIGNAL_TO_NOISE * error_bound);
        loop {
            may_go_on()?;
            let is_full = count % FULL_SWEEP_PERIOD == 0;
            let last = self.inner.sweep(model, penalty, is_full).sqrt();
            let first = *first.get_or_insert(last);
            count += 1;

            if !(last > shortest.max(tolerance.reduction * first))
                || count >= tolerance.sweeps
                || last > MAX_GROWTH * first
            {
                return Ok(Sweeps { first, last, count });
            }
            let noise = tolerance.noise
                + error_bound
                + tolerance.precision * last * (model.slots.len() as f64).sqrt();
            self.kernels.vectorised(
                #[inline(always)]
                || self.extrapolation.improve(model, self.inner.as_mut(), penalty, last, noise),
            );
        }
    }
}
