//! The products of the quadratic model's Hessian with a move, and the choice of how to get them.

mod coupled;
mod strategy;
#[cfg(test)]
mod tests;
mod updates;

use prox_design::Rounding;
use prox_losses::Curvature;

use crate::driver::Engine;
use coupled::CoupledUpdates;
pub use strategy::{Shape, Strategy, Tuning};
use updates::{GramUpdates, ResidualUpdates};
pub use updates::{Slot, Updates};

/// Those of the strategy's engine, for residuals of about this `unit`. If they may be `coarse`, four digits of the
/// Hessian are enough.
pub fn updates<'a>(
    strategy: &Strategy,
    curvature: &Curvature<'a>,
    unit: f64,
    is_coarse: bool,
) -> Box<dyn Updates<'a> + 'a> {
    let engine = strategy.engine();
    if engine == Engine::Gram {
        return Box::new(GramUpdates::new(curvature.clone()));
    }
    let rounding = (engine == Engine::ResidualF32)
        .then(|| Rounding::new(strategy.budget_bytes, unit).coarse(is_coarse));
    let mut updates = ResidualUpdates::new(curvature.clone(), rounding);
    if curvature.coupling.is_some() && updates.follow(curvature) {
        return Box::new(CoupledUpdates::new(updates, curvature.clone()));
    }
    Box::new(updates)
}
